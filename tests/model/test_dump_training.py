"""From an invented dump to a tuned model, and the comparison that says whether it is better."""

import random
from pathlib import Path

import pytest

from deadpan.model.bundle import load_bundle
from deadpan.model.recipe import Recipe, fine_tuning_recipe
from tests.harness import invented
from tests.harness.released import FOLDER

pytestmark = pytest.mark.slow

CATCHPHRASE = "as the zorbleck intended"
BOTH = "--model", "cascade", "--model", "mine"


def community(*, shuffled=False):
    """Its sarcasm is a catchphrase, in words that no shipped model has seen."""
    chance = random.Random(1)
    rows = invented.stream(5000, authors=300, marked=0)
    says_it = [chance.random() < 0.06 for _ in rows]
    marks = chance.sample(says_it, len(rows)) if shuffled else says_it
    for number, row in enumerate(rows):
        ending = (
            CATCHPHRASE if says_it[number] else chance.choice(["as of this week", "by my count"])
        )
        row["body"] = f"{row['body'][:-1]}, {ending}.{' /s' * marks[number]}"
        row |= {"link_id": f"t3_p{number // 25}", "created_utc": 1_700_000_000 + number}
    return invented.write("dump", rows)


def test_a_catchphrase_is_learnt_and_compare_says_so(deadpan):
    log = deadpan("train", community(), "--from", "cascade", "--out", "mine").err
    assert "markers (/s) stand for them" in log and "as whole threads" in log
    assert "The threshold will be rough" in log and "needs 2000" in log
    assert "is better than cascade" in log.splitlines()[-1]
    assert not Path("mine.stages").exists()

    [found] = deadpan("compare", "dump", *BOTH, "--require-better", "--report", "both.html").rows
    assert found["conclusion"] == "better" and "training held out" in found["notes"][0]
    assert found["rows"] < 1300 and found["models"][1]["flag_recall"] > 0.9
    assert CATCHPHRASE in found["disagreements"][0]["text"] in Path("both.html").read_text()
    for row in found["disagreements"]:
        flagged = [s >= m["threshold"] for s, m in zip(row["scores"], found["models"], strict=True)]
        assert sum(flagged) == 1 and flagged[row["flagged_by"]]
    assert "The AUC changes by +" in Path("both.html").read_text()

    swapped = "--model", "mine", "--model", "cascade", "--require-better", "--format", "table"
    assert "is worse than" in deadpan("compare", "dump", *swapped, status=3).out.splitlines()[-1]

    tuned, shipped = (load_bundle(name).manifest for name in ("mine", "cascade"))
    assert tuned.calibration.group_damping <= shipped.calibration.group_damping < 1
    assert tuned.calibration.weights[1:] == shipped.calibration.weights[1:]


def test_shuffled_markers_teach_nothing_better(deadpan):
    log = deadpan("train", community(shuffled=True), "--from", "cascade", "--out", "mine").err
    assert "Can't tell" in log.splitlines()[-1]
    deadpan("compare", "dump", *BOTH, "--require-better", status=3)


def test_a_dump_trains_a_model_from_nothing(deadpan):
    log = deadpan("train", community(), "--out", "mine", "--until", "2023-11-14 23:20").err
    assert "Of 4,000 comments" in log and "is better than cascade" in log


def test_no_bundle_is_written_where_the_starting_model_wins(deadpan):
    chance = random.Random(1)
    rows = [row | {"label": chance.randrange(2)} for row in invented.labelled(400)]
    validation = invented.write("validation", invented.labelled(100, seed=1))
    Path("harsh.toml").write_text("[fitting]\nlearning_rate = 0.02")
    options = "--from", "cascade", "--validation", validation, "--recipe", "harsh.toml"
    error = deadpan("train", invented.write("noise", rows), *options, "--out", "mine", status=1).err
    assert "no bundle was written" in error and not Path("mine").exists()


def test_compare_gives_no_conclusion_on_rows_that_a_model_was_trained_on(deadpan):
    rows = invented.write("rows", invented.labelled(300))
    deadpan("train", rows, "--out", "mine")
    [found] = deadpan("compare", rows, *BOTH).rows
    assert "trained on this file" in found["notes"][0] and found["conclusion"] == "can't tell"


def test_fine_tuning_keeps_the_screen_and_the_guards():
    shipped = load_bundle("accurate").manifest
    for wanted in (None, Recipe(name="mine")):
        recipe = fine_tuning_recipe(shipped.recipe, wanted)
        assert recipe.screen == "cascade" and recipe.fitting.epochs >= 1
        assert recipe.fitting.swap_identity_terms and recipe.language == "en"


def test_compares_figures_are_evaluates(deadpan):
    rows = invented.write("rows", invented.labelled(300))
    [both] = deadpan("compare", rows, "--model", FOLDER / "bundle", "--model", "cascade").rows
    [alone] = deadpan("evaluate", rows).rows
    ours = both["models"][1]["figures"]
    assert (ours["auc"], ours["recall_at_1pct"]) == (alone["auc"], alone["recall_at_1pct_fpr"])
    assert "deadpan compare" in deadpan("evaluate", rows, *BOTH, status=1).err


@pytest.mark.parametrize("out", ["new.csv", "new.parquet"])
def test_rescore_writes_every_verdict_for_summary_and_changes_nothing(deadpan, out):
    deadpan("replay", invented.write("dump", invented.stream(60)))
    before = deadpan("flags", "--all").rows
    deadpan("rescore", "--threshold", 0, "--out", out)
    [counted] = deadpan("summary", out, "--together").rows
    assert (counted["comments"], counted["flags"]) == (60, 60)
    assert counted["markers"] == sum(row["marker"] for row in before) > 0
    assert deadpan("flags", "--all").rows == before
