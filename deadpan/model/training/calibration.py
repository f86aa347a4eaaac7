"""Fitting one output's head on held-out rows: its weights, its guard and its probability."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from deadpan.features.arrays import Booleans, Floats
from deadpan.features.text.identity import names_a_group
from deadpan.model.bundle import Calibration
from deadpan.model.head import Head, Signals
from deadpan.model.training.logistic import fit_logistic, fit_platt

AUTHOR_CAP = 1.2
"""The most that an author's past adds to the log-odds of a probability, or takes from them."""
_FEWEST_NAMING = 100
# Each vector has a hundred columns, and all of them together tell little.
_HISTORY_PENALTY, _USER_PENALTY, _SUBREDDIT_PENALTY = 3.0, 2e3, 2e4


@dataclass(frozen=True)
class HeldOut:
    """Rows that no fit has seen, with the network's logits and the truth for one output."""

    logits: Floats
    signals: Signals
    labels: Booleans
    weights: Floats

    def log_odds(self, head: Head) -> Floats:
        return head.log_odds(self.logits, self.signals)


def with_scale(head: Head, rows: HeldOut, earlier: Calibration | None) -> Head:
    """Weigh the text, the vectors and the record as if the classes were balanced.

    A signal that these rows lack keeps its `earlier` weight. One that is backwards gets none.
    """
    labels, weights = rows.labels, rows.weights
    totals = np.where(labels, weights[labels].sum(), weights[~labels].sum())
    balanced = weights / totals * len(labels) / 2
    terms = head.terms(rows.logits, rows.signals)[:, :4]
    features = np.column_stack([terms, np.ones(len(labels))])
    penalties, not_negative = np.array([1, 1, 1, 1, 0.0]), np.array([0, 1, 1, 1, 0], bool)
    found = fit_logistic(features, labels, balanced, penalties, not_negative=not_negative)
    weighed = np.where(terms.any(axis=0), found[:4], earlier.weights if earlier else 0.0)
    return recalibrated(head, weights=tuple(weighed.tolist()), bias=float(found[4]))


def with_context(head: Head, rows: HeldOut) -> Head:
    """Weigh the vectors and the history together, at the natural rate, beside the other terms."""
    signals = rows.signals
    odds = head.terms(rows.logits, rows.signals).sum(axis=1)
    blocks = (
        np.ones((len(odds), 1)),
        odds[:, None],
        signals.history,
        signals.user,
        signals.subreddit,
    )
    widths = [block.shape[1] for block in blocks]
    penalties = np.repeat([0, 1, _HISTORY_PENALTY, _USER_PENALTY, _SUBREDDIT_PENALTY], widths)
    not_negative = np.repeat([False, False, True, False, False], widths)
    weights = rows.weights / rows.weights.mean()
    found = fit_logistic(np.hstack(blocks), rows.labels, weights, penalties, 0, not_negative)
    slope = max(float(found[1]), 0.1)
    _, _, history, user, subreddit = np.split(found / slope, np.cumsum(widths[:-1]))
    text, _, _, record = head.calibration.weights
    calibration = replace(
        head.calibration,
        weights=(text, 1.0, 1.0, record),
        history=tuple(history.tolist()),
        author_cap=AUTHOR_CAP / slope,
    )
    return Head(calibration, user.astype(np.float32), subreddit.astype(np.float32), head.record)


def with_damping(head: Head, kinds: Sequence[HeldOut], rate: float, earlier: float) -> Head:
    """Damp until negative rows that name a group are flagged as seldom as the others.

    It takes the strongest damping that any kind of row calls for, and none weaker than `earlier`.
    """
    factors = [earlier]
    for rows in kinds:
        odds = rows.log_odds(head)
        naming = np.array(list(map(names_a_group, rows.signals.texts)))
        groups = naming & ~rows.labels, ~naming & ~rows.labels
        if min(group.sum() for group in groups) >= _FEWEST_NAMING:
            theirs, usual = (
                np.quantile(odds[g], 1 - rate, weights=rows.weights[g], method="inverted_cdf")
                for g in groups
            )
            factors.append(float(usual / theirs) if 0 < usual < theirs else 1.0)
    return recalibrated(head, group_damping=min(factors))


def with_probability(head: Head, rows: HeldOut) -> Head:
    return recalibrated(head, probability=fit_platt(rows.log_odds(head), rows.labels, rows.weights))


def recalibrated(head: Head, **changes: object) -> Head:
    return dataclasses.replace(head, calibration=replace(head.calibration, **changes))
