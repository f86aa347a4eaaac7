import csv
import io
import json
from pathlib import Path

import pytest
from scipy.stats import binomtest

from tests.harness import invented

JANUARY_31 = 1_706_659_200
DAY = 86_400
ROWS = [
    invented.comment(
        number,
        subreddit="Kites" if number % 2 else "<b>trams",
        body="Oh good, more wind. /s" if number % 5 == 0 else "The line was ten metres long.",
        created_utc=JANUARY_31 + DAY * (number // 10),
    )
    for number in range(60)
]


def counts(rows):
    return [(row["subreddit"], row["period"], row["comments"], row["markers"]) for row in rows]


def test_the_store_a_file_and_a_scored_file_agree(deadpan, either_store):
    dump = invented.write("dump", [*ROWS, invented.comment(99, body="[deleted]")])
    deadpan("replay", dump)
    deadpan("score", dump, "--out", "scored.csv")
    of_store, *others = (
        deadpan("summary", *f, "--by", "month") for f in ([], [dump], ["scored.csv"])
    )
    assert counts(of_store.rows) == [
        ("<b>trams", "2024-01", 5, 1),
        ("<b>trams", "2024-02", 25, 5),
        ("kites", "2024-01", 5, 1),
        ("kites", "2024-02", 25, 5),
    ]
    for other in others:
        assert other.rows == [pytest.approx(row, abs=1e-4) for row in of_store.rows]
        assert "left out: 1" in other.err
    assert "no estimate of how much sarcasm" in of_store.err and "maple_wren" not in of_store.out


def test_weeks_start_on_monday_and_the_intervals_are_wilsons(deadpan):
    found = deadpan("summary", invented.write("dump", ROWS), "--by", "week", "--together").rows
    assert counts(found) == [(None, "2024-01-29", 50, 10), (None, "2024-02-05", 10, 2)]
    wilson = binomtest(10, 50).proportion_ci(method="wilson")
    ours = found[0]["marker_rate_low"], found[0]["marker_rate_high"]
    assert ours == pytest.approx(tuple(wilson), abs=1e-5)


def test_each_format_and_the_page(deadpan):
    deadpan("replay", invented.write("dump", ROWS))
    as_json = json.loads(deadpan("summary", "--format", "json").out)
    as_csv = list(csv.DictReader(io.StringIO(deadpan("summary", "--format", "csv").out)))
    assert [row["comments"] for row in as_json] == [int(row["comments"]) for row in as_csv]
    table = deadpan("summary", "--format", "table", "--by", "day", "--report", "rates.html").out
    page = Path("rates.html").read_text()
    assert "2024-02-05" in table and "2024-02-05" in page and page.count("<img") == 8
    assert "<b>trams" not in page and "no estimate of how much sarcasm" in page


def test_nothing_to_count_says_why(deadpan):
    undated = invented.write("dump", [{"body": "Fine."}])
    assert "No comment has a date" in deadpan("summary", undated, "--by", "day", status=1).err
    assert "Nothing in the stored comments" in deadpan("summary", status=1).err
