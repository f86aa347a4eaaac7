"""Metrics from labels and scores. A metric that needs both classes is None if one is missing."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from deadpan.features.arrays import Booleans, Floats, Integers
from deadpan.model.evaluation.intervals import wilson

PREVALENCES = (0.02, 0.25)
CALIBRATION_BINS = 10
RESAMPLES = 200
_FEW_ROWS, _FEW_OF_A_LABEL = 30, 100
Figures = dict[str, float | None]


def headline_figures(
    labels: Booleans, scores: Floats, threshold: float, weights: Floats | None = None
) -> Figures:
    """Accuracy and F1 take 0.5 as the boundary; the flag figures take `threshold`.

    `weights` says how many comments each row stands for.
    """
    counts = np.ones(len(labels)) if weights is None else weights

    def share(hits: Booleans, among: Booleans) -> float | None:
        return _ratio(counts[hits & among].sum(), counts[among].sum())

    said, flagged = scores >= 0.5, scores >= threshold
    figures: Figures = {
        "accuracy": share(said == labels, np.ones_like(labels)),
        "f1": _ratio(2 * counts[said & labels].sum(), counts[said].sum() + counts[labels].sum()),
        "auc": None,
        "average_precision": None,
        "recall_at_1pct_fpr": None,
        "calibration_error": None,
        "flag_precision": share(labels, flagged),
        "flag_recall": (recall := share(flagged, labels)),
        "flag_false_positive_rate": (false_rate := share(flagged, ~labels)),
    }
    for prevalence in PREVALENCES:
        figures[_at(prevalence)] = (
            None
            if recall is None or false_rate is None
            else precision(recall, false_rate, prevalence)
        )
    if labels.any() and not labels.all():
        curve = Curve.of(labels, score_levels(scores), counts)
        predicted, observed, shares = reliability(labels, scores, balanced(labels, counts))
        figures["auc"], figures["average_precision"] = curve.auc, curve.average_precision
        figures["recall_at_1pct_fpr"] = curve.recall_at(0.01)
        figures["calibration_error"] = float(shares @ abs(predicted - observed))
    return {name: None if value is None else round(value, 4) for name, value in figures.items()}


def score_levels(scores: Floats) -> Integers:
    """Give each row its dense rank by score. The highest score has rank 0."""
    return np.unique(-scores, return_inverse=True)[1]


class Curve(NamedTuple):
    """The counts of true and of false positives, which rise from 0 as the threshold falls."""

    right: Floats
    wrong: Floats

    @classmethod
    def of(cls, labels: Booleans, levels: Integers, counts: Floats) -> Self:
        """Each row counts `counts` times."""
        return cls(
            *(np.append(0, np.bincount(levels, counts * x).cumsum()) for x in (labels, ~labels))
        )

    @property
    def rates(self) -> tuple[Floats, Floats]:
        """Return the false positive rates and the recalls."""
        return self.wrong / self.wrong[-1], self.right / self.right[-1]

    @property
    def auc(self) -> float:
        false_rates, recalls = self.rates
        return float(np.trapezoid(recalls, false_rates))

    @property
    def average_precision(self) -> float:
        precisions = self.right / np.maximum(self.right + self.wrong, 1e-300)
        return float(np.diff(self.right) @ precisions[1:] / self.right[-1])

    def recall_at(self, false_positive_rate: float) -> float:
        false_rates, recalls = self.rates
        return float(recalls[false_rates.searchsorted(false_positive_rate, side="right") - 1])


def precision(recall: float, false_rate: float, prevalence: float) -> float | None:
    """Return the share of flags that are right, where `prevalence` of comments are sarcastic."""
    return _ratio(recall * prevalence, recall * prevalence + false_rate * (1 - prevalence))


def balanced(labels: Booleans, counts: Floats) -> Floats:
    """Reweight the rows so that the classes are equal, as scores are calibrated for that."""
    weights: Floats = counts / np.where(labels, counts[labels].sum(), counts[~labels].sum())
    return weights


def reliability(labels: Booleans, scores: Floats, counts: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the mean score, the share of positives and the share of rows in each used bin."""
    weights = counts / counts.sum()
    bins = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    shares, scored, sarcastic = (np.bincount(bins, weights * x) for x in (1, scores, labels))
    used = shares > 0
    return scored[used] / shares[used], sarcastic[used] / shares[used], shares[used].astype(float)


