"""`summary`."""

import logging
import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_type_hints

import msgspec
import typer
from msgspec.structs import replace
from rich.table import Column, Table

from deadpan.errors import UserError
from deadpan.messages.fields import Columns
from deadpan.worker.analysis.totals import Group, Period
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    Model,
    Out,
    Since,
    Subreddits,
    Threshold,
    Until,
    read_filters,
    read_policies,
    read_settings,
)
from deadpan.worker.commands.output import cell, print_table, write_lines
from deadpan.worker.files.writer import Layout, check_output, write_csv, write_page, write_records
from deadpan.worker.service.logs import printable

if TYPE_CHECKING:
    pass

log = logging.getLogger(__name__)
_NULLABLE = {"subreddit": str, "period": str} | dict.fromkeys(
    ("sarcasm_rate", "sarcasm_rate_low", "sarcasm_rate_high"), float
)
_SUMMARY_LAYOUT = Layout(get_type_hints(Group) | _NULLABLE)


class SummaryFormat(StrEnum):
    AUTO = "auto"
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"


def summary(
    file: Annotated[
        Path | None, typer.Argument(help="Comments to score and count; the store if left out.")
    ] = None,
    by: Annotated[
        Period, typer.Option(help="Split each subreddit by this, in UTC.")
    ] = Period.SUBREDDIT,
    together: Annotated[
        bool, typer.Option("--together", help="Count all subreddits as one.")
    ] = False,
    random_labels: Annotated[
        bool, typer.Option("--random-labels", help="FILE's labelled rows are a random sample.")
    ] = False,
    column: ColumnNames = None,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    form: Annotated[
        SummaryFormat,
        typer.Option("--format", help="auto: a table on a terminal, else JSON Lines."),
    ] = SummaryFormat.AUTO,
    out: Out = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", dir_okay=False, help="Write a page of plots.")
    ] = None,
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    config: Config = None,
) -> None:
    """Estimate the share of sarcasm, and count markers and flags, by subreddit and period."""
    from deadpan.worker.analysis.summary import summarize_file, summarize_store

    settings = read_settings(config, model=model, device=device)
    filters, rescore = read_filters(subreddit, since, until), bool(model) or threshold is not None
    if not file and (rescore or column or random_labels):
        raise UserError(
            "--model, --threshold, --column and --random-labels are for a FILE. The store has its "
            "scores."
        )
    if out:
        check_output(out, [file])
    if report:
        check_output(report, [file], [".html", ".htm"])

    if file:
        from deadpan.worker.analysis.scored_file import open_file
        from deadpan.worker.config.detector import load_detector

        load = partial(load_detector, settings, read_policies(config, threshold))
        with open_file(file, Columns.parse(column), filters, needs_dates=False) as opened:
            summarized = summarize_file(
                opened, by, load, settings.batch_size, rescore=rescore, random_labels=random_labels
            )
    else:
        summarized = summarize_store(settings, filters, by)

    groups = summarized.summary.groups(by_subreddit=not together)
    if not groups:
        raise UserError(" ".join([f"Nothing in {summarized.source} matches.", *summarized.notes]))
    if by != Period.SUBREDDIT and not any(group.period for group in groups):
        raise UserError("No comment has a date: drop --by, or give --column created_utc=NAME.")
    if out:
        write_records(out, _SUMMARY_LAYOUT, map(msgspec.structs.asdict, groups))
        log.info("Wrote %s.", out)
    else:
        _print_summary(groups, form, by, together)
    log.info("%s", " ".join([*summarized.notes, summarized.caveat]))
    if report:
        from deadpan.worker.analysis.summary_page import render_summary

        write_page(report, render_summary(summarized, filters, together=together))


def _print_summary(
    groups: list[Group], form: SummaryFormat, period: Period, together: bool
) -> None:
    from deadpan.worker.analysis.summary_page import in_words

    if form == SummaryFormat.CSV:
        shown = (replace(g, subreddit=g.subreddit and printable(g.subreddit)) for g in groups)
        write_csv(sys.stdout.buffer, _SUMMARY_LAYOUT, map(msgspec.structs.asdict, shown))
    elif form == SummaryFormat.TABLE or (form == SummaryFormat.AUTO and sys.stdout.isatty()):
        heads, *rows = in_words(groups, period, together=together)
        table = Table(*(Column(head, overflow="fold") for head in heads), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*map(cell, row))
        print_table(table)
    else:
        write_lines([groups] if form == SummaryFormat.JSON else groups)
