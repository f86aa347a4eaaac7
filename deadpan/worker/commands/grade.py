"""`grade`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from deadpan.errors import UserError
from deadpan.messages.columns import Columns
from deadpan.worker.commands import options
from deadpan.worker.commands.options import parse_share, read_filters, read_settings
from deadpan.worker.files.writer import (
    check_output,
)

_MOST_REQUESTS = 10_000


def grade(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="Comments; the store if left out."),
    ] = None,
    out: options.Out = None,
    top: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Only the highest scores: 5%, say.")
    ] = None,
    sample: Annotated[int | None, typer.Option(min=1, help="Only so many, at random.")] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Grade new comments as they are stored.")
    ] = False,
    max_requests: Annotated[
        int | None, typer.Option(min=1, help="The most in all; 10,000 unless it follows.")
    ] = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Ask again where there was no answer.")
    ] = False,
    subreddit: options.Subreddits = None,
    since: options.Since = None,
    until: options.Until = None,
    column: options.ColumnNames = None,
    model: options.Model = None,
    device: options.Device = None,
    config: options.Config = None,
) -> None:
    """Have your own language model grade comments from 0 to 4, and say which are hostile."""
    if bool(file) != bool(out) or (file and follow):
        raise UserError("Give a FILE with --out, or neither for the store, which it can --follow.")
    if sample and (top or follow):
        raise UserError("--sample can't go with --top or --follow: give one of them.")
    if file and not file.is_file():
        raise UserError(f"We read a file three times, and {file} is no file: save it first.")
    check_output(out, [file])
    settings = read_settings(config, model=model, device=device)
    filters, most = read_filters(subreddit, since, until), max_requests or _MOST_REQUESTS
    from deadpan.worker.grading import grader, job, stored, table

    chosen = grader.Selection(filters, parse_share(top, "--top") if top else None, sample, most)
    work = partial(stored.follow_store if follow else stored.grade_stored, selection=chosen)
    if file and out:
        columns = Columns.parse(column)
        work = partial(table.grade_file, selection=chosen, path=file, out=out, columns=columns)
    limit, create = max_requests if follow else most, bool(file) or follow
    finished = job.run_grader(work, settings, limit, retry=retry, create_store=create)
    if not (finished or follow):
        raise typer.Exit(130)
