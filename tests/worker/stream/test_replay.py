import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import invented, stored

pytestmark = pytest.mark.slow

COMMENTS = invented.stream(120)


def ids(finished):
    return [row["comment_id"].removeprefix("t1_") for row in finished.rows]


def test_the_demo_shows_flags_with_their_text(deadpan):
    shown = deadpan("replay", invented.SAMPLE, "--fresh", "--format", "table").out
    assert "Yeah, because taking our money" in shown and "I backed this" not in shown
    assert not Path("store.db").exists()


def test_a_real_month_gets_one_verdict_for_each_comment_once(deadpan, real_data):
    dump = real_data / "dumps/RC_2006-02.bz2"
    first = deadpan("replay", dump, "--all")
    assert len(first.rows) == len(set(ids(first))) == 7615
    assert "1,480 skipped as deleted" in first.err

    again = deadpan("replay", dump, "--all")
    assert not again.out
    assert all(words in again.err for words in ("already replayed", "--fresh", "deadpan flags"))
    assert deadpan("flags", "--all").rows == first.rows


def test_the_shapes_of_every_era_are_read(deadpan, real_data, either_store):
    finished = deadpan("replay", real_data / "dumps/eras-2005-2024.ndjson", "--all")
    assert len(finished.rows) > 20 and "Rejected" not in finished.err


def test_the_awkward_lines(deadpan, real_data, either_store):
    finished = deadpan("replay", real_data.parent / "inputs/awkward.ndjson", "--all")
    verdicts = dict(zip(ids(finished), finished.rows, strict=True))
    assert len(finished.rows) == stored.count_comments() == 15
    assert "2 skipped as deleted, 1 duplicate, 2 rejected" in finished.err
    assert finished.err.count("awkward.ndjson, line") == 2
    assert [name for name, verdict in verdicts.items() if verdict["marker"]] == ["w12"]
    assert verdicts["w06"]["author"] is verdicts["w07"]["author"] is None
    assert verdicts["w14"]["context"]["author_comments"] >= 1


def test_filters(deadpan):
    dump = invented.write(
        "dump",
        [
            invented.comment(1, created_utc="2024-01-01 00:00:00"),
            invented.comment(2, created_utc="2024-01-31 23:59:59", subreddit="Gardening"),
            invented.comment(3, created_utc="2024-01-15", subreddit="soup", body="gardening"),
            invented.comment(4, created_utc="2024-02-01 00:00:00"),
            invented.comment(5, created_utc="2023-12-31 23:59:59"),
        ],
    )
    chosen = ("-r", "r/GARDENING", "--since", "2024-01-01", "--until", "2024-02-01", "--all")
    assert ids(deadpan("replay", dump, *chosen)) == ["c1", "c2"]
    deadpan("replay", dump)
    assert stored.count_comments() == 5
    assert ids(deadpan("flags", *chosen)) == ids(deadpan("rescore", *chosen)) == ["c1", "c2"]


def test_rows_without_ids_count_once(deadpan):
    Path("sarc.csv").write_text("label,comment,author\n1,Oh good.,wren\n1,Oh good.,wren\n")
    assert len(set(ids(deadpan("replay", "sarc.csv", "--all")))) == 2
    assert not deadpan("replay", Path("sarc.csv").rename("moved.csv"), "--all").rows
    assert stored.document_counts()["user", "wren"] == (2, 0, 0)


def test_standard_input_may_be_compressed():
    packed = gzip.compress(invented.write("dump", COMMENTS).read_bytes())
    command = [sys.executable, "-m", "deadpan", "replay", "-", "--all"]
    out = subprocess.run(command, input=packed, capture_output=True, check=True).stdout
    assert len(out.splitlines()) == len(COMMENTS)


def test_older_input_brings_a_warning(deadpan):
    deadpan("replay", invented.write("new", [invented.comment(1000)]))
    assert "later comments will be" in deadpan("replay", invented.write("old", COMMENTS)).err


