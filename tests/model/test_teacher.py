"""`train --stream`: distilling on a raw dump."""

from pathlib import Path

import numpy as np
import pytest

from deadpan.features.text.cleaning import clean
from deadpan.model.bundle import load_bundle
from deadpan.model.recipe import GradeSettings, Recipe
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.teacher import choose_passages
from deadpan.model.utterance import Example, Utterance
from tests.harness import invented

RECIPE = """
name = "tiny"
false_positive_rate = 0.05
[content]
type = "cnn"
word_width = 16
maps = 8
width = 8
word_epochs = 1
[documents]
width = 8
training_epochs = 2
[fitting]
batch_size = 32
learning_rate = 0.01
[reading]
ngram_share = 0.4
[stream]
top_passages = 50
other_passages = 50
"""


@pytest.fixture
def train(deadpan):
    invented.write("rows", invented.labelled(400))
    comments = invented.stream(800, seed=3)
    invented.write("dump", [c | {"body": f"{n} {c['body']}"} for n, c in enumerate(comments)])

    def run(more, *options, out="tiny", status=0):
        Path("tiny.toml").write_text(RECIPE + more)
        return deadpan(
            "train", "rows", "--recipe", "tiny.toml", "--out", out, *options, status=status
        )

    return run


def test_a_teacher_changes_both_terms(train, deadpan):
    train("", out="untaught")
    train('teacher = "cascade"', "--stream", "dump")
    taught, untaught = load_bundle("tiny"), load_bundle("untaught")
    for name in ("network.text.weight", "network.ngrams.weights"):
        assert not np.array_equal(taught.state.arrays[name], untaught.state.arrays[name])
    assert taught.manifest.figures["validation"]["auc"] > 0.95
    assert deadpan("score", "--text", "Oh sure, the bus works fine!", "--model", "tiny").rows[0][
        "flagged"
    ]


def test_mistakes_are_named(train):
    assert "give a dump with --stream" in train('teacher = "cascade"', status=1).err
    assert "validation_rows" in train("validation_rows = 100", status=1).err


def test_no_passage_of_a_graded_comment_or_a_held_out_thread_or_community_is_taught():
    def comment(n, **more):
        said = Utterance(clean(f"Text {n}"), subreddit="new" if n >= 140 else "old")
        return Example(said, n % 10 == 0, thread=f"t{n % 7}", **more)

    recipe = Recipe(grades=GradeSettings(held_out_subreddits=("new",)))
    graded = [comment(n, grade=4 * (n % 10 == 0)) for n in (0, 7, 1, 10)]
    corpus = Corpus.with_validation(graded[2:], graded[:2])
    dump = [comment(n) for n in range(150)]
    chosen = choose_passages(dump, corpus, recipe, lambda texts: np.zeros(len(texts)))
    assert set(chosen) == {f"Text {n}" for n in range(140) if n % 7 and n not in (1, 10)}
