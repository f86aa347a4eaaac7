"""Counts of verdicts by subreddit and period, and the intervals around their rates."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache, reduce
from itertools import pairwise
from operator import add
from typing import Any, NamedTuple, Self

import msgspec

from deadpan.messages.names import shown_name
from deadpan.model.evaluation.intervals import ConfidenceInterval, wilson
from deadpan.worker.analysis.periods import Period, Split
from deadpan.worker.analysis.rates import Sums, estimate_rate, student
from deadpan.worker.analysis.strata import Cell, find_strata

_CLUSTERS = 128  # Threads are dealt into so many, which bounds memory and keeps each one whole.
_OUTPUTS = {"sarcasm": "", "hostility": "hostility_"}  # With the prefix of `corrected_with`.
_NEARLY_ALL = 0.95
_Place = tuple[str | None, str | None]


class Totals(NamedTuple):
    comments: int = 0
    markers: int = 0
    flags: int = 0
    scores: float = 0
    """Their sum."""
    squares: float = 0
    """The sum of the scores' squares."""
    sarcasm: Sums = Sums()
    hostility: Sums = Sums()

    @classmethod
    def of(
        cls,
        score: float,
        probability: float | None,
        marker: bool,
        flagged: bool,
        sarcastic: bool | None = None,
        hostility: float | None = None,
        hostile: bool | None = None,
    ) -> Self:
        """Count one comment. `sarcastic` and `hostile` are given if it is in the random sample."""
        chance = 1.0 if marker and probability is not None else probability
        outputs = Sums.of(chance, sarcastic), Sums.of(hostility, hostile)
        return cls(1, marker, flagged, score, score**2, *outputs)

    def plus(self, other: "Totals") -> "Totals":
        outputs = self.sarcasm.plus(other.sarcasm), self.hostility.plus(other.hostility)
        return Totals._make([*map(add, self[:5], other[:5]), *outputs])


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
    corrected_share: float = 0
    """The share of the group's comments that the sample covers. The rest are not corrected."""
    hostility_rate: float | None = None
    hostility_rate_low: float | None = None
    hostility_rate_high: float | None = None
    hostility_corrected_with: int = 0
    hostility_corrected_share: float = 0

    def interval(self, figure: str) -> ConfidenceInterval | None:
        """Return a rate or `mean_score` with its interval, or None if the group lacks it."""
        value, low, high = (getattr(self, f"{figure}{end}") for end in ("", "_low", "_high"))
        return None if value is None else ConfidenceInterval(value, low, high)

    def correction(self, figure: str) -> str:
        """Say how much of this figure a sample corrects: "corrected", "partly corrected" or ""."""
        prefix = _OUTPUTS.get(figure.removesuffix("_rate"))
        share = 0 if prefix is None else getattr(self, f"{prefix}corrected_share")
        if share >= _NEARLY_ALL:
            return "corrected"
        return "partly corrected" if share else ""


class Summary:
    """Its memory grows with the number of subreddits and days, and not of comments."""

    def __init__(self, counted: Iterable[Counted], period: Period | Split) -> None:
        self.period, self._holding = period, cache(period.holding)
        self._totals: dict[tuple[_Place, int], Totals] = defaultdict(Totals)
        self._cells: dict[str, dict[Cell, Sums]] = {name: defaultdict(Sums) for name in _OUTPUTS}
        self.scorings: dict[_Place, set[Scoring]] = defaultdict(set)
        """The models and thresholds used, by a `Group`'s subreddit and period."""
        for subreddit_key, day, thread, totals, scoring in counted:
            subreddit = subreddit_key and shown_name(subreddit_key)
            place = subreddit, self._holding(day)
            self.scorings[place].add(scoring)
            key = place, zlib.crc32(thread.encode()) % _CLUSTERS
            self._totals[key] = self._totals[key].plus(totals)
            for output, cells in self._cells.items():
                cells[subreddit, day] = cells[subreddit, day].plus(getattr(totals, output))
        self._strata = {output: find_strata(cells) for output, cells in self._cells.items()}
        self.sampled = sum(sums.sampled for sums in self._cells["sarcasm"].values())

    def changes(self, part: Callable[[Scoring], object], names: Collection[str | None]) -> set[str]:
        """Find the periods in which this part of the scoring changed in any of these subreddits.

        Each change is given once, though it may fall within a period, or within a subreddit's gap.
        """
        used: dict[str | None, dict[str, set[object]]] = defaultdict(dict)
        for (subreddit, period), scorings in self.scorings.items():
            if period and subreddit in names:
                used[subreddit][period] = set(map(part, scorings))
        steps = [
            (now, before, parts[now] < parts[before])
            for parts in used.values()
            for before, now in pairwise(sorted(parts))
            if parts[before] != parts[now]
        ]
        marked = [""]
        for now, before, has_only_ended in sorted(steps):
            if marked[-1] < before or (marked[-1] == before and not has_only_ended):
                marked.append(now)
        return set(marked[1:])

    def groups(
        self, *, by_subreddit: bool = True, by_period: bool = True, corrected: bool = True
    ) -> list[Group]:
        """Return the groups by name and then by time. Those with no name or no date come last."""

        def place_of(subreddit: str | None, period: str | None) -> _Place:
            return subreddit if by_subreddit else None, period if by_period else None

        threads: dict[_Place, dict[int, Totals]] = defaultdict(lambda: defaultdict(Totals))
        for (place, cluster), totals in self._totals.items():
            clusters = threads[place_of(*place)]
            clusters[cluster] = clusters[cluster].plus(totals)
        strata: dict[_Place, dict[tuple[str, int], Sums]] = defaultdict(lambda: defaultdict(Sums))
        for output in _OUTPUTS if corrected else ():
            for (subreddit, day), number in self._strata[output].items():
                sums, key = strata[place_of(subreddit, self._holding(day))], (output, number)
                sums[key] = sums[key].plus(self._cells[output][subreddit, day])
        places = sorted(threads, key=lambda place: [(part is None, part or "") for part in place])
        return [_group(place, threads[place].values(), strata[place]) for place in places]


def _group(
    place: _Place, threads: Collection[Totals], strata: dict[tuple[str, int], Sums]
) -> Group:
    totals = reduce(Totals.plus, threads)
    comments, markers, flags = totals.comments, totals.markers, totals.flags
    marking, flagging = wilson(markers, comments), wilson(flags, comments)
    estimates: dict[str, Any] = {}
    for output, prefix in _OUTPUTS.items():
        covered = [sums for (name, _), sums in strata.items() if name == output]
        if rate := estimate_rate([getattr(thread, output) for thread in threads], covered):
            names = f"{output}_rate", f"{output}_rate_low", f"{output}_rate_high"
            estimates |= zip(names, rate.interval, strict=True)
            estimates[f"{prefix}corrected_with"] = rate.corrected_with
            estimates[f"{prefix}corrected_share"] = rate.corrected_share
    return Group(*place, comments, markers, *marking, flags, *flagging, *_mean(totals), **estimates)


def _mean(totals: Totals) -> ConfidenceInterval:
    """Return the mean score with Student's t interval."""
    count, mean = totals.comments, totals.scores / totals.comments
    spread = max(0.0, totals.squares - count * mean**2) / max(1, count - 1)
    return student(mean, spread / count, count)
