"""A summary's plots. The well-measured groups set each axis, and thin ones are only marked."""

import textwrap
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from statistics import median
from typing import Any

from deadpan.messages.names import community_label
from deadpan.model.evaluation.intervals import ConfidenceInterval
from deadpan.model.evaluation.page import BLUE, GREEN, GREY, ORANGE
from deadpan.worker.analysis.split import what_decides
from deadpan.worker.analysis.totals import Group, Summary
from deadpan.worker.service.logs import printable

_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_STYLES = {
    "": {"color": BLUE, "marker": "o"},
    "corrected": {"color": GREEN, "marker": "s"},
    "partly corrected": {"color": GREEN, "marker": "D", "markerfacecolor": "none"},
}
_THIN = {"color": GREY, "marker": "o", "markerfacecolor": "none"}
_CHARACTERS_ON_AN_AXIS = 30
_CHARACTERS_A_LINE = 18


def name_of(subreddit: str | None) -> str:
    return printable(community_label(subreddit) if subreddit else "no name")


def enough_comments(groups: Sequence[Group]) -> int:
    """A group is thin if it has under a twentieth of the largest, kept within 30 to 1,000."""
    return min(1000, max(30, max(group.comments for group in groups) // 20))


class Timeline:
    """Draws one figure over time. All its plots have the same axes."""

    def __init__(self, summary: Summary, groups: Sequence[Group], figure: str) -> None:
        self._summary, self._groups, self._figure = summary, groups, figure
        self._step = timedelta(days=_DAYS[str(summary.period)])
        self._enough, self._top = enough_comments(groups), _end_of_axis(groups, figure)

    def draw(self, axes: Any) -> None:
        self._draw(self._groups, {name for name, _ in self._summary.scorings}, axes)

    def draw_one(self, subreddit: str | None, axes: Any) -> None:
        groups = [group for group in self._groups if group.subreddit == subreddit]
        self._draw(groups, [subreddit], axes)

    def _draw(self, groups: Sequence[Group], names: Collection[str | None], axes: Any) -> None:
        figure, top = self._figure, self._top
        changes = self._summary.changes(partial(what_decides, figure), names)
        for group in groups:
            value, low, high = _interval(group, figure)
            day, style = _start(group.period), _style(group, figure, self._enough)
            if group.comments < self._enough:
                high = value  # The bars of many thin periods would hide the rest.
            else:
                axes.vlines(day, low, min(high, top), color=style["color"], alpha=0.35)
            if value <= top:
                axes.plot([day], [value], markersize=4 if len(groups) < 100 else 2.5, **style)
            if high > top:
                axes.plot([day], [top], markersize=4, **style | {"marker": "^"})
        for one, other in pairwise(group for group in groups if group.comments >= self._enough):
            days = [_start(one.period), _start(other.period)]
            are_alike = one.correction(figure) == other.correction(figure) != "partly corrected"
            if are_alike and days[1] - days[0] <= self._step and other.period not in changes:
                values = [_interval(group, figure).value for group in (one, other)]
                axes.plot(days, values, color=_STYLES[one.correction(figure)]["color"], linewidth=1)
        for period in changes:
            halfway = _start(period) - self._step / 2
            axes.axvline(halfway, color=ORANGE, linestyle="--", linewidth=1)
        self._label(groups, axes)

    def _label(self, groups: Sequence[Group], axes: Any) -> None:
        """Label as many of the periods that have comments as there is room for."""
        starts = [_start(group.period) for group in self._groups]
        margin = max(self._step, (max(starts) - min(starts)) / 30)
        left, right = min(starts) - margin, max(starts) + margin
        named: list[str] = []
        for period in (group.period or "" for group in groups):
            room = (right - left) * len(period) / _CHARACTERS_ON_AN_AXIS
            if not named or _start(period) - _start(named[-1]) >= room:
                named.append(period)
        axes.set_xticks([_start(period) for period in named], named)
        axes.set(xlim=(left, right), ylim=(0, self._top))
        axes.yaxis.set_major_formatter(_as_percent)


def side_by_side(groups: Sequence[Group], figure: str, axes: Any) -> None:
    enough, end = enough_comments(groups), _end_of_axis(groups, figure)
    for place, group in enumerate(groups):
        value, low, high = _interval(group, figure)
        style = _style(group, figure, enough)
        axes.hlines(place, min(low, end), min(high, end), color=style["color"], alpha=0.5)
        if value <= end:
            axes.plot(value, place, markersize=4, **style)
        if high > end:
            axes.plot(end, place, markersize=4, **style | {"marker": ">"})
    _name_rows([name_of(group.subreddit) for group in groups], axes)
    axes.set(xlim=(0, end))
    axes.xaxis.set_major_formatter(_as_percent)


def differences(changes: Sequence[tuple[str, ConfidenceInterval]], axes: Any) -> None:
    axes.axvline(0, color=GREY, linewidth=1)
    for place, (_, (value, low, high)) in enumerate(changes):
        axes.hlines(place, low, high, color=BLUE, alpha=0.5)
        axes.plot(value, place, "o", color=BLUE, markersize=4)
    _name_rows([name for name, _ in changes], axes)
    axes.xaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):+g}" if share else "0")
    axes.set(xlabel="Change, in percentage points")


def _name_rows(names: Sequence[str], axes: Any) -> None:
    """A long name takes several lines, and the plot grows to hold them."""
    labels = [textwrap.wrap(name, _CHARACTERS_A_LINE) for name in names]
    axes.set_yticks(range(len(names)), map("\n".join, labels), parse_math=False, fontsize=9)
    axes.figure.set_figheight(0.8 + len(names) * (0.08 + 0.16 * max(map(len, labels))))
    axes.set(ylim=(len(names) - 0.5, -0.5))
    axes.locator_params("x", nbins=3)


def _style(group: Group, figure: str, enough: int) -> dict[str, Any]:
    style = _STYLES[group.correction(figure)] if group.comments >= enough else _THIN
    return {**style, "linestyle": "none", "clip_on": False}


def _end_of_axis(groups: Sequence[Group], figure: str) -> float:
    """The axis holds most intervals but not all, since a single thread's reaches 100%."""
    enough = enough_comments(groups)
    sound = [group for group in groups if group.comments >= enough] or groups
    values, _, highs = zip(*(_interval(group, figure) for group in sound), strict=True)
    return float(1.05 * (min(max(highs), max(2 * max(values), median(highs))) or 1))


def _interval(group: Group, figure: str) -> ConfidenceInterval:
    interval = group.interval(figure)
    assert interval, "only the groups that have a figure are drawn"
    return interval


def _start(period: str | None) -> datetime:
    return datetime.fromisoformat(f"{period}-01-01"[:10])


def _as_percent(share: float, _place: int) -> str:
    return f"{round(100 * share, 6):g}%"
