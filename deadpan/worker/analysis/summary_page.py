"""A summary for people: a table in words, and a report with plots. `--out` has more columns."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import get_args

from msgspec.structs import asdict, fields

from deadpan.errors import UserError
from deadpan.model.evaluation.page import Part, Plot, Report, Table
from deadpan.worker.analysis.periods import Period, Split
from deadpan.worker.analysis.split import (
    FIGURES,
    SPLIT_LAYOUT,
    BeforeAndAfter,
    RateChange,
    compare_sides,
)
from deadpan.worker.analysis.summary import SummaryReport
from deadpan.worker.analysis.summary_plots import (
    Timeline,
    differences,
    enough_comments,
    name_of,
    side_by_side,
)
from deadpan.worker.analysis.totals import Group, Summary
from deadpan.worker.files.writer import Layout, Record
from deadpan.worker.filters import Filters
from deadpan.worker.service.logs import printable

_LAYOUT = Layout({field.name: (*get_args(field.type), field.type)[0] for field in fields(Group)})
_LISTED = ("sarcasm_rate", "hostility_rate", "flag_rate")
_SUBREDDITS_DRAWN = 12
_ROWS_LISTED = 2000
_ALL = "All comments"


def tabulate(summarized: SummaryReport, *, together: bool) -> tuple[Layout, list[Record], Table]:
    """Return the columns and the rows for a program, and a table in words for a person."""
    summary = summarized.summary
    groups = summary.groups(by_subreddit=not together)
    is_dated = summary.period != Period.SUBREDDIT
    if not groups:
        raise UserError(" ".join([f"Nothing in {summarized.source} matches.", *summarized.notes]))
    if is_dated and not any(group.period for group in groups):
        raise UserError(
            "No comment has a date: drop --by or --split, or give --column created_utc=NAME."
        )
    if not isinstance(summary.period, Split):
        labelled = [(_label(group, together, is_dated), group) for group in groups]
        return _LAYOUT, list(map(asdict, groups)), _rows(labelled)
    if missing := {"before", "after"} - {group.period for group in groups}:
        raise UserError(f"No comment is from {missing.pop()} {summary.period}: change --split.")
    rows = compare_sides(summary, together=together)
    words = _changes_in_words(rows, together=together)
    return SPLIT_LAYOUT, [row.as_record() for row in rows], words


def _changes_in_words(rows: Sequence[BeforeAndAfter], *, together: bool) -> Table:
    lines = [["", "Before", "After", "Change, in points"]]
    for row in rows:
        name = _ALL if together else name_of(row.subreddit)
        lines.append(
            [f"{name}, comments", f"{row.comments_before:,}", f"{row.comments_after:,}", ""]
        )
        for figure, change in row.changes.items():
            if figure in _LISTED and change.before and change.after:
                sides = (f"{side.value:.1%}" for side in (change.before, change.after))
                lines.append([f"  {FIGURES[figure]}", *sides, _change_in_words(change)])
    return lines


def _change_in_words(change: RateChange) -> str:
    if not change.difference:
        return "not scored alike"
    value, low, high = (f"{100 * share:+.1f}" for share in change.difference)
    return f"{value}\n({low} to {high})" + ("\ncorrected" if change.corrected else "")


def _label(group: Group, together: bool, is_dated: bool) -> str:
    parts = [] if together else [name_of(group.subreddit)]
    parts += [group.period or "no date"] if is_dated else []
    return ", ".join(parts) or _ALL


def _rows(labelled: Sequence[tuple[str, Group]]) -> Table:
    figures = [name for name in _LISTED if any(group.interval(name) for _, group in labelled)]
    rows = [["", "Comments", *(FIGURES[figure] for figure in figures)]]
    for label, group in labelled:
        rows.append([label, f"{group.comments:,}", *(_cell(group, name) for name in figures)])
    return rows


def _cell(group: Group, figure: str) -> str:
    if not (interval := group.interval(figure)):
        return "none"
    digits = 2 if interval.high < 0.01 else 1
    value, low, high = (f"{100 * share:.{digits}f}" for share in interval)
    return f"{value}%\n({low} to {high})\n{group.correction(figure)}".strip()


def summary_report(summarized: SummaryReport, filters: Filters, *, together: bool) -> Report:
    summary, source, notes = summarized
    intervals = (
        "Bars and brackets are 95% intervals. Those of the estimates allow for threads, and "
        "the others take comments to be independent."
    )
    method = printable(" ".join([filters.in_words(), *notes, intervals]))
    sections: dict[str, list[Part]] = {"How to read this": [summarized.caveat, method]}
    if isinstance(summary.period, Split):
        sections |= _split_sections(summary, together=together)
    else:
        sections |= _plot_sections(summary, together=together)
        sections["Figures"] = _table(_with_totals(summary, together=together))
    return Report(f"Sarcasm in {printable(source)}", sections)


def _split_sections(summary: Summary, *, together: bool) -> dict[str, list[Part]]:
    rows = sorted(compare_sides(summary, together=together), key=lambda row: -row.comments)
    plots: dict[str, Plot] = {}
    for figure, title in FIGURES.items():
        known = [
            (_ALL if together else name_of(row.subreddit), change)
            for row in rows[:_SUBREDDITS_DRAWN]
            if (change := row.changes[figure].difference)
        ]
        if known:
            plots[title] = partial(differences, known)
    key = "Where a bar crosses 0, these comments can't tell a rise from a fall."
    return {
        f"From {summary.period}, against before": [plots, key],
        "Figures": _table(_changes_in_words(rows, together=together)),
    }


def _plot_sections(summary: Summary, *, together: bool) -> dict[str, list[Part]]:
    sections: dict[str, list[Part]] = {}
    wholes = sorted(summary.groups(by_period=False), key=lambda group: -group.comments)
    largest = [] if together else wholes[:_SUBREDDITS_DRAWN]
    which = f"the {len(largest)} largest subreddits" if wholes[len(largest) :] else "each subreddit"

    if dated := [group for group in summary.groups(by_subreddit=False) if group.period]:
        plots = _each_figure(lambda known, figure: Timeline(summary, known, figure).draw, dated)
        sections[f"{_ALL}, by {summary.period}"] = [plots, _key(dated, summary)]
    if len(largest) > 1 or (largest and not dated):
        plots = _each_figure(lambda known, figure: partial(side_by_side, known, figure), largest)
        sections[which.capitalize()] = [plots, _key(largest)]
    names = {whole.subreddit: name_of(whole.subreddit) for whole in largest}
    drawn = [group for group in summary.groups() if group.period and group.subreddit in names]
    if drawn and len(largest) > 1:
        timeline = Timeline(summary, drawn, "flag_rate")
        enough = enough_comments(drawn)
        sound = {group.subreddit for group in drawn if group.comments >= enough} or names
        each: dict[str, Plot] = {
            names[name]: partial(timeline.draw_one, name) for name in names if name in sound
        }
        key = _key(drawn, summary, ["flag_rate"])
        sections[f"Flagged in the largest subreddits, by {summary.period}"] = [each, key]
    return sections


def _each_figure(plot: Callable[[Sequence[Group], str], Plot], groups: Sequence[Group]) -> Part:
    """Plot each figure, for the groups that have it."""
    known = {figure: [group for group in groups if group.interval(figure)] for figure in FIGURES}
    return {FIGURES[figure]: plot(found, figure) for figure, found in known.items() if found}


def _key(
    groups: Sequence[Group], over_time: Summary | None = None, figures: Sequence[str] = _LISTED
) -> str:
    """Say what the marks in these groups' plots mean."""
    enough = enough_comments(groups)
    corrections = {group.correction(figure) for group in groups for figure in figures}
    key = ["A triangle at the edge stands for a value or an interval that goes beyond it."]
    if "corrected" in corrections:
        key.append("A green square is corrected with the random sample.")
    if "partly corrected" in corrections:
        key.append("A hollow diamond is corrected only in the part that the sample covers.")
    if any(corrections):
        key.append("A blue dot is not corrected, so a step between the two kinds is no trend.")
    if any(group.comments < enough for group in groups):
        key.append(f"A grey ring has fewer than {enough:,} comments, and doesn't set the scale.")
        key += ["Its interval is wide, and only in the table."] if over_time else []
    if over_time and over_time.changes(lambda used: used, {name for name, _ in over_time.scorings}):
        key.append("A dashed line marks a change of threshold or model. A step there is no trend.")
    return " ".join(key)


def _with_totals(summary: Summary, *, together: bool) -> Table:
    """List the total, and then each subreddit, largest first, with its periods under it."""
    periods = defaultdict(list)
    for group in summary.groups(by_subreddit=not together):
        label = _label(group, together, summary.period != Period.SUBREDDIT)
        periods[group.subreddit].append((label, group))

    listed = []
    wholes = summary.groups(by_subreddit=not together, by_period=False)
    if wholes[1:]:
        listed.append((_ALL, summary.groups(by_subreddit=False, by_period=False)[0]))
    for whole in sorted(wholes, key=lambda group: -group.comments):
        if periods[whole.subreddit][1:]:
            listed.append((_ALL if together else f"{name_of(whole.subreddit)}, in all", whole))
        listed += periods[whole.subreddit]
    return _rows(listed)


def _table(rows: Table) -> list[Part]:
    cut = f"These are the first {_ROWS_LISTED:,} rows. " if rows[_ROWS_LISTED + 1 :] else ""
    return [rows[: _ROWS_LISTED + 1], f"{cut}With --out, summary writes every row and column."]
