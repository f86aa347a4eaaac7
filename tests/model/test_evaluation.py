from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from deadpan.features.text.cleaning import clean
from deadpan.model.evaluation.figures import headline_figures
from deadpan.model.evaluation.protocol import thin
from deadpan.model.threshold import threshold_for, threshold_for_precision
from deadpan.model.utterance import Utterance
from tests.harness import invented


def test_figures_agree_with_scikit_learn_on_scores_that_are_calibrated():
    chance = np.random.default_rng(0)
    scores = chance.random(20_000)
    labels = chance.random(20_000) < scores
    figures = headline_figures(labels, scores, 0.9)
    expected = {
        "accuracy": metrics.accuracy_score(labels, scores >= 0.5),
        "f1": metrics.f1_score(labels, scores >= 0.5),
        "auc": metrics.roc_auc_score(labels, scores),
        "average_precision": metrics.average_precision_score(labels, scores),
        "flag_precision": metrics.precision_score(labels, scores >= 0.9),
        "flag_recall": metrics.recall_score(labels, scores >= 0.9),
        "flag_precision_at_2pct": metrics.precision_score(
            labels,
            scores >= 0.9,
            sample_weight=np.where(labels, 0.02 / labels.sum(), 0.98 / (~labels).sum()),
        ),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert figures["recall_at_1pct_fpr"] == pytest.approx(0.19, abs=0.02)
    assert figures["calibration_error"] < 0.02


def test_a_threshold_lets_through_no_more_than_its_rate():
    scores = np.random.default_rng(0).random(1000)
    assert np.sum(scores >= threshold_for(scores, 0.01)) == 10


def test_a_weight_counts_as_that_many_copies_of_its_row():
    chance = np.random.default_rng(0)
    scores, copies = chance.random(500).round(2), chance.integers(1, 9, 500)
    labels = chance.random(500) < scores
    weighted = headline_figures(labels, scores, 0.9, copies.astype(float))
    assert weighted == headline_figures(labels.repeat(copies), scores.repeat(copies), 0.9)
    assert threshold_for(scores, 0.1, copies) == threshold_for(scores.repeat(copies), 0.1)


def test_a_threshold_for_precision_is_the_lowest_that_reaches_it():
    scores, weights = np.linspace(0.99, 0.5, 50), np.ones(50)
    labels = np.arange(50) < 20
    assert np.sum(scores >= threshold_for_precision(scores, scores, labels, weights, 0.8)) == 25
    heavy_sincere = np.where(labels, 1, 5.0)
    assert (
        np.sum(scores >= threshold_for_precision(scores, scores, labels, heavy_sincere, 0.8)) == 21
    )
    assert threshold_for_precision(scores, scores, np.arange(50) < 5, weights, 0.8) is None


def test_thinning_drops_only_sarcastic_rows():
    thinned = thin([Utterance(clean("x"), marked=n % 2 == 0) for n in range(1960)])
    assert (len(thinned), sum(row.marked for row in thinned)) == (1000, 20)


def test_evaluate_gives_the_figures_of_what_score_prints(deadpan):
    rows = invented.labelled(300)
    files = invented.write("<b>test", rows[150:]), "--history", invented.write("past", rows[:150])
    [figures] = deadpan("evaluate", *files, "--json", "--report", "report.html").rows
    scores = [verdict["score"] for verdict in deadpan("score", *files).rows]
    auc = metrics.roc_auc_score([row["label"] for row in rows[150:]], scores)

    assert figures["auc"] == pytest.approx(auc, abs=1e-3)
    assert figures["intervals"]["auc"][0] <= auc <= figures["intervals"]["auc"][1]
    assert figures["seen_authors"]["rows"] + figures["unseen_authors"]["rows"] == 150
    assert figures["no_history"]["rows"] == figures["thinned_history"]["rows"] == 150
    page = Path("report.html").read_text()
    assert page.count("<img") == 5 and "&lt;b&gt;test" in page and "<b>" not in page
    assert "bootstrap intervals" in deadpan("evaluate", *files, "--format", "table").out


def test_headlines_are_read_as_published_and_their_link_is_not(deadpan):
    def run(link):
        rows = [
            {"is_sarcastic": row["label"], "headline": row["comment"], "article_link": link(row)}
            for row in invented.labelled(40)
        ]
        return deadpan("evaluate", invented.write("headlines.jsonl", rows)).rows

    assert run(lambda row: f"https://example.org/{row['label']}") == run(lambda row: "")


def test_a_file_with_one_label_gives_what_figures_it_can(deadpan):
    rows = invented.write("rows", [row for row in invented.labelled(40) if row["label"]])
    [figures] = deadpan("evaluate", rows, "--report", "report.html").rows
    assert figures["auc"] is None and figures["accuracy"] > 0
