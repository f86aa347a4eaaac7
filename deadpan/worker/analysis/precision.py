"""Whether reviewers' answers show that a threshold gives the precision that is wanted.

Two things would flatter a plain share of right answers. Reviewers may favour the highest scores,
and among many thresholds some look good by chance.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from deadpan.features.arrays import Booleans, Integers

_STRATA = 4
_ODDS_NEEDED = 10  # So that at most one promise in ten fails.
_MOST_ANSWERS = 400  # Nobody should be asked for more.


class Estimate(NamedTuple):
    precision: float
    answers: float
    """How many answers, drawn at random, would be as good as those that were given."""

    @classmethod
    def of(
        cls, answered: Integers, right: Booleans, steps: Integers, flags: Integers
    ) -> Self | None:
        """Count each quarter of the flags, by score, at its true size. None if one has no answer.

        `answered` holds each answer's step of score, and `flags` counts all flags in each of the
        rising `steps`.
        """
        if not len(steps):
            return None
        strata = _STRATA * (flags.cumsum() - flags) // flags.sum()
        quarters = strata[steps.searchsorted(answered).clip(max=len(steps) - 1)]
        shares = np.bincount(strata, flags, _STRATA) / flags.sum()
        answers = np.bincount(quarters, minlength=_STRATA)
        if shares[answers == 0].any():
            return None
        weights = shares[quarters] / answers[quarters]
        return cls(float(weights @ right), float(1 / (weights @ weights)))

    def shows(self, wanted: float) -> bool:
        """Say whether the answers are ten times likelier at a precision above `wanted` than at it.

        That ratio is a martingale as the threshold falls, so by Ville's inequality the chance that
        it misleads at any threshold at all is at most one in ten.
        """
        from scipy.special import betaincc, betaln

        if self.precision <= wanted:
            return False
        right = self.answers * min(1.0, self.precision)
        wrong = self.answers - right
        share_above = betaincc(right + 1, wrong + 1, wanted) / (1 - wanted)
        above = betaln(right + 1, wrong + 1) + math.log(share_above)
        at = right * math.log(wanted) + wrong * math.log(1 - wanted)
        return bool(above - at >= math.log(_ODDS_NEEDED))

    def answers_lacking(self, wanted: float, fewest: int) -> int | None:
        """Estimate how many more answers like these would show it. None means too many."""
        needed = max(self.answers, fewest)
        while needed <= _MOST_ANSWERS and self.precision > wanted:
            if self._replace(answers=needed).shows(wanted):
                return max(1, math.ceil(needed - self.answers))
            needed *= 1.2
        return None
