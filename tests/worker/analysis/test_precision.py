"""`calibrate --precision` in simulation: its promise may fail at most one time in ten."""

import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from deadpan.messages.verdict import score_step
from deadpan.worker.analysis.advice import InForce
from deadpan.worker.analysis.answers import Answered, FlagCount
from deadpan.worker.analysis.quality import assess_quality
from tests.harness import invented

FLAGS = 1000
REVIEWED = {
    "60 at random": lambda chance: chance.choice(FLAGS, 60, replace=False),
    "the top 20": lambda chance: np.arange(20),
    "the top 60, and 20 others": lambda chance: [*range(60), *chance.integers(60, FLAGS, 20)],
}
IN_FORCE = InForce("m", 0.9)


def simulate(chances, reviewed, representative=None, runs=100):
    """The true precision of each threshold that is advised. `chances` falls with the score."""
    chance, scores = np.random.default_rng(0), np.linspace(0.9995, 0.9, FLAGS)
    flags = [FlagCount(step, 0.9, n) for step, n in Counter(map(score_step, scores)).items()]
    truths = []
    for _ in range(runs):
        answers = [
            Answered(scores[n], 0.9, True, chance.random() < chances[n], None, representative)
            for n in reviewed(chance)
        ]
        if point := assess_quality("soup", "m", answers, flags, IN_FORCE, 0.7).advice.point:
            truths.append(chances[scores >= point.threshold].mean())
    return np.array(truths)


@pytest.mark.parametrize("reviewed", REVIEWED)
@pytest.mark.parametrize(
    "chances", [np.full(FLAGS, 0.69), np.geomspace(1, 0.3, FLAGS)], ids=["flat", "falling"]
)
def test_a_promise_seldom_fails(chances, reviewed):
    assert np.sum(simulate(chances, REVIEWED[reviewed]) < 0.7) <= 10


def test_a_precision_that_is_clearly_there_is_found_and_one_that_is_not_seldom():
    assert len(simulate(np.full(FLAGS, 0.9), REVIEWED["60 at random"], True)) >= 85
    assert len(simulate(np.full(FLAGS, 0.69), REVIEWED["60 at random"], True)) <= 10


def test_flags_by_marker_alone_and_spot_checks_are_kept_apart():
    answers = [Answered(0.95, 0.9, True, n < 5, 4, True) for n in range(25)]
    answers += [Answered(0.3, 0.9, True, True)] * 4 + [Answered(0.2, 0.9, False, False, 0)] * 3
    flags = [FlagCount(950, 0.9, 70, last_written=7 * 86_400)]
    found = assess_quality("soup", "m", answers, flags, IN_FORCE, wanted=0.5)
    shares = found.by_score, found.by_marker_only, found.unflagged
    assert [(share.sarcastic, share.answers) for share in shares] == [(5, 25), (4, 4), (0, 3)]
    assert (found.agreement.agreed, found.spot_check_agreement.agreed) == (5, 3)
    assert [(point.threshold, point.flags_a_day) for point in found.curve] == [(0.9, 10)]
    assert "At no threshold" in found.advice.sentence and not found.advice.toml


def test_advice_can_be_followed():
    def advice(answers, in_force, unanswered=0, wanted=0.5):
        flags = [FlagCount(score_step(answer.score), 0.9, 1) for answer in answers]
        flags.append(FlagCount(960, 0.9, unanswered, unanswered))
        return assess_quality("soup", "m", answers, flags, in_force, wanted).advice

    right = [Answered(0.91 + n / 1000, 0.9, True, True, None, True) for n in range(80)]
    kept = advice(right, InForce("m", 0.95))
    assert kept.point.threshold == 0.95 and "keep it" in kept.sentence and not kept.toml
    assert "and none is left" in advice(right[:4], IN_FORCE).sentence
    assert "answer about 16 more" in advice(right[:4], IN_FORCE, 16).sentence
    replaced = advice(right, InForce("newer", 0.9))
    assert "The settings name newer" in replaced.sentence and not replaced.toml
    barely = [Answered(0.95, 0.9, True, n < 92, None, True) for n in range(100)]
    assert "Ask for less" in advice(barely, IN_FORCE, 5000, wanted=0.9).sentence


def test_calibrate_writes_the_name_of_any_community(deadpan):
    rows = [invented.comment(n, platform="forum", subreddit='café "🎲"') for n in range(10)]
    deadpan("replay", invented.write("dump", rows))
    deadpan("calibrate", "--rate", "50%", "--write")
    assert list(tomllib.loads(Path("deadpan.toml").read_text())["subreddits"]) == [
        'forum:café "🎲"'
    ]
