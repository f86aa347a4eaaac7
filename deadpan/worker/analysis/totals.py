"""Counts of verdicts by subreddit and period, and the intervals around their rates."""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import date, timedelta
from enum import StrEnum
from functools import reduce
from itertools import pairwise
from typing import NamedTuple, Self

import msgspec

from deadpan.messages.names import shown_name

FEWEST_SAMPLED = 30
_CLUSTERS = 128  # Threads are dealt into so many, which bounds memory and keeps each one whole.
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
    estimated: int = 0
    """How many of the comments have a probability."""
    sarcastic: float = 0
    """How many of those are expected to be sarcastic. A marked one is so for certain."""
    variance: float = 0
    """The variance of that count."""
    sampled: int = 0
    """How many of those with a probability were drawn at random, and have a label or a grade."""
    errors: float = 0
    """The sum, over those, of the truth less the probability."""
    squared_errors: float = 0

    @classmethod
    def of(
        cls,
        score: float,
        probability: float | None,
        marker: bool,
        flagged: bool,
        truth: bool | None = None,
    ) -> Self:
        if probability is None:
            return cls(1, marker, flagged, score, score**2)
        chance = 1.0 if marker else probability
        sample = (0, 0, 0) if truth is None else (1, truth - chance, (truth - chance) ** 2)
        return cls(1, marker, flagged, score, score**2, 1, chance, chance * (1 - chance), *sample)

    def plus(self, other: "Totals") -> "Totals":
        return Totals._make(ours + theirs for ours, theirs in zip(self, other, strict=True))


class Scoring(NamedTuple):
    """How comments were scored, as far as that is known."""

    model: str | None = None
    threshold: float | None = None


class Counted(NamedTuple):
    """Some of one thread's comments on one day."""

    subreddit_key: str | None
    day: int | None
    """Counted from 1970."""
    thread: str
    totals: Totals
    scoring: Scoring = Scoring()


_Place = tuple[str | None, str | None]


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
    sarcasm_rate: float | None = None
    """Estimated from the probabilities. It is None if no comment has one."""
    sarcasm_rate_low: float | None = None
    sarcasm_rate_high: float | None = None
    corrected_with: int = 0
    """The size of the random sample that corrected that estimate, or 0 if there was too little."""

    def interval(self, figure: str) -> tuple[float, float, float] | None:
        """A rate or `mean_score`, with its low and its high."""
        value, low, high = (getattr(self, f"{figure}{end}") for end in ("", "_low", "_high"))
        return None if value is None else (value, low, high)


class Summary:
    """Its memory grows with the number of groups, and not of comments."""

    def __init__(self, counted: Iterable[Counted], period: Period) -> None:
        self.period = period
        self._totals: dict[tuple[_Place, int], Totals] = defaultdict(Totals)
        scorings: dict[_Place, set[Scoring]] = defaultdict(set)
        for subreddit, day, thread, totals, scoring in counted:
            place = subreddit, period.holding(day)
            scorings[place].add(scoring)
            key = place, zlib.crc32(thread.encode()) % _CLUSTERS
            self._totals[key] = self._totals[key].plus(totals)
        self.scorings = {(s and shown_name(s), when): own for (s, when), own in scorings.items()}
        """The models and thresholds used, by a `Group`'s subreddit and period."""
        self.sampled = sum(totals.sampled for totals in self._totals.values())

    def changes(self, part: Callable[[Scoring], object], names: Collection[str | None]) -> set[str]:
        """The periods in which this part of the scoring changed, for these subreddits together."""
        used: dict[str, set[object]] = defaultdict(set)
        for (subreddit, period), scorings in self.scorings.items():
            if period and subreddit in names:
                used[period].update(map(part, scorings))
        return {now for before, now in pairwise(sorted(used)) if used[before] != used[now]}

    def groups(self, *, by_subreddit: bool = True, by_period: bool = True) -> list[Group]:
        """By name and then by time, with the comments that have no name or no date last."""
        merged: dict[_Place, dict[int, Totals]] = defaultdict(lambda: defaultdict(Totals))
        for ((subreddit, period), cluster), totals in self._totals.items():
            clusters = merged[subreddit if by_subreddit else None, period if by_period else None]
            clusters[cluster] = clusters[cluster].plus(totals)
        keys = sorted(merged, key=lambda key: [(part is None, part or "") for part in key])
        return [_group(*key, merged[key].values()) for key in keys]


def _group(subreddit: str | None, period: str | None, clusters: Collection[Totals]) -> Group:
    totals = reduce(Totals.plus, clusters)
    comments, markers, flags, *_ = totals
    marking, flagging = wilson(markers, comments), wilson(flags, comments)
    name = subreddit and shown_name(subreddit)
    counted = name, period, comments, markers, *marking, flags, *flagging, *_mean(totals)
    if not totals.estimated:
        return Group(*counted)
    if totals.sampled >= FEWEST_SAMPLED:
        return Group(*counted, *_corrected_rate(totals), totals.sampled)
    return Group(*counted, *_sarcasm_rate(totals, [c for c in clusters if c.estimated]))


def wilson(hits: int, count: int) -> tuple[float, float, float]:
    """A share and its Wilson interval. scipy's `binomtest` takes over 100 times as long."""
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return _rounded(hits / count, centre - margin, centre + margin)


def _mean(totals: Totals) -> tuple[float, float, float]:
    """The mean score and its Student's interval."""
    count, mean = totals.comments, totals.scores / totals.comments
    spread = max(0.0, totals.squares - count * mean**2) / max(1, count - 1)
    return _student(mean, spread / count, count)


def _sarcasm_rate(totals: Totals, clusters: Collection[Totals]) -> tuple[float, float, float]:
    """The mean probability. Its variance is that between threads, plus the probabilities' own."""
    count, rate = len(clusters), totals.sarcastic / totals.estimated
    squares = sum((cluster.sarcastic - rate * cluster.estimated) ** 2 for cluster in clusters)
    between = squares * count / max(1, count - 1)
    return _student(rate, (between + totals.variance) / totals.estimated**2, count)


def _corrected_rate(totals: Totals) -> tuple[float, float, float]:
    """Prediction-powered inference: the mean probability, plus its mean error in the sample."""
    count, error = totals.sampled, totals.errors / totals.sampled
    # As if two more had been wholly wrong. Sarcasm is rare, so a sample may miss all such cases.
    spread = (totals.squared_errors - count * error**2 + 2) / (count - 1)
    rate = min(1.0, max(0.0, totals.sarcastic / totals.estimated + error))
    return _student(rate, spread / count * (1 - count / totals.estimated), count)


def _student(value: float, variance: float, samples: int) -> tuple[float, float, float]:
    """One sample says nothing of the spread, so its interval holds every value."""
    from scipy.special import stdtrit

    margin = float(stdtrit(samples - 1, 0.975)) * math.sqrt(variance) if samples > 1 else 1.0
    return _rounded(value, value - margin, value + margin)


def _rounded(value: float, low: float, high: float) -> tuple[float, float, float]:
    return round(value, 6), round(max(0.0, low), 6), round(min(1.0, high), 6)
