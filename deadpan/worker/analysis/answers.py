"""What reviewers' answers can show about the flags, given how those flags were reached.

Answers under "Newest first" with no filter stand for the unanswered flags too. Those that another
order or a filter picked don't, and count only where nearly every flag has an answer.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import msgspec
import numpy as np

from deadpan.features.arrays import Booleans
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.messages.verdict import SCORE_STEPS, score_step
from deadpan.model.evaluation.intervals import wilson
from deadpan.worker.analysis.precision import Estimate

FEWEST_ANSWERS = 20
_NEARLY_ALL = 0.9


class Answered(NamedTuple):
    score: float
    threshold: float
    flagged: bool
    sarcastic: bool
    grade: int | None = None
    representative: bool | None = None
    """None where we don't know how it was reached, as for an answer that a program gave."""


class FlagCount(NamedTuple):
    """The flags in one step of score, that one threshold raised."""

    step: int
    threshold: float
    flags: int
    unanswered: int = 0
    first_written: int = 0
    last_written: int = 0


class Share(msgspec.Struct):
    """How many of the answers that count were "sarcastic". With none, the share is null."""

    sarcastic: int
    answers: int
    share: float | None = None
    low: float | None = None
    high: float | None = None
    picked: int = 0
    """How many more answers don't count, because an order or a filter picked their comments."""

    @classmethod
    def of(cls, answers: Sequence[Answered]) -> Self:
        counted = [answer.sarcastic for answer in answers if answer.representative is not False]
        return cls.counted(sum(counted), len(counted), len(answers) - len(counted))

    @classmethod
    def counted(cls, sarcastic: int, answers: int, picked: int = 0) -> Self:
        share, low, high = wilson(sarcastic, answers) if answers else (None, None, None)
        return cls(sarcastic, answers, share, low, high, picked)


class Point(msgspec.Struct):
    """The flags by score that would remain at one threshold."""

    threshold: float
    right: Share
    flags_a_day: float


class AnsweredFlags:
    """One model's flags by score in one subreddit, and the answers on them."""

    def __init__(self, answers: Sequence[Answered], counts: Sequence[FlagCount]) -> None:
        self._scores = np.array([answer.score for answer in answers], float)
        self._steps = np.array([score_step(answer.score) for answer in answers], int)
        self._thresholds = np.array([answer.threshold for answer in answers], float)
        self._right = np.array([answer.sarcastic for answer in answers], bool)
        self._picked = np.array([answer.representative is False for answer in answers], bool)
        self._unknown = np.array([answer.representative is None for answer in answers], bool)
        self._counts = sorted(counts)
        first = min((count.first_written for count in counts), default=0)
        last = max((count.last_written for count in counts), default=0)
        self._days = max(1.0, (last - first) / SECONDS_A_DAY)

    def thresholds_from(self, floor: float) -> list[float]:
        """Return `floor`, and each higher threshold at which the answers that count change."""
        steps = np.unique(self._steps[self._scores >= floor])[1:] / SCORE_STEPS
        found = {floor, *self._thresholds.tolist(), *steps.tolist()}
        return sorted(threshold for threshold in found if threshold >= floor)

    def unanswered_from(self, threshold: float) -> int:
        return sum(count.unanswered for count in self._counts_from(threshold))

    def measure(self, threshold: float) -> tuple[Point, Estimate | None]:
        """A flag that a higher threshold raised is left out: it says nothing of lower scores."""
        remaining = self._counts_from(threshold)
        a_day = round(sum(count.flags for count in remaining) / self._days, 2)
        counts = [count for count in remaining if count.threshold <= threshold]
        answered = (self._thresholds <= threshold) & (threshold <= self._scores)
        share, estimate = self._estimate(answered, counts)
        return Point(threshold, share, a_day), estimate

    def _counts_from(self, threshold: float) -> list[FlagCount]:
        lowest = score_step(threshold)
        return [count for count in self._counts if count.step >= lowest]

    def _estimate(
        self, answered: Booleans, counts: Sequence[FlagCount]
    ) -> tuple[Share, Estimate | None]:
        answers, flags = int(answered.sum()), sum(count.flags for count in counts)
        if (self._picked | self._unknown)[answered].any() and answers >= _NEARLY_ALL * flags:
            return _census(int(self._right[answered].sum()), answers, max(answers, flags))

        sample = answered & ~self._picked
        right, size = int(self._right[sample].sum()), int(sample.sum())
        share = Share.counted(right, size, answers - size)
        if not self._unknown[sample].any():
            return share, Estimate(right / size, size) if size else None

        # Whoever gave these may have favoured high scores, so each quarter is weighed apart.
        steps, sizes = np.array([(count.step, count.flags) for count in counts]).T
        estimate = Estimate.of(self._steps[sample], self._right[sample], steps, sizes)
        if estimate:
            hits = min(1.0, estimate.precision) * estimate.answers
            share.share, share.low, share.high = wilson(hits, estimate.answers)
        elif size >= FEWEST_ANSWERS:
            share = Share(0, 0, picked=answers)
        return share, estimate


def _census(right: int, answers: int, flags: int) -> tuple[Share, Estimate]:
    """The interval allows for the few unanswered flags being all wrong, or all right."""
    share = Share.counted(right, answers)
    share.low, share.high = wilson(right, flags).low, wilson(right + flags - answers, flags).high
    return share, Estimate(right / flags, flags)
