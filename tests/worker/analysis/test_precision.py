"""`calibrate --precision` in simulation: its promise may fail at most one time in ten."""

from collections import Counter

import numpy as np
import pytest

from deadpan.messages.verdict import SCORE_STEPS
from deadpan.worker.analysis.quality import Answered, Flags, InForce, assess_quality

FLAGS = 1000
REVIEWED = {
    "60 at random": lambda chance: chance.choice(FLAGS, 60, replace=False),
    "the top 20": lambda chance: np.arange(20),
    "the top 60, and 20 others": lambda chance: [*range(60), *chance.integers(60, FLAGS, 20)],
}


def simulate(chances, reviewed, runs=100):
    """The true precision of each threshold that is advised. `chances` falls with the score."""
    chance, scores = np.random.default_rng(0), np.linspace(0.9995, 0.9, FLAGS)
    flags = Flags(Counter((scores * SCORE_STEPS).astype(int).tolist()))
    truths = []
    for _ in range(runs):
        answers = [
            Answered(scores[n], 0.9, True, chance.random() < chances[n]) for n in reviewed(chance)
        ]
        if point := assess_quality(
            "soup", "m", answers, flags, InForce("m", 0.9), 0.7
        ).advice.point:
            truths.append(chances[scores >= point.threshold].mean())
    return np.array(truths)


@pytest.mark.parametrize("reviewed", REVIEWED)
@pytest.mark.parametrize(
    "chances", [np.full(FLAGS, 0.69), np.geomspace(1, 0.3, FLAGS)], ids=["flat", "falling"]
)
def test_a_promise_seldom_fails(chances, reviewed):
    assert np.sum(simulate(chances, REVIEWED[reviewed]) < 0.7) <= 10


def test_a_precision_that_is_clearly_there_is_found():
    assert len(simulate(np.full(FLAGS, 0.9), REVIEWED["60 at random"])) >= 85
