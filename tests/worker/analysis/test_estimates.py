"""What `summary` corrects, compares and draws, on rows whose truth is known."""

import csv
from datetime import date
from pathlib import Path

import matplotlib.figure
import numpy as np
import pytest
from scipy.stats import binom

from deadpan.model.evaluation.intervals import wilson
from deadpan.worker.analysis.periods import Period, Split
from deadpan.worker.analysis.rates import Sums
from deadpan.worker.analysis.split import compare_sides
from deadpan.worker.analysis.strata import find_strata
from deadpan.worker.analysis.totals import Counted, Scoring, Summary, Totals
from tests.harness import invented, stored


def month(number, count=300, every=25, labelled=False, year=2024, **fields):
    """Scored rows, of which the model gives each 4%. One in `every` is sarcastic."""
    return [
        {
            "body": "A line.",
            "subreddit": "kites",
            "created_utc": str(date(year, number, 1 + n % 28)),
            "label": int(n % every == 0) if labelled else "",
            "sarcasm_score": 0.3,
            "sarcasm_flagged": False,
            "sarcasm_probability": 0.04,
            "sarcasm_model": "m",
        }
        | fields
        for n in range(count)
    ]


@pytest.fixture
def summary(deadpan):
    def run(rows, *options, status=0):
        with Path("scored.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return deadpan("summary", "scored.csv", "--random-labels", *options, status=status)

    return run


@pytest.fixture
def plots(monkeypatch):
    drawn = []
    monkeypatch.setattr(
        matplotlib.figure.Figure, "savefig", lambda figure, *_, **__: drawn.append(figure.axes[0])
    )
    return drawn


def test_a_sample_from_one_month_corrects_only_that_month(summary):
    rows = [row for n in range(1, 7) for row in month(n, every=5, labelled=n == 3)]
    [total] = summary(rows).rows
    assert total["sarcasm_rate"] == pytest.approx((0.2 + 5 * 0.04) / 6, abs=0.001)
    assert (total["corrected_with"], total["corrected_share"]) == (300, 0.1667)
    assert "partly corrected" in " ".join(summary(rows, "--format", "table").out.split())


def test_a_sample_from_one_subreddit_corrects_only_that_subreddit(summary):
    rows = month(1, every=5, labelled=True) + month(1, 900, subreddit="trams")
    [total] = summary(rows, "--together").rows
    assert total["sarcasm_rate"] == pytest.approx((0.2 + 3 * 0.04) / 4, abs=0.001)


def test_an_even_sample_is_one_stratum_and_a_denser_part_is_another():
    chance = np.random.default_rng(0)
    sizes = {(f"s{n}", day): 1 + 2000 // (n + 1) ** 2 for n in range(200) for day in range(30)}

    def strata(density):
        drawn = {cell: chance.binomial(size, density(*cell)) for cell, size in sizes.items()}
        return find_strata({cell: Sums(sizes[cell], sampled=drawn[cell]) for cell in sizes})

    for _ in range(10):
        found = strata(lambda name, day: 0.01)
        assert set(found.values()) == {0} and len(found) == len(sizes)
    found = strata(lambda name, day: 0.05 if 10 <= day < 13 else 0.01)
    assert {day for (_, day), number in found.items() if number == found["s0", 11]} == {10, 11, 12}


def test_a_corrected_interval_holds_the_true_share_though_the_model_is_off_by_half():
    chance = np.random.default_rng(0)
    truths = chance.random(5000) < 0.04
    chances = np.where(truths, chance.beta(1, 4, 5000), chance.beta(1, 80, 5000))
    held = 0
    for _ in range(200):
        drawn = chance.choice(5000, 400, replace=False)
        errors = truths[drawn] - chances[drawn]
        sums = Sums(5000, chances.sum(), 0, 400, errors.sum(), errors @ errors)
        counted = Counted(None, None, "", Totals(5000, sarcasm=sums))
        [group] = Summary([counted], Period.SUBREDDIT).groups()
        held += group.sarcasm_rate_low <= truths.mean() <= group.sarcasm_rate_high
    assert chances.mean() < truths.mean() * 0.6 and held >= 0.92 * 200


def test_a_shares_interval_holds_nine_times_in_ten_for_2_to_50():
    truths = np.linspace(0.002, 0.998, 250)
    for count in range(2, 51):
        _, lows, highs = np.array([wilson(hits, count) for hits in range(count + 1)]).T
        holds = (lows[:, None] <= truths) & (truths <= highs[:, None])
        chances = binom.pmf(np.arange(count + 1)[:, None], count, truths)
        assert (chances * holds).sum(axis=0).min() >= 0.9, count


def test_hostility_is_estimated_and_corrected_in_the_store_and_in_a_file(
    deadpan, either_store, summary
):
    deadpan("replay", invented.write("dump", [invented.comment(n) for n in range(40)]))
    stored.change("UPDATE comments SET hostility = 0.1")
    assert deadpan("summary").rows[0]["hostility_rate"] == pytest.approx(0.1)
    stored.change("UPDATE comments SET sampled = TRUE, grade = 2, hostile = (id LIKE '%0')")
    stored.change("UPDATE comments SET hostility = 0.5")
    [group] = deadpan("summary").rows
    assert (group["hostility_rate"], group["hostility_corrected_with"]) == (0.1, 40)
    assert group["corrected_with"] == 0

    rows = month(1, hostility_probability=0.5, hostile="") + month(2, hostile="no")
    rows[300:] = [row | {"hostility_probability": 0.5} for row in rows[300:]]
    assert [row["hostility_rate"] for row in summary(rows, "--by", "month").rows] == [0.5, 0]


def test_corrected_and_uncorrected_months_are_never_joined(summary, plots):
    rows = [row for n in range(1, 7) for row in month(n, every=6, labelled=n in (2, 3))]
    summary(rows, "--by", "month", "--report", "rates.html")
    lines = [line for line in plots[0].lines if line.get_linestyle() == "-"]
    assert [[day.month for day in line.get_xdata()] for line in lines] == [[2, 3], [4, 5], [5, 6]]
    assert "A green square is corrected" in Path("rates.html").read_text()


def test_an_interval_that_is_cut_off_is_marked_and_long_names_stay_apart(summary, plots):
    names = [f"forum:the-society-for-the-study-of-{topic}" for topic in ("kites", "trams")]
    rows = month(1, subreddit=names[0]) + month(1, 60, subreddit=names[1], link_id="t3_one")
    summary([{"link_id": ""} | row for row in rows], "--report", "rates.html")
    assert [line.get_ydata()[0] for line in plots[0].lines if line.get_marker() == ">"] == [1]
    assert [label.get_text().replace("\n", "") for label in plots[0].get_yticklabels()] == names


def test_one_change_of_threshold_is_marked_once_and_an_empty_month_not_at_all():
    def changes(**subreddits):
        counted = [
            Counted(name, 31 * number, "", Totals(1), Scoring("m", float(threshold)))
            for name, months in subreddits.items()
            for number, used in enumerate(months.split(","))
            for threshold in used.split()
        ]
        return Summary(counted, Period.MONTH).changes(lambda scoring: scoring, subreddits)

    assert changes(kites=".9,.9,.9", trams=".8,,.8") == set()
    assert changes(kites=".9,.9 .8,.8,.8", trams=".9,,,.8") == {"1970-02"}
    assert changes(kites=".9,.8,.9") == {"1970-02", "1970-03"}


def test_years_and_a_split_for_each_community(summary):
    rows = month(12, year=2023) + month(1, sarcasm_probability=0.2) + month(1, subreddit="trams")
    years = summary(rows, "--by", "year", "--report", "years.html").rows
    assert [(row["period"], row["comments"]) for row in years[:2]] == [("2023", 300), ("2024", 300)]
    kites, trams = summary(rows, "--split", "2024-01-01", "--report", "split.html").rows
    assert (kites["comments_before"], kites["sarcasm_rate_change"]) == (300, 0.16)
    assert 0.1 < kites["sarcasm_rate_change_low"] < 0.16 < kites["sarcasm_rate_change_high"] < 0.22
    assert (trams["comments_before"], trams["sarcasm_rate_change"]) == (0, None)
    assert "+16.0" in summary(rows, "--split", "2024-01-01", "--format", "table").out
    assert "from after 2025" in summary(rows, "--split", "2025-01-01", status=1).err
    assert "no time" in summary(rows, "--split", "2024-01-01T12:00", status=1).err


def test_a_split_compares_only_like_with_like(summary):
    def change(after):
        [row] = summary(month(1, every=5, labelled=True) + after, "--split", "2024-02-01").rows
        return row["sarcasm_rate_change"], row["corrected"]

    assert change(month(2)) == (0, False)
    assert change(month(2, every=10, labelled=True)) == (-0.1, True)
    assert change(month(2, sarcasm_model="other")) == (None, False)


@pytest.mark.parametrize("flags", [2, 10, 50])
def test_a_splits_intervals_hold_the_true_change(flags):
    chance, rates = np.random.default_rng(0), (0.05, 0.1)
    held = {"sarcasm_rate": 0, "flag_rate": 0}
    for _ in range(100):
        counted = []
        for day, rate in enumerate(rates):
            for thread in range(4 * flags):
                chances = chance.beta(0.2, 0.2 / rate - 0.2, 5)
                sums = Sums(5, chances.sum(), chances @ (1 - chances))
                totals = Totals(5, flags=chance.binomial(5, rate), sarcasm=sums)
                counted.append(Counted(None, day, f"{day} {thread}", totals))
        [row] = compare_sides(Summary(counted, Split(1)), together=True)
        for figure in held:
            _, low, high = row.changes[figure].difference
            held[figure] += low <= rates[1] - rates[0] <= high
    assert min(held.values()) >= 90
