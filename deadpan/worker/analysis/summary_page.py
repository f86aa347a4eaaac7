"""A summary for people: its rows in words, and one HTML page of plots."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from html import escape
from importlib import import_module
from typing import Any

from deadpan.messages.names import community_label
from deadpan.model.evaluation.page import BLUE, html_page, html_plots, html_table
from deadpan.worker.analysis.summary import SummaryReport
from deadpan.worker.analysis.totals import Group, Period
from deadpan.worker.service.logs import printable

FIGURES = {
    "sarcasm_rate": "Sarcastic, estimated",
    "flag_rate": "Flagged",
    "marker_rate": "Marked with /s",
    "mean_score": "Mean score",
}
_SUBREDDITS_DRAWN = 12
_ROWS_LISTED = 2000


def in_words(groups: Sequence[Group], period: Period, *, together: bool) -> list[list[str]]:
    """A header, and then a row for each group."""
    rows = [["Subreddit", period.title(), "Comments", *FIGURES.values()]]
    for group in groups:
        name = "all" if together else printable(group.subreddit or "no name")
        figures = [_in_words(group, figure) for figure in FIGURES]
        rows.append([name, group.period or "no date", f"{group.comments:,}", *figures])
    return [[row[0], *row[2:]] for row in rows] if period == Period.SUBREDDIT else rows


def _in_words(group: Group, figure: str) -> str:
    if not (interval := group.interval(figure)):
        return "none"
    form = {"mean_score": ".3f", "sarcasm_rate": ".1%"}.get(figure, ".2%")
    value, low, high = (format(number, form) for number in interval)
    count = {"flag_rate": f"{group.flags:,}, ", "marker_rate": f"{group.markers:,}, "}
    return f"{count.get(figure, '')}{value} ({low} to {high})"


def render_summary(summarized: SummaryReport, *, together: bool) -> str:
    summary, source, notes = summarized
    intervals = (
        "Bands, bars and brackets are 95% intervals. That of the estimate allows for threads, and "
        "the others take comments to be independent."
    )
    caveat, method = escape(summarized.caveat), escape(" ".join([*notes, intervals]))
    about = f"<p><strong>{caveat}</strong></p><p>{method}</p>"
    sections = {"How to read this": about}
    wholes = sorted(summary.groups(by_period=False), key=lambda group: -group.comments)
    largest = [] if together else wholes[:_SUBREDDITS_DRAWN]
    which = f"the {len(largest)} largest subreddits" if wholes[len(largest) :] else "each subreddit"
    groups = summary.groups(by_subreddit=not together)

    if dated := [group for group in summary.groups(by_subreddit=False) if group.period]:
        sections[f"All comments, by {summary.period}"] = _each_figure(_over_time, dated)
    if len(largest) > 1 or (largest and not dated):
        sections[which.capitalize()] = _each_figure(_side_by_side, largest)
    if dated and len(largest) > 1:
        plots = {}
        for whole in largest:
            if own := [g for g in groups if g.period and g.subreddit == whole.subreddit]:
                plots[_name(whole)] = partial(_over_time, own, "flag_rate")
        sections[f"Flagged in {which}, by {summary.period}"] = html_plots(plots)

    heads, *rows = in_words(groups[:_ROWS_LISTED], summary.period, together=together)
    more = (
        f"<p>These are the first {len(rows):,} of {len(groups):,} rows. --out writes them all.</p>"
    )
    sections["Figures"] = html_table(heads, rows) + (more if len(rows) < len(groups) else "")
    return html_page(f"Sarcasm flags in {printable(source)}", sections)


def _each_figure(plot: Callable[[Sequence[Group], str, Any], None], groups: Sequence[Group]) -> str:
    """A plot of each figure, for the groups that have it."""
    plots = {}
    for figure, name in FIGURES.items():
        if known := [group for group in groups if group.interval(figure)]:
            plots[name] = partial(plot, known, figure)
    return html_plots(plots)


def _name(group: Group) -> str:
    return printable(community_label(group.subreddit) if group.subreddit else "no name")


def _over_time(groups: Sequence[Group], figure: str, axes: Any) -> None:
    days = [date.fromisoformat(f"{group.period}-01"[:10]) for group in groups]
    values, lows, highs = zip(*(group.interval(figure) for group in groups), strict=True)
    axes.fill_between(days, lows, highs, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(days, values, "o-" if len(days) < 40 else "-", color=BLUE, markersize=3)
    if len(days) <= 4:
        axes.vlines(days, lows, highs, color=BLUE, alpha=0.5)
        axes.set_xticks(days, [group.period for group in groups], fontsize=8)
    else:
        dates: Any = import_module("matplotlib.dates")  # It has no type annotations.
        ticks = dates.AutoDateLocator(minticks=3, maxticks=7)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))
    axes.set_ylim(bottom=0)
    _as_percent(axes.yaxis, figure)


def _side_by_side(groups: Sequence[Group], figure: str, axes: Any) -> None:
    values, lows, highs = zip(*(group.interval(figure) for group in groups), strict=True)
    places = range(len(groups))
    axes.hlines(places, lows, highs, color=BLUE, alpha=0.5)
    axes.plot(values, places, "o", color=BLUE, markersize=4)
    axes.set_yticks(places, [_name(group)[:23] for group in groups], parse_math=False, fontsize=8)
    axes.set_ylim(len(groups) - 0.5, -0.5)
    axes.set_xlim(left=0)
    axes.locator_params("x", nbins=4)
    _as_percent(axes.xaxis, figure)


def _as_percent(axis: Any, figure: str) -> None:
    if figure.endswith("rate"):
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
