"""Turning a classifier's logits into scores that mean something, on validation rows."""

import msgspec
import numpy as np
from sklearn.linear_model import LogisticRegression

from deadpan.features.arrays import Booleans, Floats
from deadpan.model.bundle import Calibration
from deadpan.model.threshold import threshold_for

_FEWEST_NAMING = 100


def calibrate(
    logits: Floats,
    labels: Booleans,
    naming: Booleans,
    false_positive_rate: float,
    earlier: Calibration | None = None,
) -> tuple[Calibration, Floats]:
    """Weigh `[rows, signals]` logits as if the classes were balanced. Also gives the scores.

    `naming` marks the rows that name a group of people. A context signal that these rows lack, or
    find backwards, keeps its `earlier` weight, or else gets none. Damping never gets weaker.
    """
    used = np.append(True, logits[:, 1:].any(axis=0))
    while True:
        fit = LogisticRegression(class_weight="balanced").fit(logits * used, labels)
        backwards = np.flatnonzero(fit.coef_[0][1:] < 0) + 1
        if not backwards.size:
            break
        used[backwards] = False
    weights = np.where(used, fit.coef_[0], earlier.weights if earlier else 0.0)
    bias = float(fit.intercept_[0])
    odds = logits @ weights + bias
    damping = _damping(odds[~labels & naming], odds[~labels & ~naming], false_positive_rate)
    if earlier:
        damping = min(damping, earlier.group_damping)
    text, user, subreddit, record = weights.tolist()
    calibration = Calibration((text, user, subreddit, record), bias, 1.0, damping)
    return with_threshold(calibration, logits, labels, naming, false_positive_rate)


def with_threshold(
    calibration: Calibration,
    logits: Floats,
    labels: Booleans,
    naming: Booleans,
    false_positive_rate: float,
) -> tuple[Calibration, Floats]:
    """`calibration` with its threshold set on these rows, and their scores."""
    odds = logits @ np.array(calibration.weights) + calibration.bias
    odds *= np.where(naming & (odds > 0), calibration.group_damping, 1)
    scores = np.exp(-np.logaddexp(0, -odds))
    threshold = threshold_for(scores[~labels], false_positive_rate)
    return msgspec.structs.replace(calibration, threshold=threshold), scores


def _damping(naming: Floats, others: Floats, rate: float) -> float:
    """The factor at which sincere rows that name a group are flagged as seldom as the others."""
    if min(len(naming), len(others)) < _FEWEST_NAMING:
        return 1.0
    theirs, usual = np.quantile(naming, 1 - rate), np.quantile(others, 1 - rate)
    return float(usual / theirs) if 0 < usual < theirs else 1.0
