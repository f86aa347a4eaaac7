"""A bundle must get the very base that it was trained on, and the hub only when it has to."""

import shutil
from pathlib import Path

import pytest
import transformers
from huggingface_hub import snapshot_download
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


def test_the_hub_is_not_asked_for_what_is_cached(pin, monkeypatch):
    load, asked = transformers.AutoModel.from_pretrained, []

    def noting(name, **options):
        asked.append(options)
        return load(name, **options)

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", noting)
    load_base(SMALL, 1, pin)
    assert [(x["local_files_only"], x["revision"]) for x in asked] == [(True, pin.revision)]


def test_accurate_pins_its_base():
    assert all(Pin(**load_bundle("accurate").parts.values["network.base"]))
