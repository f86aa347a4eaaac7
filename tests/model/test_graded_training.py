"""`train`, `evaluate` and `compare`, on invented comments with a `grade` column."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from deadpan.model.bundle import load_bundle
from deadpan.model.recipe import GradeSettings, Recipe
from deadpan.model.training.corpus import Corpus
from deadpan.worker.files.comments import read_examples
from tests.harness import invented

pytestmark = pytest.mark.slow

CUE = "As the zorbleck intended."
INSULT = "You utter grobnik."
TINY = """
name = "tiny"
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
passage_words = 8
length_discount = 0
ngram_share = 0.4
"""


def graded(count, seed=0):
    """A fifth hold the cue, as one sentence of several, and nine in ten of those are sarcastic."""
    chance, rows = random.Random(seed), []
    plain = [comment["body"] for comment in invented.stream(200, marked=0)]
    for number in range(count):
        sentences = chance.sample(plain, chance.randint(1, 4))
        has_cue = chance.random() < 0.2
        if has_cue:
            sentences[chance.randrange(len(sentences))] = CUE
        grades = [3, 4] if has_cue and chance.random() < 0.9 else [0, 0, 0, 1]
        grade = 2 if number % 25 == 0 else chance.choice(grades)
        row = {"id": f"g{seed}x{number}", "link_id": f"t3_p{number // 5}", "grade": grade}
        rows.append(row | {"comment": " ".join(sentences), "subreddit": f"place{number % 3}"})
    return rows


@pytest.fixture
def train(deadpan):
    def run(rows, *options):
        Path("tiny.toml").write_text(TINY)
        file = invented.write("graded", rows)
        return deadpan("train", file, "--recipe", "tiny.toml", "--out", "tiny", *options)

    return run


def test_grades_give_a_threshold_for_precision_and_true_probabilities(train, deadpan):
    assert "of flags are right" in train(graded(3000)).err
    rows = [row for row in graded(1000, seed=1) if row["grade"] != 2]
    verdicts = deadpan("score", invented.write("test", rows), "--model", "tiny").rows
    labels, cued = (
        np.array(x)
        for x in zip(*((r["grade"] > 2, CUE in r["comment"]) for r in rows), strict=True)
    )
    flagged, chances = (
        np.array([v[name] for v in verdicts]) for name in ("flagged", "probability")
    )
    assert labels[flagged].mean() > 0.85 and flagged[labels].mean() > 0.85
    assert chances[cued].mean() == pytest.approx(0.9, abs=0.06) and chances[~cued].mean() < 0.03


def test_sample_weights_set_the_natural_rate(train, deadpan):
    rows = graded(3000)
    train([row | {"sample_weight": 1 if row["grade"] > 2 else 9} for row in rows])
    cued = invented.write("cued", [row for row in graded(500, seed=1) if CUE in row["comment"]])
    chances = [row["probability"] for row in deadpan("score", cued, "--model", "tiny").rows]
    assert np.mean(chances) == pytest.approx(0.5, abs=0.2)  # Unweighted, it is 0.9.


def test_a_dump_gives_graded_rows_their_true_past(train, deadpan):
    """A few authors are often hostile in so many words, and then also where no word shows it."""
    chance, rows, dump = random.Random(0), graded(4000), []
    for number, row in enumerate(rows):
        author = chance.randrange(60)
        rude = author < 10 and chance.random() < 0.4
        row["comment"] += f" {INSULT}" * rude
        row["hostile"] = int(rude or (author < 10 and chance.random() < 0.3))
        row["link_id"] = f"t3_p{number // 5}"
        dump.append(
            invented.comment(number, id=row["id"], body=row["comment"], author=f"u{author}")
        )
    log = train(rows, "--stream", invented.write("dump", dump)).err
    assert "For hostility, average precision" in log

    later = [
        invented.comment(5000, id="quarrelsome", author="u1"),
        invented.comment(5000, id="calm", author="u50"),
        invented.comment(5001, body=INSULT, author="u51"),
    ]
    given = invented.write("later", later), "--history", "dump", "--model", "tiny"
    quarrelsome, calm, insult = (row["hostility"] for row in deadpan("score", *given).rows)
    assert 2 * calm < quarrelsome < 0.3 and insult > 0.5


def test_whole_communities_can_be_held_out_and_a_row_with_no_weight_only_teaches():
    rows = [row | {"sample_weight": number % 2} for number, row in enumerate(graded(600))]
    recipe = Recipe(grades=GradeSettings(held_out_subreddits=("place1",)))
    corpus = Corpus.split(read_examples(invented.write("rows", rows)), recipe)
    taught, held_out = (
        {(corpus.stream[row].subreddit, corpus.examples[row].weight) for row in side}
        for side in (corpus.training, corpus.validation)
    )
    assert taught == {("place0", 0), ("place0", 1), ("place2", 0), ("place2", 1)}
    assert held_out == {("place1", 1)}


def test_rows_held_out_as_a_test_file_keep_their_grades(train):
    rows = [row | {"created_utc": 1_700_000_000 + n} for n, row in enumerate(graded(600))]
    train(rows, "--hold-out", 0.1)
    written = [example.grade for example in read_examples(Path("tiny.test.jsonl"))]
    assert written == [row["grade"] for row in rows[-60:]]


def test_tuning_on_a_file_of_grades_beats_the_start_and_compare_says_so(deadpan):
    deadpan("train", invented.write("graded", graded(1500)), "--from", "cascade", "--out", "mine")
    test = invented.write("test", graded(500, seed=1))
    [found] = deadpan("compare", test, "--model", "cascade", "--model", "mine").rows
    assert found["conclusion"] == "better" and found["rows"] == 480
    assert found["differences"]["average_precision"]["low"] > 0
    assert load_bundle("mine").manifest.calibration.probability


def test_a_bundle_that_saw_no_grade_gives_no_probability_and_no_verdict_on_its_rows(
    deadpan,
):
    deadpan("train", invented.write("rows", invented.labelled(300)), "--out", "mine")
    [verdict] = deadpan("score", "--text", CUE, "--model", "mine").rows
    assert verdict["probability"] is None and verdict["hostility"] is None
    [found] = deadpan("compare", "rows", "--model", "cascade", "--model", "mine").rows
    assert "trained on this file" in found["notes"][0] and found["conclusion"] == "can't tell"


def test_evaluate_leaves_out_grade_2_and_counts_weights(deadpan):
    rows = [row | {"sample_weight": 1 + number % 3} for number, row in enumerate(graded(300))]
    file = invented.write("rows", rows)
    [figures] = deadpan("evaluate", file, "--report", "report.html").rows
    scored = zip(rows, deadpan("score", file).rows, strict=True)
    sure = [(r["grade"] > 2, v["score"], r["sample_weight"]) for r, v in scored if r["grade"] != 2]
    labels, scores, weights = zip(*sure, strict=True)
    expected = average_precision_score(labels, scores, sample_weight=weights)
    assert figures["average_precision"] == pytest.approx(expected, abs=2e-3)
    assert (figures["rows"], figures["protocol"]["unsure_rows"]) == (288, 12)


def test_whole_threads_are_held_out_and_no_grade_counts_as_a_marker():
    corpus = Corpus.split(read_examples(invented.write("rows", graded(2000))), Recipe())
    sides = Counter(
        {(e.thread, side) for e, side in zip(corpus.examples, corpus.held_out, strict=True)}
    )
    assert len(sides) == 400 and {row.marked for row in corpus.stream} == {None}
    held_out = [corpus.examples[row] for row in corpus.validation]
    share = np.average([e.label for e in held_out], weights=[e.weight for e in held_out])
    assert share == pytest.approx(corpus.labels[corpus.grades != 2].mean())


def test_grades_are_read_as_spreadsheets_save_them_and_a_label_comes_first(deadpan):
    Path("rows.csv").write_text("Text;Grade;Sample Weight;Label\na;4,0;2,5;\nb; 0 ;;\nc;B+;x;1\n")
    found = [(e.label, e.grade, e.weight) for e in read_examples(Path("rows.csv"))]
    assert found == [(True, 4, 2.5), (False, 0, 1), (True, None, 1)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"grade": 5}, "grade 5 is not a whole number from 0 to 4"),
        ({"grade": "high"}, "grade 'high' is not a number"),
        ({"grade": 1, "sample_weight": -1}, "sample_weight -1 is not a number from 0 up"),
        ({"grade": 1, "hostile": "very"}, "hostile 'very' is neither 1 nor 0"),
        ({"grade": 2}, "counts in no figure"),
    ],
)
def test_a_bad_grade_is_named(deadpan, fields, cause):
    rows = invented.write("rows", [{"comment": "Fine.", **fields}])
    assert cause in deadpan("evaluate", rows, status=1).err