def test_memory_is_flat_at_ten_times_the_input(services):
    def peak(count):
        dump = invented.write(f"dump{count}", invented.stream(count, authors=count, marked=0))
        popen = services.start("replay", dump, "--fresh").popen
        _, popen.returncode, usage = os.wait4(popen.pid, 0)
        assert popen.returncode == 0
        return usage.ru_maxrss

    assert peak(50_000) < 1.2 * peak(5000)


def test_rescore_reports_changes_and_makes_none(deadpan, either_store):
    before = deadpan("replay", invented.write("dump", COMMENTS), "--all").rows
    everything = stored.everything_stored()
    same = deadpan("rescore", "--all").rows
    assert [r["score"] for r in same] == pytest.approx([r["score"] for r in before], abs=1e-4)

    changes = deadpan("rescore", "--threshold", 0.4).rows
    expected = [r["comment_id"] for r in before if r["score"] >= 0.4 and not r["flagged"]]
    assert expected and [r["comment_id"] for r in changes if r["change"] == "added"] == expected
    assert "added" in deadpan("rescore", "--threshold", 0.4, "--format", "table").out
    assert stored.everything_stored() == everything


def test_calibrate_gives_a_policy_that_flags_the_wanted_share(deadpan):
    dump = invented.write("dump", invented.stream(500, subreddits=1, marked=0))
    deadpan("replay", dump)
    assert "needs 5,000 stored comments" in deadpan("calibrate", "--rate", 0.001, status=1).err
    assert (
        deadpan("calibrate", "--rate", 0.1).rows
        == deadpan("calibrate", "--rate", 0.1, "--model", "cascade").rows
    )
    Path("deadpan.toml").write_text(deadpan("calibrate", "--rate", "10%", "--format", "table").out)
    again = deadpan("replay", dump, "--fresh")
    assert 45 <= len(again.rows) <= 50 and "holds for one model" not in again.err


def test_users_text_is_only_text_on_a_terminal(deadpan):
    body = "[bold]x[/] \x1b[2J \u202e done /s"
    rows = [
        invented.comment(body=body, author="[red]a\x1b]0;"),
        json.dumps({"body": "x", "created_utc": "\x1b[2J"}),
    ]
    finished = deadpan("replay", invented.write("dump", rows), "--format", "table")
    assert "[bold]x[/]" in finished.out and "[red]a" in finished.out
    assert not {"\x1b", "\u202e"} & set(finished.out + finished.err)


def test_two_files_that_count_from_one_keep_their_own_comments(deadpan):
    Path("a.csv").write_text("id,text\n1,Apples are ripe.\n2,Pears are not.\n")
    Path("b.csv").write_text("id,parent_id,text\n1,,The bus is late.\n2,,[deleted]\n3,1,Again?\n")
    rows = deadpan("replay", "a.csv", "b.csv", "--all").rows
    assert stored.count_comments() == 4 and rows[3]["context"]["parent"]
    assert {(row["platform"], row["permalink"]) for row in rows} == {("unknown", None)}

    Path("a-again.csv").write_text("id,text\n1,Apples are ripe.\n2,[deleted]\n")
    deadpan("replay", "a-again.csv")
    assert stored.count_comments() == 3 and "pears" not in stored.everything_stored()


@pytest.mark.parametrize("header", ["text", "id,text"])
def test_a_file_that_has_grown_adds_only_its_new_rows(deadpan, header):
    texts = ["First.", "lol", "lol", "Later.", "lol"]
    lines = [f"{n},{text}" if "id" in header else text for n, text in enumerate(texts)]
    for count in (3, 5):
        Path("log.csv").write_text("\n".join([header, *lines[:count]]))
        deadpan("replay", "log.csv")
        assert stored.count_comments() == count


def test_an_export_with_reddits_bare_ids_meets_the_dump(deadpan):
    deadpan("replay", invented.write("dump", [invented.comment(id="k3x9a1b", body="Hello.")]))
    Path("export.csv").write_text("id,text\nk3x9a1b,Hello.\n")
    assert "1 duplicate" in deadpan("replay", "export.csv").err
