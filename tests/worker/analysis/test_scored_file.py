"""`score FILE --out`, and `flags --out`."""

import csv
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import deadpan as library
from tests.harness import invented

ADDED = [f"sarcasm_{name}" for name in ("score", "flagged", "note", "probability", "model")]
ADDED += ["hostility_probability"]
STUDY = [
    ["Wave", "Said", "Who", "When"],
    ["1", "Oh sure, that will work. /s", "tin_heron", "2024-01-05"],
    ["1", "The bus was on time.", "maple_wren", "last week"],
    ["2", "[deleted]", "", "2024-02-01"],
    ["-2", "=HYPERLINK(1)", "@home", "2024-02-02"],
]
NAMED = ["--column", "text=Said", "--column", "author=Who", "--column", "created_utc=When"]


def write_table(name, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return name


def read_table(name):
    with Path(name).open(newline="") as file:
        return list(csv.reader(file))


def read_records(name):
    if name.endswith(".parquet"):
        return pyarrow.parquet.read_table(name).to_pylist()
    return [json.loads(line) for line in Path(name).read_text().split("\n")[:-1]]


def test_the_users_rows_come_back_with_six_more_columns(deadpan, scorer):
    deadpan("score", write_table("study.csv", STUDY), *NAMED, "--out", "scored.csv")
    header, marked, undated, deleted, formula = read_table("scored.csv")
    assert header == STUDY[0] + ADDED
    assert marked[:4] == STUDY[1] and marked[5:7] == ["true", ""]
    assert 0 < float(marked[7]) < float(marked[4]) and marked[8] == scorer.id
    assert 0 < float(undated[4]) < 1 and "'last week'" in undated[6]
    assert deleted[4:] == ["", "", "deleted", "", "", ""]
    assert formula[:3] == ["-2", "'=HYPERLINK(1)", "'@home"]


@pytest.mark.parametrize("out", ["scored.jsonl", "scored.parquet"])
def test_other_formats_keep_every_cell_as_it_was(deadpan, out):
    deadpan("score", write_table("study.csv", STUDY), *NAMED, "--out", out)
    records = read_records(out)
    assert [list(record.values())[:4] for record in records] == STUDY[1:]
    assert [record["sarcasm_flagged"] for record in records][:3] == [True, False, None]


def test_parquet_keeps_its_types(deadpan):
    times = pyarrow.array([1_700_000_000_123_456_789, None], pyarrow.timestamp("ns"))
    table = pyarrow.table({"body": ["One.", None], "created_utc": times, "tags": [["a"], []]})
    pyarrow.parquet.write_table(table, "in.parquet")
    deadpan("score", "in.parquet", "--out", "out.parquet")
    scored = pyarrow.parquet.read_table("out.parquet")
    assert scored.select(table.column_names).equals(pyarrow.parquet.read_table("in.parquet"))
    assert scored["sarcasm_note"].to_pylist() == [None, "rejected: no body"]


def test_json_rows_with_different_keys_share_one_header(deadpan):
    rows = [{"body": "One.", "ups": 3}, "{broken", {"body": "Two.", "flair": {"a": 1}}]
    deadpan("score", invented.write("in.jsonl", rows), "--out", "out.csv")
    header, one, broken, two = read_table("out.csv")
    assert header == ["body", "ups", "flair", *ADDED]
    assert (one[:3], two[:3]) == (["One.", "3", ""], ["Two.", "", '{"a": 1}'])
    assert "not JSON" in broken[5] and "{broken" in broken[5]


CELLS = st.one_of(st.sampled_from(["", "[deleted]", "a", "=1", "x /s"]), st.text(max_size=20))


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(["", "a", "b"]), CELLS, CELLS), min_size=1, max_size=40))
def test_each_row_comes_out_once_and_in_order(deadpan, rows):
    numbered = [[str(number), *row] for number, row in enumerate(rows)]
    header = ["number", "id", "body", "created_utc"]
    deadpan("score", write_table("in.csv", [header, *numbered]), "--out", "out.jsonl")
    records = read_records("out.jsonl")
    assert [list(record.values())[:4] for record in records] == numbered
    assert all(r["sarcasm_score"] is not None or r["sarcasm_note"] for r in records)


def test_a_failure_writes_nothing_and_keeps_an_older_file(deadpan, environment):
    environment(batch_size=2)
    Path("in.csv").write_text("id,body\n" + "a,Fine.\n" * 9 + 'b,"never closed\n')
    Path("out.csv").write_text("older")
    assert "line 11" in deadpan("score", "in.csv", "--out", "out.csv", status=1).err
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "out.csv"]
    assert Path("out.csv").read_text() == "older"


def test_the_input_is_never_overwritten(deadpan):
    Path("link.csv").symlink_to(write_table("study.csv", STUDY))
    assert "never overwrite" in deadpan("score", "study.csv", "--out", "link.csv", status=1).err
    assert read_table("study.csv") == STUDY


def test_a_file_is_scored_as_the_library_scores_it(deadpan, environment):
    environment(batch_size=37)
    rows = invented.stream(300)
    printed = deadpan("score", invented.write("dump", rows)).rows
    expected = library.load().score(rows)
    assert [row["score"] for row in printed] == pytest.approx([v.score for v in expected], abs=2e-4)
    assert [row["line"] for row in printed] == list(range(1, 301))


def test_typed_text_takes_a_parent_an_author_and_a_subreddit(deadpan):
    history = invented.write("history", [invented.comment(n) for n in range(3)])
    options = "--parent", "Rain again.", "--author", "u/maple_wren", "-r", "r/gardening"
    (verdict,) = deadpan("score", "--text", "Lovely.", "--history", history, *options).rows
    assert verdict["context"] == {"author_comments": 3, "subreddit_comments": 3, "parent": True}


def test_flags_as_a_table_and_as_a_file(deadpan, either_store):
    replies = [invented.comment(n, body=f"=Sure {n}. /s", parent_id="t1_c0") for n in (1, 2, 3)]
    deadpan("replay", invented.write("dump", [invented.comment(0), *replies]))
    table = deadpan("flags", "--limit", 1, "--format", "table").out
    assert "Re: The tomatoes" in table and "https://www.reddit.com/comments/p1/_/c3/" in table
    assert "c2" not in table
    deadpan("flags", "--limit", 2, "--out", "flags.csv")
    header, *rows = read_table("flags.csv")
    assert [row[header.index("body")] for row in rows] == ["'=Sure 2. /s", "'=Sure 3. /s"]
