"""L2-regularised logistic regression, and Platt scaling."""

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array
from scipy.special import expit

from deadpan.features.arrays import Booleans, Floats

PlattScaling = tuple[float, float]
"""A slope and an offset."""


def fit_logistic(
    features: Floats | csr_array,
    targets: Floats | Booleans,
    weights: Floats,
    penalties: Floats,
    start: Floats | float = 0.0,
    not_negative: Booleans | None = None,
) -> Floats:
    """Each column's coefficient, as an addition to the logits `start`. A target may be a chance."""

    def loss_and_gradient(found: Floats) -> tuple[float, Floats]:
        logits = start + features @ found
        loss = weights @ (np.logaddexp(0, logits) - targets * logits) + penalties @ found**2 / 2
        return float(loss), (weights * (expit(logits) - targets)) @ features + penalties * found

    bounds = None if not_negative is None else Bounds(np.where(not_negative, 0, -np.inf))
    zeros = np.zeros(len(penalties))
    found = minimize(loss_and_gradient, zeros, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8)
    return np.asarray(found.x)


def fit_platt(
    odds: Floats, targets: Floats | Booleans, weights: Floats, prior: PlattScaling = (1.0, 0.0)
) -> PlattScaling:
    """The line from `odds` to the log-odds of `targets`. With few rows it stays near `prior`."""
    features = np.column_stack([odds, np.ones(len(odds))])
    penalties, weights = np.array([1.0, 0.01]), weights / weights.mean()
    slope, offset = prior + fit_logistic(features, targets, weights, penalties, features @ prior)
    return float(slope), float(offset)
