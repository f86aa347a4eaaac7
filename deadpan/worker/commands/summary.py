"""`summary`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from deadpan.errors import UserError
from deadpan.messages.columns import Columns
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.worker.analysis.periods import Period, Split
from deadpan.worker.commands import options, output
from deadpan.worker.commands.options import (
    read_filters,
    read_policies,
    read_settings,
    read_time,
)
from deadpan.worker.commands.output import Format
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
    column: options.ColumnNames = None,
    subreddit: options.Subreddits = None,
    since: options.Since = None,
    until: options.Until = None,
    form: options.OutputFormat = Format.AUTO,
    out: options.Out = None,
    report: options.Page = None,
    model: options.Model = None,
    device: options.Device = None,
    threshold: options.Threshold = None,
    config: options.Config = None,
) -> None:
    """Estimate the shares of sarcasm and hostility, and count flags, by subreddit and period."""
    from deadpan.worker.analysis.summary import summarize_file, summarize_store
    from deadpan.worker.analysis.summary_page import summary_report, tabulate

    period = _read_period(by, split)
    settings = read_settings(config, model=model, device=device)
    filters, rescore = read_filters(subreddit, since, until), bool(model) or threshold is not None
    if not file and (rescore or column or random_labels):
        raise UserError(
            "--model, --threshold, --column and --random-labels are for a FILE. The store has its "
            "scores."
        )
    check_output(out, [file])
    check_output(report, [file], PAGE_SUFFIXES)
    if file:
        given = file, Columns.parse(column), filters, period, settings
        policies = read_policies(config, threshold)
        summarized = summarize_file(*given, policies, rescore=rescore, random_labels=random_labels)
    else:
        summarized = summarize_store(settings, filters, period)

    layout, records, words = tabulate(summarized, together=together)
    if out:
        write_records(out, layout, records)
    elif form.is_table:
        output.print_words(words)
    else:
        output.write_lines(records)
    log.info("%s", " ".join([*summarized.notes, summarized.caveat]))
    if report:
        write_page(report, summary_report(summarized, filters, together=together).as_html())


def _read_period(by: Period, split: str | None) -> Period | Split:
    if (moment := read_time("--split", split)) is None:
        return by
    if by != Period.SUBREDDIT:
        raise UserError("--split makes two periods, before and after: leave out --by.")
    if moment % SECONDS_A_DAY:
        raise UserError("--split takes a day in UTC, with no time: write it as 2024-01-31.")
    return Split(moment // SECONDS_A_DAY)
