import io
import json
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from deadpan.errors import UserError
from deadpan.worker.files import line_filter
from deadpan.worker.files.formats import open_rows
from deadpan.worker.files.line_filter import skim
from deadpan.worker.files.lines import LineFile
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


@pytest.fixture(params=["in this process", "in its own"])
def either_process(request, monkeypatch):
    monkeypatch.setattr(line_filter, "_BLOCK_BYTES", 5000)
    if request.param == "in its own":
        monkeypatch.setattr("deadpan.worker.files.lines._WORTH_A_PROCESS", 0)


@pytest.fixture
def started(monkeypatch):
    """Gives a file of any size a skimming process, and lists those that were started."""
    processes = []

    class Noted(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            processes.append(self)

    monkeypatch.setattr("deadpan.worker.files.lines._WORTH_A_PROCESS", 0)
    monkeypatch.setattr(subprocess, "Popen", Noted)
    return processes


def write_dump(name, count=2000):
    """Line 8 and every 97th after it are of r/BoardGames."""
    rows = [row | {"subreddit": "other"} for row in invented.stream(count)]
    for number in range(7, count, 97):
        rows[number]["subreddit"] = "BoardGames"
    with xopen(name, "w", threads=0) as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)
    return Path(name)


@pytest.mark.parametrize("name", ["dump.ndjson", "dump.zst", "dump.gz"])
def test_a_filtered_replay_finds_the_same_rows_on_the_same_lines(deadpan, either_process, name):
    done = deadpan("replay", write_dump(name), "--all", "-r", "boardgames")
    assert [row["line"] for row in done.rows] == list(range(8, 2001, 97))
    assert "1,979 left out by the filters" in done.err


def test_a_dump_may_start_with_a_skippable_frame_as_pzstd_writes_it(deadpan, either_process):
    dump = write_dump("dump.zst")
    dump.write_bytes(b"\x50\x2a\x4d\x18\4\0\0\0size" + dump.read_bytes())
    assert len(deadpan("replay", dump, "--all", "-r", "boardgames").rows) == 21


def test_a_dump_cut_short_gives_the_rows_up_to_the_line_it_names(deadpan, either_process):
    dump = write_dump("dump.zst", 12_000)
    dump.write_bytes(dump.read_bytes()[:-1000])
    done = deadpan("replay", dump, "--all", "-r", "boardgames", status=1)
    named = re.search(r"dump\.zst is cut short or damaged after line ([\d,]+)", done.err)
    last = int(named[1].replace(",", ""))
    assert last > 5000  # The block that holds the cut is not given.
    assert [row["line"] for row in done.rows] == list(range(8, last + 1, 97))


def test_a_skimming_process_that_is_killed_is_not_taken_for_the_end(started, tmp_path):
    with LineFile(write_dump(tmp_path / "dump.zst")) as file:
        open_rows(file, subreddits=["boardgames"])
        started[0].kill()
        with pytest.raises(UserError, match=r"dump\.zst ended with status -9"):
            list(file)


def test_a_skimming_process_ends_when_its_file_is_closed(started, tmp_path):
    with LineFile(write_dump(tmp_path / "dump.zst")) as file:
        open_rows(file, subreddits=["other"])
        assert started[0].poll() is None
    assert started[0].poll() is not None


def test_a_skimming_process_ends_when_nobody_is_left_to_read(started, tmp_path):
    (dump := tmp_path / "dump").write_bytes(write_dump(tmp_path / "part").read_bytes() * 100)
    with LineFile(dump) as file:
        open_rows(file, subreddits=["other"])
        started[0].stdout.close()
        assert started[0].wait(timeout=60) == 1


def test_a_bad_header_in_the_last_file_is_named_before_the_model_loads(deadpan, tmp_path):
    (table := tmp_path / "table.csv").write_text("id,words\n1,Hello there\n")
    error = deadpan("replay", invented.SAMPLE, table, "--model", "nowhere", status=1).err
    assert "--column text=NAME" in error and "no model" not in error
