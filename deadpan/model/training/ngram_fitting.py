"""Fitting the linear n-gram term."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from deadpan.features.arrays import Floats, Integers
from deadpan.features.ngrams import ngram_keys, tf_idf
from deadpan.features.parts import Parts
from deadpan.features.token_codes import token_codes

_FEWEST_TEXTS = 2  # An n-gram that is in fewer texts is left out.
_PENALTY = 0.67  # On the squared weights, beside the sum of the texts' losses.


def fit_ngrams(
    texts: Sequence[str], targets: Floats, importance: Floats, earlier: Parts | None = None
) -> Parts:
    """Logistic regression. A target is a label or a teacher's chance, so it may lie between.

    Given an `earlier` fit, the penalty pulls the weights toward that one's and not toward zero.
    """
    codes = token_codes(texts)
    keys, counts = np.unique(ngram_keys(codes)[0], return_counts=True)
    common = counts >= min(_FEWEST_TEXTS, counts.max())
    keys = keys[common]
    rarities = (1 + np.log(len(texts) / counts[common])).astype(np.float16)
    start: Floats = np.zeros(len(keys) + 1)
    if earlier:
        keys, rarities, start = _extended(earlier, keys)
    rows, columns, values = tf_idf(codes, keys, rarities.astype(np.float32))
    features = csr_array((values, (rows, columns)), (len(texts), len(keys)))

    def loss_and_gradient(unknowns: Floats) -> tuple[float, Floats]:
        weights, bias = unknowns[:-1], unknowns[-1]
        logits = features @ weights + bias
        losses = np.logaddexp(0, logits) - targets * logits
        errors = importance * (expit(logits) - targets)
        moved = weights - start[:-1]
        loss = importance @ losses + _PENALTY * (moved @ moved) / 2
        return float(loss), np.append(errors @ features + _PENALTY * moved, errors.sum())

    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-6).x
    weights, bias = found[:-1].astype(np.float16), found[-1:].astype(np.float32)
    return Parts({"keys": keys, "rarities": rarities, "weights": weights, "bias": bias})


def _extended(earlier: Parts, new_keys: Integers) -> tuple[Integers, Floats, Floats]:
    """The keys, rarities and weights of both, then the bias. A new n-gram is as rare as any."""
    old = earlier.arrays
    keys = np.union1d(old["keys"], new_keys)
    places = keys.searchsorted(old["keys"])
    rarities = np.full(len(keys), old["rarities"].max(), np.float16)
    rarities[places] = old["rarities"]
    weights = np.zeros(len(keys))
    weights[places] = old["weights"]
    return keys, rarities, np.append(weights, old["bias"])
