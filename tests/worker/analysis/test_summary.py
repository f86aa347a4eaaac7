import csv
import io
import json
from pathlib import Path

import matplotlib.figure
import numpy as np
import pytest
from scipy.stats import binomtest

from deadpan.worker.analysis.periods import Period
from deadpan.worker.analysis.totals import Counted, Summary, Totals
from tests.harness import invented
from tests.harness.released import FOLDER

JANUARY_31 = 1_706_659_200
DAY = 86_400
ROWS = [
    invented.comment(
        number,
        subreddit="Kites" if number % 2 else "<b>trams",
        body="Oh good, more wind. /s" if number % 5 == 0 else "The line was ten metres long.",
        link_id=f"t3_p{number % 7}",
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
    assert "how far off those may be" in of_store.err and "maple_wren" not in of_store.out


def test_weeks_start_on_monday_and_the_intervals_are_wilsons(deadpan):
    found = deadpan("summary", invented.write("dump", ROWS), "--by", "week", "--together").rows
    assert counts(found) == [(None, "2024-01-29", 50, 10), (None, "2024-02-05", 10, 2)]
    wilson = binomtest(10, 50).proportion_ci(method="wilson")
    ours = found[0]["marker_rate_low"], found[0]["marker_rate_high"]
    assert ours == pytest.approx(tuple(wilson), abs=1e-5)


def test_the_estimate_is_the_mean_probability_and_a_marker_is_certain(deadpan):
    dump = invented.write("dump", ROWS)
    chances = [1 if row["marker"] else row["probability"] for row in deadpan("score", dump).rows]
    [found] = deadpan("summary", dump, "--together").rows
    assert found["sarcasm_rate"] == pytest.approx(np.mean(chances), abs=1e-5)


def test_there_is_no_estimate_from_a_bundle_with_no_probabilities(deadpan):
    options = invented.write("dump", ROWS), "--model", FOLDER / "bundle", "--together"
    [found] = deadpan("summary", *options, "--report", "rates.html").rows
    assert found["sarcasm_rate"] is None and found["markers"] == 12
    assert "Sarcastic" not in deadpan("summary", *options, "--format", "table").out


def test_the_estimates_interval_holds_where_threads_differ():
    chance, held = np.random.default_rng(0), 0
    for _ in range(200):
        moods = chance.beta(2, 8, 40)  # Their mean is 0.2.
        counted = [
            Counted(None, None, f"t3_{thread}", Totals.of(0.5, mood, False, False))
            for thread, mood in enumerate(moods.tolist())
            for _ in range(60)
        ]
        [group] = Summary(counted, Period.SUBREDDIT).groups()
        held += group.sarcasm_rate_low <= 0.2 <= group.sarcasm_rate_high
        assert group.sarcasm_rate_high - group.sarcasm_rate_low < 0.15
    assert held >= 184


def test_each_format_and_the_page(deadpan):
    deadpan("replay", invented.write("dump", ROWS))
    as_json = json.loads(deadpan("summary", "--format", "json").out)
    as_csv = list(csv.DictReader(io.StringIO(deadpan("summary", "--format", "csv").out)))
    assert [row["comments"] for row in as_json] == [int(row["comments"]) for row in as_csv]
    table = deadpan("summary", "--format", "table", "--by", "day", "--report", "rates.html").out
    page = Path("rates.html").read_text()
    assert "2024-02-05" in table and "2024-02-05" in page and page.count("<img") >= 8
    assert "<b>trams" not in page and "how far off those may be" in page


def test_a_report_is_not_misled_by_thin_months_gaps_or_a_new_threshold(deadpan, monkeypatch):
    def month(number, name, count, every):
        return [
            invented.comment(
                id=f"{name}{number}x{n}",
                subreddit=name,
                body="Oh good, more wind. /s" if n % every == 0 else "The line is long.",
                created_utc=f"2024-{number:02}-10T00:00:00Z",
            )
            for n in range(count)
        ]

    early = [*month(1, "kites", 200, 50), *month(2, "kites", 200, 50), *month(1, "trams", 200, 100)]
    late = [*month(3, "kites", 200, 50), *month(6, "kites", 200, 50), *month(8, "kites", 2, 1)]
    deadpan("replay", invented.write("early", early), "--threshold", 0.95)
    deadpan("replay", invented.write("late", late), "--threshold", 0.9)
    plots = []
    monkeypatch.setattr(
        matplotlib.figure.Figure, "savefig", lambda drawn, *_, **__: plots.append(drawn.axes[0])
    )
    deadpan("summary", "--by", "month", "--since", "2024-01-01", "--report", "rates.html")

    *_, kites, trams = plots
    assert kites.get_ylim() == trams.get_ylim() and kites.get_xlim() == trams.get_xlim()
    assert 0.02 < kites.get_ylim()[1] < 0.06

    def months(axes, **style):
        lines = [
            line for line in axes.lines if all(line.properties()[k] == v for k, v in style.items())
        ]
        return [[day.month for day in line.get_xdata()] for line in lines]

    assert months(kites, linestyle="-") == [[1, 2]]
    assert [8] in months(kites, marker="^")
    assert [label.get_text() for label in trams.get_xticklabels()] == ["2024-01"]
    assert months(kites, linestyle="--") == [[2, 2]] and not months(trams, linestyle="--")
    page = Path("rates.html").read_text()
    assert "<th>All comments</th><td>1,002</td>" in page
    assert "<th>r/kites, in all</th><td>802</td>" in page
    for said in ("from 2024-01-01", "by cascade-", "thresholds from 0.9 to 0.95", "is no trend"):
        assert said in page


def test_nothing_to_count_says_why(deadpan):
    undated = invented.write("dump", [{"body": "Fine."}])
    assert "No comment has a date" in deadpan("summary", undated, "--by", "day", status=1).err
    assert "Nothing in the stored comments" in deadpan("summary", status=1).err
