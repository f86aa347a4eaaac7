"""Fitting a head, on invented logits and context."""

import numpy as np
import pytest
from scipy.special import expit

from deadpan.model.bundle import Calibration
from deadpan.model.head import Head, Signals
from deadpan.model.training import calibration
from deadpan.model.training.calibration import AUTHOR_CAP, HeldOut

ROWS = 20_000
START = Head(Calibration((1.0, 1.0, 1.0, 1.0), 0.0, 1.0), np.zeros(0), np.zeros(0))


@pytest.fixture
def rows():
    """The truth follows the text, the author's mean and the first column of the user's vector."""
    chance = np.random.default_rng(0)
    logits, history, user = (chance.normal(size=s) for s in (ROWS, (ROWS, 8), (ROWS, 4)))
    odds = 2 * logits + 0.5 * history[:, 1] - history[:, 4] + 0.4 * user[:, 0] - 2
    texts = ["Women said so." if row % 10 == 0 else "They said so." for row in range(ROWS)]
    signals = Signals(texts, user, np.zeros((ROWS, 0)), np.zeros(ROWS), history)
    return HeldOut(logits, signals, chance.random(ROWS) < expit(odds), np.ones(ROWS))


def test_context_is_weighed_as_it_predicts_and_never_backwards(rows):
    head = calibration.with_context(START, rows)
    assert head.calibration.history == pytest.approx([0, 0.25, 0, 0, 0, 0, 0, 0], abs=0.04)
    assert head.user[0] > 3 * abs(head.user[1:]).max()


def test_an_authors_past_moves_the_odds_by_no_more_than_the_cap(rows):
    head = calibration.with_probability(calibration.with_context(START, rows), rows)
    extreme = rows.signals._replace(history=100 * rows.signals.history)
    shifts = head.terms(rows.logits, extreme)[:, 1] * head.calibration.probability[0]
    assert shifts.max() == pytest.approx(AUTHOR_CAP, rel=0.05)


def test_damping_flags_plain_rows_that_name_a_group_as_seldom_as_others(rows):
    naming = np.arange(ROWS) % 10 == 0
    biased = HeldOut(rows.logits + naming, rows.signals, rows.labels, rows.weights)
    odds = biased.log_odds(calibration.with_damping(START, [biased], 0.05, earlier=1.0))
    theirs, usual = (np.quantile(odds[kind & ~rows.labels], 0.95) for kind in (naming, ~naming))
    assert theirs == pytest.approx(usual, abs=0.02)
