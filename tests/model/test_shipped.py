"""Floors under the shipped bundles' figures, on real comments. The model card has the figures."""

import numpy as np
import pytest

from deadpan.features.cleaning import clean
from deadpan.features.pretrained import PretrainedEncoder
from deadpan.model.bundle import load_bundle
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Utterance
from deadpan.scoring.utterances import Threads
from deadpan.worker.files.comments import read_history
from tests.harness import invented


@pytest.mark.parametrize(
    ("test", "history", "floor"),
    [
        ("main-test", "train", 0.69),
        ("pol-test", "pol-train", 0.755),
        ("context-test", "train", 0.71),
    ],
)
def test_cascades_accuracy(deadpan, real_data, test, history, floor):
    test, history = (real_data / f"sarc/{name}.csv.gz" for name in (test, history))
    [figures] = deadpan("evaluate", test, "--history", history).rows
    assert figures["accuracy"] >= floor
    assert figures["recall_at_1pct_fpr"] >= 0.1


def test_real_comments_are_flagged_seldom_and_not_for_their_length(scorer, real_data):
    dumps = sorted((real_data / "dumps").glob("*z*"))
    rows = [row for dump in dumps for row in read_history(dump, Threads()) if row.joins]
    flagged = score_after(scorer, [], rows).scores >= scorer.threshold
    words = np.array([len(row.cleaned.text.split()) for row in rows])
    assert 0.002 <= flagged.mean() <= 0.03
    assert flagged[words > 60].mean() <= 2 * flagged[words < 20].mean()


def test_accurate_reads_the_parent_and_does_without_one(deadpan):
    reply = {"body": "Well, that went well."}
    parents = [{}, {"link_title": "The rocket blew up on the pad"}]
    rows = invented.write("rows", [reply | parent for parent in parents])
    orphan, answer = deadpan("score", rows, "--model", "accurate").rows
    assert (orphan["context"]["parent"], answer["context"]["parent"]) == (False, True)
    assert orphan["score"] != answer["score"]


def test_a_screened_accurate_reads_only_what_passes_the_cutoff(deadpan, environment):
    def scores(model):
        rows = deadpan("replay", invented.SAMPLE, "--fresh", "--all", "--model", model).rows
        return np.array([row["score"] for row in rows])

    quick, slow = scores("cascade"), scores("accurate")
    passed = quick >= load_bundle("accurate").manifest.screen.cutoff
    environment(screen="true")
    assert 0 < passed.sum() < len(passed)
    assert scores("accurate") == pytest.approx(np.where(passed, slow, quick), abs=1e-4)


def test_a_screened_accurate_reads_one_passage_of_a_long_comment(monkeypatch):
    scorer, read, whole = (
        Scorer(load_bundle("accurate"), screened=True),
        [],
        PretrainedEncoder.encode,
    )
    monkeypatch.setattr(
        PretrainedEncoder, "encode", lambda *given: read.append(given[1]) or whole(*given)
    )
    jibe = "Yeah, because that obviously worked so well last time!"
    plain = "The council met on Tuesday and agreed to repair the old bridge before the frost comes."
    bodies = jibe, f"{plain} {jibe} {plain}", plain
    short, long, _ = score_after(scorer, [], [Utterance(clean(body)) for body in bodies]).scores
    assert read == [jibe, jibe]
    assert short > long > 0.5


def test_a_missing_base_model_is_named(deadpan, environment, tmp_path):
    environment(base_model=tmp_path / "nowhere")
    error = deadpan("score", "--text", "x", "--model", "accurate", status=1).err
    assert "DEADPAN_BASE_MODEL" in error
