"""`grade`."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from deadpan.errors import UserError
from deadpan.messages.fields import Columns
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    Model,
    Out,
    Since,
    Subreddits,
    Until,
    parse_share,
    read_filters,
    read_settings,
)
from deadpan.worker.files.writer import check_output
from deadpan.worker.service.lifecycle import Lifecycle, Stopped

log = logging.getLogger(__name__)
_MOST_REQUESTS = 10_000


def grade(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="Comments; the store if left out."),
    ] = None,
    out: Out = None,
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
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    column: ColumnNames = None,
    model: Model = None,
    device: Device = None,
    config: Config = None,
) -> None:
    """Have your own language model grade comments from 0 to 4, and say which are hostile."""
    if bool(file) != bool(out) or (file and follow):
        raise UserError("Give a FILE with --out, or neither for the store, which it can --follow.")
    if sample and (top or follow):
        raise UserError("--sample can't go with --top or --follow: give one of them.")
    if file and not file.is_file():
        raise UserError(f"We read a file three times, and {file} is no file: save it first.")
    if out:
        check_output(out, [file])
    settings = read_settings(config, model=model, device=device)
    filters, share = read_filters(subreddit, since, until), top and parse_share(top, "--top")
    most = max_requests or _MOST_REQUESTS

    from deadpan.worker.grading import stored
    from deadpan.worker.grading.grader import Grader
    from deadpan.worker.store.grades import allow_retries
    from deadpan.worker.store.schema import open_store

    lifecycle = Lifecycle()
    with open_store(settings, create=bool(file) or follow) as database:
        grader = Grader(settings, database, lifecycle, max_requests if follow else most)
        if retry:
            allow_retries(database)
        lifecycle.stop_on_signals()
        try:
            if file and out:
                from deadpan.worker.config.detector import load_detector
                from deadpan.worker.config.policies import Policies
                from deadpan.worker.grading.table import grade_file

                ranking = (
                    (share, partial(load_detector, settings, Policies(threshold=1)))
                    if share
                    else None
                )
                grade_file(grader, file, out, Columns.parse(column), filters, ranking, sample, most)
            elif follow:
                stored.follow_store(grader, filters, share or None)
            else:
                stored.grade_stored(grader, filters, share or None, sample, most)
        except Stopped:
            if not follow:
                log.info("Stopped early. The same command goes on from here.")
                raise typer.Exit(130) from None
        finally:
            log.info("%s", grader.outcome_in_words())
    if grader.counts["unanswered"] and not (grader.counts["graded"] or follow):
        raise UserError(f"{grader.model} graded nothing. Check it, then give --retry.")
