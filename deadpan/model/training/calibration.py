"""Turning a classifier's logits into scores that mean something, on validation rows."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from deadpan.features.arrays import Booleans, Floats
from deadpan.model.bundle import Calibration
from deadpan.model.threshold import threshold_for


def calibrate(logits: Floats, labels: Booleans, false_positive_rate: float) -> Calibration:
    """Weigh `[rows, signals]` logits as if the classes were balanced, and set the threshold.

    A context signal that validation finds useless, or backwards, is switched off.
    """
    used = np.ones(logits.shape[1], bool)
    while True:
        fit = LogisticRegression(class_weight="balanced").fit(logits * used, labels)
        backwards = np.flatnonzero(fit.coef_[0][1:] < 0) + 1
        if not backwards.size:
            break
        used[backwards] = False
    scores = fit.predict_proba(logits * used)[:, 1]
    text, user, subreddit, record = fit.coef_[0].tolist()
    threshold = threshold_for(scores[~labels], false_positive_rate)
    return Calibration((text, user, subreddit, record), float(fit.intercept_[0]), threshold)
