"""`summary`."""

import logging
import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, get_type_hints

import msgspec
import typer
from rich.table import Column, Table

from deadpan.errors import UserError
from deadpan.scoring.totals import Group, Period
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
)
from deadpan.worker.files.writing import Layout, check_output, replacing, write_csv, write_records
from deadpan.worker.output import cell, print_table, write_lines
from deadpan.worker.policies import Policies
from deadpan.worker.settings import config_path, load_settings

log = logging.getLogger(__name__)
_NULLABLE = {"subreddit": str, "period": str} | dict.fromkeys(
    ("sarcasm_rate", "sarcasm_rate_low", "sarcasm_rate_high"), float
)
_LAYOUT = Layout(get_type_hints(Group) | _NULLABLE)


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
    from deadpan.worker.jobs.summarizing import CAVEAT, summarize_file, summarize_store

    settings = load_settings(config, model=model, device=device)
    filters, rescore = read_filters(subreddit, since, until), bool(model) or threshold is not None
    if not file and (rescore or column):
        raise UserError(
            "--model, --threshold and --column are for a FILE. The store has its scores."
        )
    if out:
        check_output(out, [file])
    if report:
        check_output(report, [file], [".html", ".htm"])

    if file:
        from deadpan.worker.files.columns import Columns
        from deadpan.worker.jobs.file_scoring import open_file
        from deadpan.worker.loading import load_detector

        load = partial(load_detector, settings, Policies(config_path(config), threshold))
        with open_file(file, Columns.parse(column), filters, needs_dates=False) as opened:
            summarized = summarize_file(opened, by, load, settings.batch_size, rescore=rescore)
    else:
        summarized = summarize_store(settings, filters, by)

    groups = summarized.summary.groups(by_subreddit=not together)
    if not groups:
        raise UserError(" ".join([f"Nothing in {summarized.source} matches.", *summarized.notes]))
    if by != Period.SUBREDDIT and not any(group.period for group in groups):
        raise UserError("No comment has a date: drop --by, or give --column created_utc=NAME.")
    if out:
        write_records(out, _LAYOUT, map(msgspec.structs.asdict, groups))
        log.info("Wrote %s.", out)
    else:
        _print(groups, form, by, together)
    log.info("%s", " ".join([*summarized.notes, CAVEAT]))
    if report:
        from deadpan.worker.summary_page import render_summary

        with replacing(report) as page:
            page.write(render_summary(summarized, together=together).encode())
        log.info("Wrote %s.", report)


def _print(groups: list[Group], form: SummaryFormat, period: Period, together: bool) -> None:
    from deadpan.worker.summary_page import in_words

    if form == SummaryFormat.CSV:
        write_csv(sys.stdout.buffer, _LAYOUT, map(msgspec.structs.asdict, groups))
    elif form == SummaryFormat.TABLE or (form == SummaryFormat.AUTO and sys.stdout.isatty()):
        heads, *rows = in_words(groups, period, together=together)
        table = Table(*(Column(head, overflow="fold") for head in heads), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*map(cell, row))
        print_table(table)
    else:
        write_lines([groups] if form == SummaryFormat.JSON else groups)
