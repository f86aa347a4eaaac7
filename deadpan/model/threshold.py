"""The score from which a wanted share of comments is flagged, or of flags is right."""

import numpy as np

from deadpan.features.arrays import Booleans, Floats

_FEWEST_FLAGS = 10


def rows_needed(false_positive_rate: float) -> int:
    """How many sincere rows it takes to set a threshold for this rate with some confidence."""
    return round(_FEWEST_FLAGS / false_positive_rate)


def threshold_for(scores: Floats, rate: float, weights: Floats | None = None) -> float:
    """The lowest threshold, to four places, that at most `rate` of `scores` reach."""
    order = np.argsort(-scores)
    reached = (np.ones(len(scores)) if weights is None else weights[order]).cumsum()
    allowed = reached.searchsorted(rate * reached[-1], side="right")
    first_left_out = scores[order[min(allowed, len(scores) - 1)]]
    return min(1.0, (int(first_left_out * 10_000) + 1) / 10_000)


def threshold_for_precision(
    scores: Floats,
    probabilities: Floats,
    truths: Floats | Booleans,
    weights: Floats,
    precision: float,
) -> float | None:
    """The lowest threshold, to four places, at which `precision` of the flags are right, if any.

    `truths` are labels, or chances of being right. No row whose probability is under half of
    `precision` is flagged, or many sure flags would make room for some that are surely wrong.
    """
    likely = probabilities >= precision / 2
    scores, labels, weights = scores[likely], truths[likely], weights[likely]
    levels, places = np.unique(-np.floor(scores * 10_000), return_inverse=True)
    rows, flags, right = (
        np.bincount(places, x).cumsum() for x in (None, weights, weights * labels)
    )
    enough = np.flatnonzero((right >= precision * flags) & (rows >= _FEWEST_FLAGS))
    return float(-levels[enough[-1]] / 10_000) if enough.size else None
