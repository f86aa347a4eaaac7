"""The share of comments that are sarcastic or hostile, from probabilities and a random sample."""

import math
from collections.abc import Collection
from functools import reduce
from operator import add
from typing import NamedTuple, Self

from scipy.special import stdtrit

from deadpan.model.evaluation.intervals import ConfidenceInterval, Z, share_interval, wilson

FEWEST_SAMPLED = 30


class Sums(NamedTuple):
    """One of the model's probabilities, added up over the comments that have it."""

    comments: int = 0
    expected: float = 0
    """The sum of the probabilities."""
    variance: float = 0
    """The variance of the true count."""
    sampled: int = 0
    """How many of the comments were drawn at random, and have a label or a grade."""
    errors: float = 0
    """The sum, over those, of the truth less the probability."""
    squared_errors: float = 0

    @classmethod
    def of(cls, probability: float | None, truth: bool | None = None) -> Self:
        if probability is None:
            return cls()
        variance = probability * (1 - probability)
        if truth is None:
            return cls(1, probability, variance)
        error = truth - probability
        return cls(1, probability, variance, 1, error, error**2)

    def plus(self, other: "Sums") -> "Sums":
        return Sums._make(map(add, self, other))


class Rate(NamedTuple):
    interval: ConfidenceInterval
    corrected_with: int = 0
    """How many sampled comments corrected it."""
    corrected_share: float = 0
    """The share of the comments that they stand for."""


def estimate_rate(threads: Collection[Sums], strata: Collection[Sums]) -> Rate | None:
    """Add the sample's mean error to the mean probability, in each stratum with enough of it.

    That is prediction-powered inference. `threads` and `strata` divide the same comments.
    """
    threads = [thread for thread in threads if thread.comments]
    if not threads:
        return None
    whole = reduce(Sums.plus, threads)
    rate, variance = whole.expected / whole.comments, _variance_of_mean(whole, threads)
    covered = [stratum for stratum in strata if stratum.sampled >= FEWEST_SAMPLED]
    if not covered:
        return Rate(_skewed(rate, variance, whole.comments, len(threads)))

    share = sum(stratum.comments for stratum in covered) / whole.comments
    sampled = sum(stratum.sampled for stratum in covered)
    variance *= 1 - share
    for stratum in covered:
        weight = stratum.comments / whole.comments
        rate += weight * stratum.errors / stratum.sampled
        variance += weight**2 * _variance_of_error(stratum)
    samples = sampled if share == 1 else min(sampled, len(threads))
    return Rate(student(min(1.0, max(0.0, rate)), variance, samples), sampled, round(share, 4))


def student(value: float, variance: float, samples: int) -> ConfidenceInterval:
    """Give Student's t interval. With one sample, it holds every value."""
    margin = _quantile(samples) * math.sqrt(variance) if samples > 1 else 1.0
    return share_interval(value, value - margin, value + margin)


def _variance_of_mean(whole: Sums, threads: Collection[Sums]) -> float:
    """Add the variance between threads to that of the probabilities themselves."""
    count, rate = len(threads), whole.expected / whole.comments
    squares = sum((thread.expected - rate * thread.comments) ** 2 for thread in threads)
    return (squares * count / max(1, count - 1) + whole.variance) / whole.comments**2


def _variance_of_error(stratum: Sums) -> float:
    count, error = stratum.sampled, stratum.errors / stratum.sampled
    # As if two more had been wholly wrong. Sarcasm is rare, so a sample may miss all such cases.
    spread = (stratum.squared_errors - count * error**2 + 2) / (count - 1)
    return spread / count * (1 - count / stratum.comments)


def _skewed(rate: float, variance: float, comments: int, threads: int) -> ConfidenceInterval:
    """Korn and Graubard's interval is a binomial one, at the effective sample size."""
    if threads < 2:
        return share_interval(rate, 0, 1)
    independent = min(comments, rate * (1 - rate) / variance) if variance else comments
    independent *= (Z / _quantile(threads)) ** 2
    return wilson(rate * independent, independent)


def _quantile(samples: int) -> float:
    return float(stdtrit(samples - 1, 0.975))
