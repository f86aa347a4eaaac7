"""A bundle must get the very base that it was trained on, and the hub only when it has to."""

import select
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants, snapshot_download
from safetensors.numpy import load_file, save_file

from deadpan.features.networks.base_model import Pin, WrongBase, load_base
from deadpan.model.bundle import load_bundle

pytestmark = pytest.mark.slow

SMALL = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def pin():
    return load_base(SMALL, 1, Pin())[2]


@pytest.fixture
def folder(pin):
    cached = snapshot_download(SMALL, revision=pin.revision, allow_patterns="config.json")
    return shutil.copytree(cached, Path("base"))


def test_a_whole_copy_in_a_folder_is_accepted(folder, pin):
    assert all(pin) and load_base(str(folder), 1, pin)[2] == pin


def test_a_folder_with_no_tokenizer_files_is_refused(folder, deadpan, environment):
    for path in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        path.unlink()
    with pytest.raises(WrongBase, match="no tokenizer files"):
        load_base(str(folder), 1, Pin())
    environment(base_model=folder)
    error = deadpan("score", "--text", "x", "--model", "accurate", status=1).err
    assert "no tokenizer files" in error and "DEADPAN_BASE_MODEL" in error


def test_other_weights_are_refused(folder, pin):
    weights = load_file(folder / "model.safetensors")
    save_file({name: w * 2 for name, w in weights.items()}, folder / "model.safetensors")
    with pytest.raises(WrongBase, match="its weights"):
        load_base(str(folder), 1, pin)


def test_the_hub_hears_nothing_once_the_base_is_cached(pin, tmp_path, monkeypatch):
    code = f"from {load_base.__module__} import *; load_base({SMALL!r}, 1, {pin!r})"
    with socket.create_server(("127.0.0.1", 0)) as hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY", raising=False)
        subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
        assert select.select([hub], [], [], 0)[0] == []


@pytest.mark.parametrize("name", ["accurate"])
def test_a_shipped_bundle_pins_its_base_and_is_screened_by_todays_cascade(name):
    bundle = load_bundle(name)
    assert all(Pin(**bundle.state.values["network.base"]))
    assert bundle.manifest.screen.bundle_id == load_bundle("cascade").id
