import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from deadpan.worker.files import skimming
from deadpan.worker.files.skimming import skim
from tests.harness import invented

PIECES = [b"Games", b"game", b"s", b"x_1", b" ", b"\n", b"\n", b"\r\n", b"\r", b"\xff"]


def lines(block):
    return list(io.StringIO(block.decode("latin-1"), newline=""))


@given(st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join))
def test_skimming_keeps_every_line_that_names_one_under_its_number(block):
    for line, skimmed in zip(lines(block), lines(skim(block, [b"games", b"x_1"])), strict=True):
        named = "games" in line.lower() or "x_1" in line
        assert skimmed == line or (skimmed == "\n" and not named)


def test_other_lines_are_emptied():
    assert skim(b"a\nb\nGAMES\nc\nd\ne", [b"games"]) == b"a\n\nGAMES\n\nd\ne"


@pytest.mark.parametrize("name", ["dump.ndjson", "dump.zst"])
def test_a_filtered_replay_finds_the_same_rows_on_the_same_lines(deadpan, monkeypatch, name):
    monkeypatch.setattr(skimming, "_BLOCK_BYTES", 5000)
    rows = [row | {"subreddit": "other"} for row in invented.stream(2000)]
    for number in range(7, 2000, 97):
        rows[number]["subreddit"] = "BoardGames"
    with xopen(name, "w") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)
    done = deadpan("replay", name, "--all", "-r", "boardgames")
    assert [row["line"] for row in done.rows] == list(range(8, 2001, 97))
    assert "1,979 left out by the filters" in done.err


def test_a_bad_header_in_the_last_file_is_named_before_the_model_loads(deadpan, tmp_path):
    (table := tmp_path / "table.csv").write_text("id,words\n1,Hello there\n")
    error = deadpan("replay", invented.SAMPLE, table, "--model", "nowhere", status=1).err
    assert "--column text=NAME" in error and "no model" not in error
