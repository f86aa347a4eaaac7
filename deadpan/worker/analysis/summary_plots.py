"""A summary's plots. The well-measured groups set each axis, and thin ones are only marked."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from importlib import import_module
from itertools import pairwise
from typing import Any

from deadpan.messages.names import community_label
from deadpan.model.evaluation.page import BLUE, GREY, ORANGE
from deadpan.worker.analysis.totals import Group, Scoring, Summary
from deadpan.worker.service.logs import printable

_DAYS = {"day": 1, "week": 7, "month": 31}
_HOLLOW = {"color": GREY, "markerfacecolor": "none", "markersize": 4, "clip_on": False}


def name_of(group: Group) -> str:
    return printable(community_label(group.subreddit) if group.subreddit else "no name")


def enough_comments(groups: Sequence[Group]) -> int:
    """A group with fewer is thin. It is a twentieth of the largest, kept within 30 to 1,000."""
    return min(1000, max(30, max(group.comments for group in groups) // 20))


class Timeline:
    """One figure over time. All that it draws share their axes."""

    def __init__(self, summary: Summary, groups: Sequence[Group], figure: str) -> None:
        self._summary, self._groups, self._figure = summary, groups, figure
        self._step = timedelta(days=_DAYS[summary.period])
        self._enough, self._top = enough_comments(groups), _end_of_axis(groups, figure)

    def _what_matters(self, scoring: Scoring) -> object:
        """The part of the scoring that this figure depends on."""
        if self._figure == "marker_rate":
            return None
        return scoring if self._figure == "flag_rate" else scoring.model

    def draw(self, axes: Any) -> None:
        names = {name for name, _ in self._summary.scorings}
        self._draw(self._groups, self._summary.changes(self._what_matters, names), axes)

    def draw_one(self, subreddit: str | None, axes: Any) -> None:
        own = [group for group in self._groups if group.subreddit == subreddit]
        self._draw(own, self._summary.changes(self._what_matters, [subreddit]), axes)

    def _draw(self, groups: Sequence[Group], changes: Collection[str], axes: Any) -> None:
        sound = [group for group in groups if group.comments >= self._enough]
        days = [_start(group.period) for group in sound]
        values, lows, highs = _intervals(sound, self._figure)
        axes.vlines(days, lows, highs, color=BLUE, alpha=0.35)
        axes.plot(days, values, "o", color=BLUE, markersize=3 if len(days) < 100 else 1)
        for one, other in pairwise(range(len(sound))):
            if days[other] - days[one] <= self._step and sound[other].period not in changes:
                axes.plot(days[one : other + 1], values[one : other + 1], color=BLUE, linewidth=1)
        thin = [group for group in groups if group.comments < self._enough]
        for group, value in zip(thin, _intervals(thin, self._figure)[0], strict=True):
            mark = "^" if value > self._top else "o"
            axes.plot([_start(group.period)], [min(value, self._top)], mark, **_HOLLOW)
        for period in changes:
            halfway = _start(period) - self._step / 2
            axes.axvline(halfway, color=ORANGE, linestyle="--", linewidth=1)
        self._label(axes)

    def _label(self, axes: Any) -> None:
        periods = sorted({group.period or "" for group in self._groups})
        first, last = _start(periods[0]), _start(periods[-1])
        margin = max(self._step, (last - first) / 30)
        axes.set(xlim=(first - margin, last + margin), ylim=(0, self._top))
        if last - first <= 3 * self._step:
            axes.set_xticks([_start(period) for period in periods], periods, fontsize=8)
        else:
            dates: Any = import_module("matplotlib.dates")  # It has no type annotations.
            ticks = dates.AutoDateLocator(minticks=3, maxticks=7)
            axes.xaxis.set_major_locator(ticks)
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))
        _as_percent(axes.yaxis, self._figure)


def side_by_side(groups: Sequence[Group], figure: str, axes: Any) -> None:
    enough, end = enough_comments(groups), _end_of_axis(groups, figure)
    intervals = zip(groups, *_intervals(groups, figure), strict=True)
    for place, (group, value, low, high) in enumerate(intervals):
        if group.comments >= enough:
            axes.hlines(place, low, high, color=BLUE, alpha=0.5)
            axes.plot(value, place, "o", color=BLUE, markersize=4)
        else:
            axes.hlines(place, low, high, color=GREY, alpha=0.25)
            axes.plot(min(value, end), place, ">" if value > end else "o", **_HOLLOW)
    names = [name_of(group)[:23] for group in groups]
    axes.set_yticks(range(len(groups)), names, parse_math=False, fontsize=8)
    axes.set(xlim=(0, end), ylim=(len(groups) - 0.5, -0.5))
    axes.locator_params("x", nbins=4)
    _as_percent(axes.xaxis, figure)


def _end_of_axis(groups: Sequence[Group], figure: str) -> float:
    """At most twice the highest value, since the interval of a single thread reaches 100%."""
    enough = enough_comments(groups)
    sound = [group for group in groups if group.comments >= enough] or groups
    values, _, highs = _intervals(sound, figure)
    return 1.05 * (min(max(highs), 2 * max(values)) or max(highs) or 1)


def _intervals(groups: Sequence[Group], figure: str) -> list[list[float]]:
    """The values, the lows and the highs."""
    known = [interval for group in groups if (interval := group.interval(figure))]
    return [[interval[part] for interval in known] for part in range(3)]


def _start(period: str | None) -> datetime:
    return datetime.fromisoformat(f"{period}-01"[:10])


def _as_percent(axis: Any, figure: str) -> None:
    if figure.endswith("rate"):
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
