"""95% intervals that hold for small counts too."""

import math
from typing import NamedTuple

Z = 1.959964
_FEW_HITS, _FEW_IN_ALL = 3, 20


class ConfidenceInterval(NamedTuple):
    value: float
    low: float
    high: float


def share_interval(value: float, low: float, high: float) -> ConfidenceInterval:
    """Round an interval, and keep its ends from 0 to 1."""
    return ConfidenceInterval(round(value, 6), round(max(0.0, low), 6), round(min(1.0, high), 6))


def wilson(hits: float, count: float) -> ConfidenceInterval:
    """Return a share with its Wilson interval. The counts need not be whole.

    For very few, Wilson's is too narrow, and Clopper and Pearson's exact one replaces it.
    """
    misses = max(0.0, count - hits)
    return share_interval(hits / count, _lower_end(hits, misses), 1 - _lower_end(misses, hits))


def _lower_end(hits: float, misses: float) -> float:
    count = hits + misses
    margin = Z * math.sqrt(hits * misses / count + Z**2 / 4)
    end = (hits + Z**2 / 2 - margin) / (count + Z**2)
    if hits > 0 and (hits <= _FEW_HITS or count < _FEW_IN_ALL):
        from scipy.special import betaincinv

        return float(betaincinv(hits, misses + 1, 0.025))
    return end


def difference(before: ConfidenceInterval, after: ConfidenceInterval) -> ConfidenceInterval:
    """Subtract two independent estimates, with an interval by Newcombe's method."""
    change = after.value - before.value
    down = math.hypot(after.value - after.low, before.high - before.value)
    up = math.hypot(after.high - after.value, before.value - before.low)
    return ConfidenceInterval(round(change, 6), round(change - down, 6), round(change + up, 6))
