"""Tuning keeps probabilities true, however few comments were answered."""

import random
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from deadpan.model.bundle import Screen, load_bundle, save_bundle
from tests.harness import invented, stored

pytestmark = pytest.mark.slow
TUNE = "train", "--from", "cascade", "--out", "mine"


def community(count, seed):
    """One comment in eight sounds sarcastic, and only those about the printer or the bus are."""
    chance = random.Random(seed)
    return [
        row | {"body": f"{row['body'].removesuffix(' /s')} {n}", "link_id": f"t3_p{n % 60}"}
        for n, row in enumerate(invented.stream(count, chance.random(), marked=0.125))
    ]


def mean_probability(deadpan, model):
    fresh = invented.write("fresh", [{"body": row["body"]} for row in community(1500, seed=2)])
    return np.mean([row["probability"] for row in deadpan("score", fresh, "--model", model).rows])


def test_answers_on_high_scores_alone_leave_the_mean_probability(deadpan, sqlite_store):
    deadpan("replay", invented.write("dump", community(1500, seed=1)))
    right = "body LIKE '%printer%' OR body LIKE '%bus%'"
    stored.change(f"UPDATE comments SET feedback = ({right}) WHERE score > 0.8")
    deadpan(*TUNE)
    before, after = (mean_probability(deadpan, model) for model in ("cascade", "mine"))
    assert after == pytest.approx(before, rel=0.15)

    deadpan("export", "--out", "answers.jsonl")
    assert "with --stream" in deadpan(*TUNE, "answers.jsonl", status=1).err
    deadpan(*TUNE, "answers.jsonl", "--stream", "dump")
    assert mean_probability(deadpan, "mine") == pytest.approx(before, rel=0.15)


def test_hostility_is_tuned_even_where_sarcasm_gains_nothing(deadpan):
    chance = random.Random(0)
    rows = [
        {"comment": row["body"], "grade": 4 * (chance.random() < 0.1)}
        | {"hostile": int("oven" in row["body"])}
        for row in community(600, seed=1)
    ]
    cascade = load_bundle("cascade")
    screen = Screen("cascade", cascade.id, 0.5, 0.9, 0.5, shares=(0.2, 0.4))
    save_bundle(Path("screened"), replace(cascade.manifest, screen=screen), cascade.state)
    deadpan("train", invented.write("graded", rows), "--from", "screened", "--out", "mine")
    assert load_bundle("mine").manifest.screen == replace(screen, shares=(0.2, 0))
    texts = "--text", "I think the bus works fine.", "--text", "I think my oven works fine."
    before, after = (deadpan("score", *texts, "--model", m).rows for m in ("cascade", "mine"))
    assert after[0]["hostility"] < 0.2 < 0.5 < after[1]["hostility"]
    assert load_bundle("mine").manifest.figures["tuning_auc"].keys() == {"hostility"}
    assert [v["score"] for v in after] == pytest.approx([v["score"] for v in before], abs=1e-3)
