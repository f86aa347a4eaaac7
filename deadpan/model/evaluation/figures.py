"""Figures from labels and scores. One that needs both classes is None without them."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import roc_curve

from deadpan.features.arrays import Booleans, Floats

PREVALENCES = (0.02, 0.25)
CALIBRATION_BINS = 10
RESAMPLES = 200
Figures = dict[str, float | None]


def headline_figures(labels: Booleans, scores: Floats, threshold: float) -> Figures:
    """Accuracy and F1 take 0.5 as the boundary; the flag figures take `threshold`."""
    said = scores >= 0.5
    figures: Figures = {
        "accuracy": _share(said == labels),
        "f1": _ratio(2 * np.sum(said & labels), said.sum() + labels.sum()),
        "auc": None,
        "recall_at_1pct_fpr": None,
        "calibration_error": None,
        "flag_recall": (recall := _share(scores[labels] >= threshold)),
        "flag_false_positive_rate": (false_rate := _share(scores[~labels] >= threshold)),
    }
    for prevalence in PREVALENCES:
        figures[f"flag_precision_at_{prevalence * 100:.0f}pct"] = (
            None
            if recall is None or false_rate is None
            else precision(recall, false_rate, prevalence)
        )
    if labels.any() and not labels.all():
        false_rates, recalls, _ = roc_curve(labels, scores, drop_intermediate=False)
        predicted, observed, shares = reliability(labels, scores)
        figures["auc"] = float(np.trapezoid(recalls, false_rates))
        figures["recall_at_1pct_fpr"] = float(recalls[false_rates <= 0.01].max())
        figures["calibration_error"] = float(shares @ abs(predicted - observed))
    return {name: None if value is None else round(value, 4) for name, value in figures.items()}


def precision(recall: float, false_rate: float, prevalence: float) -> float | None:
    """The share of flags that are right, where `prevalence` of comments are sarcastic."""
    return _ratio(recall * prevalence, recall * prevalence + false_rate * (1 - prevalence))


def reliability(labels: Booleans, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """For each bin of scores that has rows: mean score, share sarcastic, and share of the rows.

    The two classes are given equal weight, since that is what scores are calibrated for.
    """
    weights = np.where(labels, 0.5 / labels.sum(), 0.5 / (~labels).sum())
    bins = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    shares, scored, sarcastic = (np.bincount(bins, weights * x) for x in (1, scores, labels))
    used = shares > 0
    return scored[used] / shares[used], sarcastic[used] / shares[used], shares[used].astype(float)


def bootstrap(
    labels: Booleans,
    scores: Floats,
    measure: Callable[[Booleans, Floats], Figures],
) -> dict[str, tuple[float, float] | None]:
    """95% percentile intervals over rows drawn with replacement, the same on every run."""
    chance = np.random.default_rng(0)
    draws = (chance.integers(len(labels), size=len(labels)) for _ in range(RESAMPLES))
    samples = [measure(labels[rows], scores[rows]) for rows in draws]
    intervals: dict[str, tuple[float, float] | None] = {}
    for name in samples[0]:
        values = [value for sample in samples if (value := sample[name]) is not None]
        intervals[name] = None
        if values:
            low, high = np.percentile(values, [2.5, 97.5]).round(4).tolist()
            intervals[name] = (low, high)
    return intervals


def _share(hits: Booleans) -> float | None:
    return _ratio(hits.sum(), len(hits))


def _ratio(part: float | np.integer, whole: float | np.integer) -> float | None:
    return float(part / whole) if whole else None
