"""Turning a classifier's logits into scores and probabilities, on held-out rows."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from deadpan.features.arrays import Booleans, Floats, Integers
from deadpan.model.bundle import Calibration

_FEWEST_NAMING = 100
_FOLDS = 5
_PENALTIES = 1e5, 3e4, 1e4, 3e3, 1e3, 300, 100


def fit_scores(
    logits: Floats, labels: Booleans, weights: Floats, earlier: Calibration | None
) -> Calibration:
    """Weigh `[rows, signals]` logits as if the classes were balanced. It sets no threshold.

    A context signal that these rows lack, or find backwards, keeps its `earlier` weight, or else
    gets none.
    """
    totals = np.where(labels, weights[labels].sum(), weights[~labels].sum())
    balanced = weights / totals * len(labels) / 2
    used = np.append(True, logits[:, 1:].any(axis=0))
    while True:
        fit = LogisticRegression().fit(logits * used, labels, balanced)
        backwards = np.flatnonzero(fit.coef_[0][1:] < 0) + 1
        if not backwards.size:
            break
        used[backwards] = False
    found = np.where(used, fit.coef_[0], earlier.weights if earlier else 0.0)
    text, user, subreddit, record = found.tolist()
    return Calibration((text, user, subreddit, record), float(fit.intercept_[0]), threshold=1.0)


def fit_damping(odds: Floats, naming: Booleans, weights: Floats, rate: float) -> float:
    """The factor at which sincere rows that name a group are flagged as seldom as the others.

    `odds` are the log-odds of sincere rows. It is 1 if they are too few to tell.
    """
    if min(naming.sum(), (~naming).sum()) < _FEWEST_NAMING:
        return 1.0
    theirs, usual = (
        np.quantile(odds[rows], 1 - rate, weights=weights[rows], method="inverted_cdf")
        for rows in (naming, ~naming)
    )
    return float(usual / theirs) if 0 < usual < theirs else 1.0


def fit_probability(odds: Floats, labels: Booleans, weights: Floats) -> tuple[float, float]:
    """Platt scaling: the slope and offset from a score's log-odds to those at the natural rate."""
    fit = LogisticRegression().fit(odds[:, None], labels, weights)
    return float(fit.coef_[0, 0]), float(fit.intercept_[0])


def fit_vector_weights(
    odds: Floats, vectors: Floats, labels: Booleans, weights: Floats, threads: Integers
) -> Floats:
    """What each column of `vectors` should add to a score's log-odds, beside `odds`.

    It is a ridge regression, whose penalty is chosen by cross-validation over `threads`. The result
    is all zeros unless the vectors predict other threads' labels better than `odds` alone does.
    """
    slope, offset = fit_probability(odds, labels, weights)
    without = slope * odds + offset
    weights = weights / weights.mean()
    vectors = vectors - np.average(vectors, axis=0, weights=weights)

    def loss(logits: Floats, rows: Booleans) -> float:
        return float(weights[rows] @ (np.logaddexp(0, logits) - labels[rows] * logits))

    def fit(rows: Booleans, penalty: float) -> Floats:
        own = vectors[rows]

        def loss_and_gradient(found: Floats) -> tuple[float, Floats]:
            logits = without[rows] + own @ found
            errors = weights[rows] * (expit(logits) - labels[rows])
            return loss(logits, rows) + penalty * float(
                found @ found
            ) / 2, errors @ own + penalty * found

        start = np.zeros(vectors.shape[1])
        return np.asarray(minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x)

    def held_out_loss(penalty: float) -> float:
        folds = [threads % _FOLDS == fold for fold in range(_FOLDS)]
        return sum(loss(without[f] + vectors[f] @ fit(~f, penalty), f) for f in folds)

    everything = np.ones(len(labels), bool)
    if vectors.any() and slope > 0:
        least, penalty = min((held_out_loss(penalty), penalty) for penalty in _PENALTIES)
        if least < loss(without, everything):
            return fit(everything, penalty) / slope
    return np.zeros(vectors.shape[1])
