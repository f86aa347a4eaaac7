"""A summary for people: its rows in words, and one HTML page."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from html import escape

from deadpan.model.evaluation.page import Plot, html_page, html_plots, html_table
from deadpan.worker.analysis.summary import SummaryReport
from deadpan.worker.analysis.summary_plots import Timeline, enough_comments, name_of, side_by_side
from deadpan.worker.analysis.totals import Group, Period, Summary
from deadpan.worker.filters import Filters
from deadpan.worker.service.logs import printable

FIGURES = {
    "sarcasm_rate": "Sarcastic, estimated",
    "flag_rate": "Flagged",
    "marker_rate": "Marked with /s",
    "mean_score": "Mean score",
}
_HEADS = ["Comments", *FIGURES.values()]
_SUBREDDITS_DRAWN = 12
_ROWS_LISTED = 2000


def in_words(groups: Sequence[Group], period: Period, *, together: bool) -> list[list[str]]:
    """A header, and then a row for each group."""
    rows = [["Subreddit", period.title(), *_HEADS]]
    for group in groups:
        name = "all" if together else printable(group.subreddit or "no name")
        rows.append([name, group.period or "no date", *_cells(group)])
    return [[row[0], *row[2:]] for row in rows] if period == Period.SUBREDDIT else rows


def _cells(group: Group) -> list[str]:
    return [f"{group.comments:,}", *(_in_words(group, figure) for figure in FIGURES)]


def _in_words(group: Group, figure: str) -> str:
    if not (interval := group.interval(figure)):
        return "none"
    form = {"mean_score": ".3f", "sarcasm_rate": ".1%"}.get(figure, ".2%")
    value, low, high = (format(number, form) for number in interval)
    count = {"flag_rate": f"{group.flags:,}, ", "marker_rate": f"{group.markers:,}, "}
    return f"{count.get(figure, '')}{value} ({low} to {high})"


def render_summary(summarized: SummaryReport, filters: Filters, *, together: bool) -> str:
    summary, source, notes = summarized
    intervals = (
        "Bars and brackets are 95% intervals. That of the estimate allows for threads, and "
        "the others take comments to be independent."
    )
    caveat = escape(summarized.caveat)
    method = escape(printable(" ".join([filters.in_words(), *notes, intervals])))
    about = f"<p><strong>{caveat}</strong></p><p>{method}</p>"
    sections = {"How to read this": about}
    wholes = sorted(summary.groups(by_period=False), key=lambda group: -group.comments)
    largest = [] if together else wholes[:_SUBREDDITS_DRAWN]
    which = f"the {len(largest)} largest subreddits" if wholes[len(largest) :] else "each subreddit"

    if dated := [group for group in summary.groups(by_subreddit=False) if group.period]:
        plots = _each_figure(lambda known, figure: Timeline(summary, known, figure).draw, dated)
        sections[f"All comments, by {summary.period}"] = plots + _key(dated, summary)
    if len(largest) > 1 or (largest and not dated):
        plots = _each_figure(lambda known, figure: partial(side_by_side, known, figure), largest)
        sections[which.capitalize()] = plots + _key(largest)
    names = {whole.subreddit: name_of(whole) for whole in largest}
    drawn = [group for group in summary.groups() if group.period and group.subreddit in names]
    if drawn and len(largest) > 1:
        timeline = Timeline(summary, drawn, "flag_rate")
        each = {name: partial(timeline.draw_one, subreddit) for subreddit, name in names.items()}
        plots = html_plots(each)
        sections[f"Flagged in {which}, by {summary.period}"] = plots + _key(drawn, summary)
    sections["Figures"] = _table(summary, together=together)
    return html_page(f"Sarcasm flags in {printable(source)}", sections)


def _each_figure(plot: Callable[[Sequence[Group], str], Plot], groups: Sequence[Group]) -> str:
    """A plot of each figure, for the groups that have it."""
    plots = {}
    for figure, name in FIGURES.items():
        if known := [group for group in groups if group.interval(figure)]:
            plots[name] = plot(known, figure)
    return html_plots(plots)


def _key(groups: Sequence[Group], over_time: Summary | None = None) -> str:
    """What the unusual marks in these groups' plots mean, if there are any."""
    enough, key = enough_comments(groups), ""
    if any(group.comments < enough for group in groups):
        key += (
            f"<p>A hollow point has fewer than {enough:,} comments. It doesn't set the scale, and "
            "a triangle stands for one that lies beyond.</p>"
        )
    if over_time and len(set().union(*over_time.scorings.values())) > 1:
        key += (
            "<p>A dashed line marks any change of threshold or model. A step there is no trend.</p>"
        )
    return key


def _table(summary: Summary, *, together: bool) -> str:
    """The total, and then each subreddit's own, largest first, with its periods under it."""
    thresholds: dict[tuple[str | None, str | None], set[float]] = defaultdict(set)
    for (subreddit, period), scorings in summary.scorings.items():
        used = {scoring.threshold for scoring in scorings if scoring.threshold is not None}
        thresholds[None if together else subreddit, period] |= used

    periods = defaultdict(list)
    for group in summary.groups(by_subreddit=not together):
        label = [] if together else [name_of(group)]
        label += [] if summary.period == Period.SUBREDDIT else [group.period or "no date"]
        own = ", ".join(map(str, sorted(thresholds[group.subreddit, group.period])))
        periods[group.subreddit].append([", ".join(label) or "All comments", *_cells(group), own])

    listed = []
    wholes = summary.groups(by_subreddit=not together, by_period=False)
    if wholes[1:]:
        [total] = summary.groups(by_subreddit=False, by_period=False)
        listed.append(["All comments", *_cells(total), ""])
    for whole in sorted(wholes, key=lambda group: -group.comments):
        if periods[whole.subreddit][1:]:
            name = "All comments" if together else f"{name_of(whole)}, in all"
            listed.append([name, *_cells(whole), ""])
        listed += periods[whole.subreddit]
    table = html_table(["", *_HEADS, "Threshold"], listed[:_ROWS_LISTED])
    if listed[_ROWS_LISTED:]:
        table += f"<p>These are the first {_ROWS_LISTED:,} rows. --out writes every group.</p>"
    return table
