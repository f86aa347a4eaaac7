"""That `evaluate` and `compare` claim no more than their rows show, and that reports fit."""

import json
from pathlib import Path

import matplotlib.figure
import numpy as np
import pytest
from sklearn import metrics

from deadpan.features.text.cleaning import clean
from deadpan.model.evaluation import comparison, figures, protocol
from deadpan.model.evaluation.figures import Curve, bootstrap, headline_figures, score_levels
from deadpan.model.evaluation.hostility import HostilityRows
from deadpan.model.utterance import Example, Utterance
from deadpan.worker.training import datasets
from tests.harness import invented

TWICE = "--model", "cascade", "--model", "cascade"


def draw(chance, count):
    labels = chance.random(count) < 0.1
    return labels, 1 / (1 + np.exp(2 - 2.5 * labels - chance.normal(size=count)))


@pytest.mark.parametrize("flags", [2, 10, 50])
def test_each_interval_holds_the_truth_nine_times_in_ten(flags, monkeypatch):
    monkeypatch.setattr(figures, "RESAMPLES", 30)  # Which only makes the intervals narrower.
    chance, threshold = np.random.default_rng(0), 0.6
    labels, scores = draw(chance, 400_000)
    truth, held = headline_figures(labels, scores, threshold), {}
    rows = round(flags / np.mean(scores >= threshold))
    for _ in range(100):
        intervals = bootstrap(*draw(chance, rows), threshold, np.ones(rows))
        for name, interval in intervals.items():
            if interval:
                held.setdefault(name, []).append(interval[0] <= truth[name] <= interval[1])
    assert len(held) == 10
    assert not {name: np.mean(hits) for name, hits in held.items() if np.mean(hits) < 0.9}


@pytest.mark.parametrize("sarcastic", [10, 50])
def test_each_difference_holds_the_truth_nine_times_in_ten(sarcastic, monkeypatch):
    monkeypatch.setattr(comparison, "RESAMPLES", 100)
    chance = np.random.default_rng(0)

    def two_models(count):
        labels = np.arange(count) % 10 == 0
        shared = chance.normal(size=count)
        scores = (gap * labels + shared + chance.normal(size=count) for gap in (2, 2.5))
        return labels, [*map(score_levels, scores)], np.ones(count)

    labels, levels, weights = two_models(400_000)
    old, new = (comparison.ranking_figures(Curve.of(labels, level, weights)) for level in levels)
    held = dict.fromkeys(old, 0)
    for _ in range(100):
        for name, found in comparison.compare_rankings(*two_models(10 * sarcastic))[0].items():
            held[name] += found.low <= new[name] - old[name] <= found.high
    assert min(held.values()) >= 90, held


def test_one_right_flag_is_no_certainty():
    labels, scores = np.arange(40) < 5, np.where(np.arange(40) < 1, 0.99, 0.2)
    intervals = bootstrap(labels, scores, 0.9, np.ones(40))
    assert (
        intervals["flag_precision"] == (0.025, 1) and intervals["flag_precision_at_2pct"][0] < 0.1
    )


def test_weights_are_named_and_the_confusion_plot_goes_by_them(deadpan, monkeypatch):
    plots = []
    monkeypatch.setattr(matplotlib.figure.Figure, "savefig", lambda f, *_, **__: plots.append(f))
    rows = [
        row | {"label": None, "grade": 4 * row["label"], "sample_weight": 1 + 20 * (n % 3 == 0)}
        for n, row in enumerate(invented.labelled(60))
    ]
    file = invented.write("rows", [{k: v for k, v in row.items() if k != "label"} for row in rows])
    [found] = deadpan("evaluate", file, "--report", "report.html").rows
    [cells] = [plot.axes[0].texts for plot in plots if plot.axes[0].get_xlabel() == "Predicted"]
    agreeing = sum(float(cells[n].get_text().removesuffix("%")) for n in (0, 3))
    assert agreeing == pytest.approx(100 * found["accuracy"], abs=0.11)
    page = Path("report.html").read_text()
    assert "sample_weight" in page and f"{found['right_flags']} of {found['flags']} flagged" in page
    assert "sample_weight" in deadpan("compare", file, *TWICE, "--format", "table").out


def test_compare_says_when_training_on_the_rows_decided_it(deadpan, monkeypatch):
    usual = datasets.rows_to_compare
    monkeypatch.setattr(datasets, "rows_to_compare", lambda *a: usual(*a)._replace(fair=False))
    file = invented.write("rows", invented.labelled(40))
    [found] = deadpan("compare", file, *TWICE, "--report", "report.html").rows
    page = Path("report.html").read_text()
    assert "was trained on these rows" in page and "second model is better if" not in page
    assert found["differences"]["recall_at_1pct"]["high"] > 0.1  # Twenty rows can't rule that out.


def test_hostilitys_figures_agree_with_scikit_learn():
    chance = np.random.default_rng(0)
    hostilities = chance.beta(0.5, 4, 5000)
    labels = chance.random(5000) < hostilities
    said = Utterance(clean("x"))
    examples = [Example(said, False, grade=2, hostile=bool(label)) for label in labels]
    examples += [Example(said, False), Example(said, False, weight=0, hostile=True)]
    found = HostilityRows.of(examples, np.append(hostilities, [0.9, 0.0])).figures()
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(labels, hostilities), abs=1e-4)
    precision = metrics.average_precision_score(labels, hostilities)
    assert found["average_precision"] == pytest.approx(precision, abs=1e-4)
    assert found["calibration_error"] < 0.02 and found["share"] == round(labels.mean(), 4)
    assert HostilityRows.of(examples, np.full(5002, np.nan)) is None


def test_evaluate_and_compare_measure_hostility_where_the_file_has_it(deadpan, monkeypatch):
    rows, usual = invented.labelled(60), protocol.Run
    assert deadpan("evaluate", invented.write("rows", rows)).rows[0]["hostility"] is None
    monkeypatch.setattr(protocol, "Run", lambda *columns: usual(*columns[:3], columns[0]))
    file = invented.write("rows", [row | {"hostile": row["label"]} for row in rows])
    [found] = deadpan("evaluate", file, "--report", "report.html").rows
    assert found["hostility"]["auc"] == found["auc"] and found["hostility"]["rows"] == 60
    assert "Hostility: reliability" in Path("report.html").read_text()
    compared = json.loads(deadpan("compare", file, *TWICE, "--report", "report.html").out)
    assert compared["models"][1]["hostility"]["auc"] == found["auc"]
    assert compared["hostility_differences"]["auc"]["value"] == 0
    assert "Hostility: calibration error" in Path("report.html").read_text()
