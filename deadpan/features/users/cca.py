"""Canonical correlation analysis, and the affine maps that a bundle stores."""

from typing import NamedTuple

import numpy as np

from deadpan.features.arrays import Floats


class Projection(NamedTuple):
    mean: Floats
    weights: Floats

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.mean) @ self.weights


class Canonical(NamedTuple):
    first: Projection
    second: Projection
    correlations: Floats

    def summed(self) -> Projection:
        """From both views side by side to `u = dᵀA1 + pᵀA2`, scaled to unit variance."""
        weights = np.vstack([self.first.weights, self.second.weights])
        return Projection(
            np.concatenate([self.first.mean, self.second.mean]),
            weights / np.sqrt(2 + 2 * self.correlations),
        )


def standardise(rows: Floats) -> Projection:
    """To zero mean and unit variance. A column that never varies goes to zero."""
    deviation = rows.std(axis=0)
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-6)
    return Projection(rows.mean(axis=0), np.diag(scale))


def fit_cca(first: Floats, second: Floats, *, ridge: float) -> Canonical:
    """Pair up the directions in which two views of the same rows agree, the best first."""
    scale1, scale2 = standardise(first), standardise(second)
    view1, view2 = scale1(first), scale2(second)
    whiten1, whiten2 = _inverse_root(view1, ridge), _inverse_root(view2, ridge)
    cross = view1.T @ view2 / len(view1)
    left, correlations, right = np.linalg.svd(whiten1 @ cross @ whiten2, full_matrices=False)
    return Canonical(
        Projection(scale1.mean, scale1.weights @ whiten1 @ left),
        Projection(scale2.mean, scale2.weights @ whiten2 @ right.T),
        correlations,
    )


def _inverse_root(view: Floats, ridge: float) -> Floats:
    """`(R + ridge·I)^-½`, leaving out directions with no variance."""
    values, directions = np.linalg.eigh(view.T @ view / len(view))
    live = values > 1e-9
    kept = directions[:, live]
    return np.asarray(kept / np.sqrt(values[live] + ridge) @ kept.T)
