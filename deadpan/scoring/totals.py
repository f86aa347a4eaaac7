"""Counts of verdicts by subreddit and period, and the intervals around their rates."""

import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple, Self

import msgspec

from deadpan.messages.names import shown_name

SECONDS_A_DAY = 86_400
_Z = 1.959964  # For 95%.


class Period(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    SUBREDDIT = "subreddit"
    """No period: all of a subreddit's comments count together."""

    def holding(self, day_number: int | None) -> str | None:
        """The name of the period that holds this day since 1970. A week is named for its Monday."""
        if day_number is None or self == Period.SUBREDDIT:
            return None
        day = date(1970, 1, 1) + timedelta(days=day_number)
        if self == Period.WEEK:
            day -= timedelta(days=day.weekday())
        return f"{day:%Y-%m}" if self == Period.MONTH else day.isoformat()


class Totals(NamedTuple):
    comments: int = 0
    markers: int = 0
    flags: int = 0
    scores: float = 0
    """Their sum."""
    squares: float = 0
    """The sum of the scores' squares."""

    @classmethod
    def of(cls, score: float, marker: bool, flagged: bool) -> Self:
        return cls(1, marker, flagged, score, score**2)

    def plus(self, other: "Totals") -> "Totals":
        return Totals._make(ours + theirs for ours, theirs in zip(self, other, strict=True))


Counted = tuple[str | None, int | None, Totals]
"""A subreddit's key, a day since 1970, and some of its comments on that day."""


class Group(msgspec.Struct, frozen=True):
    """One row of a summary. Each `low` and `high` bound a 95% interval."""

    subreddit: str | None
    period: str | None
    comments: int
    markers: int
    marker_rate: float
    marker_rate_low: float
    marker_rate_high: float
    flags: int
    flag_rate: float
    flag_rate_low: float
    flag_rate_high: float
    mean_score: float
    mean_score_low: float
    mean_score_high: float

    def interval(self, figure: str) -> tuple[float, float, float]:
        """`marker_rate`, `flag_rate` or `mean_score`, with its low and its high."""
        value, low, high = (getattr(self, f"{figure}{end}") for end in ("", "_low", "_high"))
        return value, low, high


class Summary:
    """Its memory grows with the number of groups, and not of comments."""

    def __init__(self, counted: Iterable[Counted], period: Period) -> None:
        self.period = period
        self._totals: dict[tuple[str | None, str | None], Totals] = defaultdict(Totals)
        for subreddit, day, totals in counted:
            key = subreddit, period.holding(day)
            self._totals[key] = self._totals[key].plus(totals)

    def groups(self, *, by_subreddit: bool = True, by_period: bool = True) -> list[Group]:
        """By name and then by time, with the comments that have no name or no date last."""
        merged: dict[tuple[str | None, str | None], Totals] = defaultdict(Totals)
        for (subreddit, period), totals in self._totals.items():
            key = subreddit if by_subreddit else None, period if by_period else None
            merged[key] = merged[key].plus(totals)
        keys = sorted(merged, key=lambda key: [(part is None, part or "") for part in key])
        return [_group(*key, merged[key]) for key in keys]


def _group(subreddit: str | None, period: str | None, totals: Totals) -> Group:
    comments, markers, flags, *_ = totals
    marking, flagging = wilson(markers, comments), wilson(flags, comments)
    name = subreddit and shown_name(subreddit)
    return Group(name, period, comments, markers, *marking, flags, *flagging, *_mean(totals))


def wilson(hits: int, count: int) -> tuple[float, float, float]:
    """A share and its Wilson interval, which holds up when there are few hits or none."""
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return _rounded(hits / count, centre - margin, centre + margin)


def _mean(totals: Totals) -> tuple[float, float, float]:
    """The mean score and its Student's interval. One score says nothing of the spread."""
    from scipy.special import stdtrit

    count, mean = totals.comments, totals.scores / totals.comments
    margin = 1.0
    if count > 1:
        variance = max(0.0, totals.squares - count * mean**2) / (count - 1)
        margin = float(stdtrit(count - 1, 0.975)) * math.sqrt(variance / count)
    return _rounded(mean, mean - margin, mean + margin)


def _rounded(value: float, low: float, high: float) -> tuple[float, float, float]:
    return round(value, 6), round(max(0.0, low), 6), round(min(1.0, high), 6)
