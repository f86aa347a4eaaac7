"""`summary`."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table
from rich.text import Text

from deadpan.errors import UserError
from deadpan.messages.fields import Columns
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.worker.analysis.periods import Period, Split
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    Model,
    Out,
    OutputFormat,
    Since,
    Subreddits,
    Threshold,
    Until,
    read_filters,
    read_policies,
    read_settings,
    read_time,
)
from deadpan.worker.commands.output import Format, print_table, write_lines
from deadpan.worker.files.writer import (
    PAGE_SUFFIXES,
    check_output,
    write_page,
    write_records,
)

log = logging.getLogger(__name__)


def summary(
    file: Annotated[
        Path | None, typer.Argument(help="Comments to score and count; the store if left out.")
    ] = None,
    by: Annotated[
        Period, typer.Option(help="Split each subreddit by this, in UTC.")
    ] = Period.SUBREDDIT,
    split: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Compare comments before this UTC day with the rest."),
    ] = None,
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
    form: OutputFormat = Format.AUTO,
    out: Out = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", dir_okay=False, help="Write a page of plots.")
    ] = None,
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    config: Config = None,
) -> None:
    """Estimate the shares of sarcasm and hostility, and count flags, by subreddit and period."""
    from deadpan.worker.analysis.summary import summarize_file, summarize_store
    from deadpan.worker.analysis.summary_page import render_summary, tabulate

    period = _read_period(by, split)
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
        check_output(report, [file], PAGE_SUFFIXES)

    if file:
        from deadpan.worker.analysis.scored_file import open_file
        from deadpan.worker.config.detector import load_detector

        load = partial(load_detector, settings, read_policies(config, threshold))
        with open_file(file, Columns.parse(column), filters, needs_dates=False) as opened:
            size = settings.batch_size
            summarized = summarize_file(
                opened, period, load, size, rescore=rescore, random_labels=random_labels
            )
    else:
        summarized = summarize_store(settings, filters, period)

    layout, records, words = tabulate(summarized, together=together)
    if out:
        write_records(out, layout, records)
        log.info("Wrote %s.", out)
    elif form.is_table:
        _print_words(*words)
    else:
        write_lines(records)
    log.info("%s", " ".join([*summarized.notes, summarized.caveat]))
    if report:
        write_page(report, render_summary(summarized, filters, together=together))


def _read_period(by: Period, split: str | None) -> Period | Split:
    if (moment := read_time("--split", split)) is None:
        return by
    if by != Period.SUBREDDIT:
        raise UserError("--split makes two periods, before and after: leave out --by.")
    if moment % SECONDS_A_DAY:
        raise UserError("--split takes a day in UTC, with no time: write it as 2024-01-31.")
    return Split(moment // SECONDS_A_DAY)


def _print_words(heads: Sequence[str], *rows: Sequence[str]) -> None:
    table = Table(*(Column(head, overflow="fold") for head in heads), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(text.replace("\n", " ")) for text in row))
    print_table(table)
