"""The score from which a wanted share of comments is flagged."""

import numpy as np

from deadpan.features.arrays import Floats

_FEWEST_FALSE_FLAGS = 10


def rows_needed(false_positive_rate: float) -> int:
    """How many sincere rows it takes to set a threshold for this rate with some confidence."""
    return round(_FEWEST_FALSE_FLAGS / false_positive_rate)


def threshold_for(scores: Floats, rate: float) -> float:
    """The lowest threshold, to four places, that at most `rate` of `scores` reach."""
    first_left_out = np.sort(scores)[::-1][min(int(rate * len(scores)), len(scores) - 1)]
    return min(1.0, (int(first_left_out * 10_000) + 1) / 10_000)
