import json
import shutil
from pathlib import Path

import pytest

from deadpan.errors import UserError
from deadpan.model.bundle import SHIPPED, load_bundle, save_bundle


@pytest.fixture
def copy():
    return shutil.copytree(SHIPPED / "cascade", Path("copy"))


@pytest.mark.parametrize("name", ["cascade", "accurate"])
def test_a_shipped_bundle_is_small_and_holds_no_code(name):
    files = list((SHIPPED / name).iterdir())
    assert {file.suffix for file in files} == {".json", ".safetensors"}
    assert sum(file.stat().st_size for file in files) <= 15_500_000
    assert load_bundle(name).id.startswith(f"{name}-")


def test_saving_again_gives_the_same_bundle():
    bundle = load_bundle("cascade")
    save_bundle(Path("again"), bundle.manifest, bundle.state)
    assert load_bundle("again").id == bundle.id


@pytest.mark.parametrize("name", ["weights.safetensors", "vocabularies.json", "manifest.json"])
def test_a_file_cut_short_is_noticed(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-10])
    with pytest.raises(UserError, match="is damaged"):
        load_bundle(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match="upgrade deadpan"):
        load_bundle(copy)


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(UserError, match="cascade or accurate"):
        load_bundle("acurate")
