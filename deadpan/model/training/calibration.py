"""Turning a classifier's logits into scores that mean something, on validation rows."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from deadpan.features.arrays import Booleans, Floats
from deadpan.model.bundle import Calibration
from deadpan.model.threshold import threshold_for

_FEWEST_NAMING = 100


def calibrate(
    logits: Floats, labels: Booleans, naming: Booleans, false_positive_rate: float
) -> tuple[Calibration, Floats]:
    """Weigh `[rows, signals]` logits as if the classes were balanced. Also gives the scores.

    A context signal that validation finds useless, or backwards, is switched off. `naming` marks
    the rows that name a group of people.
    """
    used = np.ones(logits.shape[1], bool)
    while True:
        fit = LogisticRegression(class_weight="balanced").fit(logits * used, labels)
        backwards = np.flatnonzero(fit.coef_[0][1:] < 0) + 1
        if not backwards.size:
            break
        used[backwards] = False
    odds = fit.decision_function(logits * used)
    damping = _damping(odds[~labels & naming], odds[~labels & ~naming], false_positive_rate)
    scores = np.exp(-np.logaddexp(0, -odds * np.where(naming & (odds > 0), damping, 1)))
    text, user, subreddit, record = fit.coef_[0].tolist()
    threshold = threshold_for(scores[~labels], false_positive_rate)
    weights = text, user, subreddit, record
    return Calibration(weights, float(fit.intercept_[0]), threshold, damping), scores


def _damping(naming: Floats, others: Floats, rate: float) -> float:
    """The factor at which sincere rows that name a group are flagged as seldom as the others."""
    if min(len(naming), len(others)) < _FEWEST_NAMING:
        return 1.0
    theirs, usual = np.quantile(naming, 1 - rate), np.quantile(others, 1 - rate)
    return float(usual / theirs) if 0 < usual < theirs else 1.0
