"""The score from which a wanted share of comments is flagged."""

import numpy as np

from deadpan.features.arrays import Floats


def threshold_for(scores: Floats, rate: float) -> float:
    """The lowest threshold, to four places, that at most `rate` of `scores` reach."""
    first_left_out = np.sort(scores)[::-1][min(int(rate * len(scores)), len(scores) - 1)]
    return min(1.0, (int(first_left_out * 10_000) + 1) / 10_000)