def resamples(labels: Booleans, weights: Floats, count: int) -> Iterator[Floats]:
    """Yield the rows' weights in `count` bootstrap resamples, stratified by label."""
    chance = np.random.default_rng(0)
    classes = np.flatnonzero(labels), np.flatnonzero(~labels)
    for _ in range(count):
        drawn = np.concatenate([chance.choice(rows, len(rows)) for rows in classes])
        yield np.bincount(drawn, minlength=len(labels)) * weights


def bootstrap(
    labels: Booleans, scores: Floats, threshold: float, weights: Floats
) -> dict[str, tuple[float, float] | None]:
    """Give 95% bootstrap intervals of the headline figures. The seed is fixed.

    Drawing from a few rows shows too little of their spread, and from one row none. So an interval
    that rests on few is widened to a binomial one. The calibration error has none, since chance
    only ever adds to it.
    """
    draws = resamples(labels, weights, RESAMPLES)
    samples = [headline_figures(labels, scores, threshold, counts) for counts in draws]
    binomial = _binomial_intervals(labels, scores, threshold, weights)
    intervals: dict[str, tuple[float, float] | None] = dict.fromkeys(samples[0])
    for name in intervals.keys() - {"calibration_error"}:
        if values := [value for sample in samples if (value := sample[name]) is not None]:
            ends = [*np.percentile(values, [2.5, 97.5]).tolist(), *binomial.get(name, ())]
            intervals[name] = round(min(ends), 4), round(max(ends), 4)
    return intervals


def _binomial_intervals(
    labels: Booleans, scores: Floats, threshold: float, weights: Floats
) -> dict[str, list[float]]:
    """Give binomial intervals for the figures where the bootstrap's would be too narrow.

    Those rest on few rows, or depend on the share of sarcastic rows, which resampling holds fixed.
    """

    def ends(hits: Booleans, among: Booleans, few: float = np.inf) -> list[float]:
        if not among.any() or min((hits & among).sum(), (~hits & among).sum()) >= few:
            return []
        count = effective_count(weights[among])
        share = float(np.average(hits[among], weights=weights[among]))
        return [*wilson(share * count, count)[1:]]

    said, flagged = scores >= 0.5, scores >= threshold
    found = {
        "accuracy": ends(said == labels, np.ones_like(labels)),
        "f1": [2 * jaccard / (1 + jaccard) for jaccard in ends(said & labels, said | labels)],
        "flag_precision": ends(labels, flagged),
        "flag_recall": ends(flagged, labels, _FEW_ROWS),
        "flag_false_positive_rate": ends(flagged, ~labels, _FEW_ROWS),
    }
    if labels.all() or not labels.any():
        return found
    if min((flagged & labels).sum(), (flagged & ~labels).sum()) < _FEW_ROWS:
        recalls, false_rates = ends(flagged, labels), ends(flagged, ~labels)
        for prevalence in PREVALENCES:
            corners = zip(recalls, reversed(false_rates), strict=True)
            found[_at(prevalence)] = [precision(*rates, prevalence) or 0 for rates in corners]
    if min(labels.sum(), (~labels).sum()) < _FEW_OF_A_LABEL:
        count = min(effective_count(weights[labels]), effective_count(weights[~labels]))
        figures = headline_figures(labels, scores, threshold, weights)
        for name in ("auc", "average_precision", "recall_at_1pct_fpr"):
            found[name] = [*wilson((figures[name] or 0) * count, count)[1:]]
    return found


def effective_count(weights: Floats) -> float:
    """Return Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights @ weights))


def _at(prevalence: float) -> str:
    return f"flag_precision_at_{prevalence * 100:.0f}pct"


def _ratio(part: float | np.integer, whole: float | np.integer) -> float | None:
    return float(part / whole) if whole else None
