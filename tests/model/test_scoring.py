"""The rules that keep a score right, through the commands that users run."""

import math
import random

import numpy as np
import pytest
import torch

from deadpan.errors import UserError
from deadpan.features.text.cleaning import clean
from deadpan.model.bundle import load_bundle
from deadpan.model.devices import choose_device
from deadpan.model.documents import MemoryDocuments
from deadpan.model.explanation import evidence_spans
from deadpan.model.inference import join_passages
from deadpan.model.network import Classifier
from deadpan.model.recipe import ReadingSettings
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Utterance
from deadpan.worker.files.comments import read_examples
from tests.harness import invented

COMMENTS = invented.stream(700, authors=12, subreddits=2)


def scores(finished):
    return [row["score"] for row in finished.rows]


def alone(scorer, *bodies):
    batch = [Utterance(clean(body)) for body in bodies]
    return scorer.score(batch, MemoryDocuments(scorer.embedders)).scores


@pytest.fixture
def expected(deadpan):
    return scores(deadpan("score", invented.write("all.ndjson", COMMENTS)))


def test_later_comments_change_no_score(deadpan, expected):
    first = scores(deadpan("score", invented.write("first.ndjson", COMMENTS[:333])))
    assert first == pytest.approx(expected[:333], abs=1e-4)


def test_earlier_comments_do(deadpan, expected):
    last = scores(deadpan("score", invented.write("last.ndjson", COMMENTS[333:])))
    assert last != pytest.approx(expected[333:], abs=0.01)


@pytest.mark.parametrize("batch_size", [1, 37, 1000])
def test_replay_equals_score_at_any_batch_size(deadpan, expected, environment, batch_size):
    environment(batch_size=batch_size)
    assert scores(deadpan("replay", "all.ndjson", "--all")) == pytest.approx(expected, abs=1e-4)


def test_a_restart_changes_no_score(deadpan, expected, either_store):
    found = []
    for start, end in ((0, 3), (3, 290), (290, 700)):
        found += scores(deadpan("replay", invented.write("part", COMMENTS[start:end]), "--all"))
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_marker_counts_for_later_comments_and_never_for_its_own(deadpan):
    def run(ending):
        mine = [invented.comment(n, body=f"That went well.{ending}") for n in range(4)]
        calm = invented.stream(300, marked=0, prefix="x")
        return scores(deadpan("score", invented.write("rows", calm + mine)))[-4:]

    plain, marked = run(""), run(" /s")
    assert marked[0] == plain[0]
    assert all(later > same + 0.02 for later, same in zip(marked[1:], plain[1:], strict=True))


def test_score_reads_no_label_and_a_history_does(deadpan):
    rows = invented.labelled(100)
    true = invented.write("true", rows)
    flipped = invented.write("flipped", [row | {"label": 1 - row["label"]} for row in rows])
    assert scores(deadpan("score", true)) == scores(deadpan("score", flipped))
    assert scores(deadpan("score", true, "--history", true)) != scores(
        deadpan("score", true, "--history", flipped)
    )


def test_a_comment_with_no_known_word_is_ordinary(scorer):
    found = alone(scorer, "", "> only a quote", "qzxv jjkw", "😀", "x" * 400_000)
    assert ((found > 0.1) & (found < scorer.threshold)).all()


def test_length_alone_raises_no_score(scorer):
    sentence = "The council met on Tuesday and agreed to repair the bridge before winter."
    once, often = alone(scorer, sentence, " ".join([sentence] * 40))
    assert often <= once


def test_running_out_of_memory_splits_the_batch(scorer, monkeypatch):
    bodies = [comment["body"] for comment in COMMENTS[:50]]
    expected, whole, refused = alone(scorer, *bodies), Classifier.text_logits, []

    def small_device(network, texts, **options):
        if len(texts) > 7:
            refused.append(len(texts))
            raise torch.OutOfMemoryError
        return whole(network, texts, **options)

    monkeypatch.setattr(Classifier, "text_logits", small_device)
    assert alone(scorer, *bodies) == pytest.approx(expected, abs=1e-5)
    assert refused


def test_a_nan_never_becomes_a_verdict(deadpan, monkeypatch):
    dump = invented.write("dump", COMMENTS[:5])
    with monkeypatch.context() as broken:
        broken.setattr(
            Classifier,
            "text_logits",
            lambda _, texts, **options: torch.full((len(texts), 2), math.nan),
        )
        failed = deadpan("replay", dump, "--all", status=1)
    assert "not a number" in failed.err and not failed.rows
    assert len(deadpan("replay", dump, "--all").rows) == 5


def test_reduced_precision_stays_close(scorer):
    bodies = [comment["body"] for comment in COMMENTS[:200]]
    reduced = Scorer(load_bundle("cascade"), reduced=True)
    assert alone(reduced, *bodies) == pytest.approx(alone(scorer, *bodies), abs=0.01)


def test_a_bundle_without_a_screen_says_so():
    with pytest.raises(UserError, match="has no screen"):
        Scorer(load_bundle("cascade"), screened=True)


def test_removing_the_top_span_lowers_a_score_more_than_a_random_span(scorer, real_data):
    bodies = [e.utterance.cleaned.text for e in read_examples(real_data / "sarc/pol-test.csv.gz")]
    chance, by_top, by_chance = random.Random(0), [], []
    for body in np.array(bodies)[alone(scorer, *bodies) >= scorer.threshold].tolist():
        top = evidence_spans(scorer, Utterance(clean(body)))[0]
        words, length = body.split(), len(body[top.start : top.end].split())
        start = chance.randrange(len(words) - length + 1)
        del words[start : start + length]
        whole, no_top, no_other = alone(
            scorer, body, body[: top.start] + body[top.end :], " ".join(words)
        )
        by_top.append(whole - no_top)
        by_chance.append(whole - no_other)
    assert len(by_top) > 100
    assert np.mean(by_top) > 2 * np.mean(by_chance)
    assert np.mean(np.array(by_top) >= np.array(by_chance) - 1e-6) > 0.9


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over(monkeypatch, caplog):
    def no_kernel(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available\nSearch for it")

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", no_kernel)
    with caplog.at_level("INFO"):
        assert choose_device("auto").type == "cpu"
    assert "not used: torch can't run on the GPU (CUDA error: no kernel image" in caplog.text
    with pytest.raises(UserError, match="no kernel image"):
        choose_device("cuda")


def test_length_counts_against_a_doubtful_passage_and_not_against_a_sure_one():
    settings = ReadingSettings(passage_power=3, length_discount=1.5, discount_fades_at=1.5)
    logits = torch.tensor([-1.0, -9, -9, -9, 4, -9, -9, -9])[:, None]
    [doubtful], [sure] = join_passages(logits, np.array([4, 4]), settings).tolist()
    assert (doubtful, sure) == pytest.approx((-1 - math.log(4) / 2, 4), abs=0.01)


def test_the_default_bundle_infers_both_vectors_and_projects_the_users():
    embedders = Scorer(load_bundle("cascade")).embedders
    assert embedders.keys() == {"user", "subreddit"}
    assert embedders["user"].personality and embedders["user"].projection
