"""`score`."""

import logging
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deadpan.errors import BadComment, UserError
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.fields import Columns
from deadpan.messages.typed_names import typed_fields
from deadpan.messages.verdict import ScoredComment
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    History,
    Model,
    OutputFormat,
    Threshold,
    read_policies,
    read_settings,
)
from deadpan.worker.commands.output import Format, PrintSink
from deadpan.worker.files.writer import check_output
from deadpan.worker.filters import Filters

if TYPE_CHECKING:
    from deadpan.scoring.detector import Detector, Labelled


log = logging.getLogger(__name__)


def score(
    file: Annotated[
        Path | None, typer.Argument(help="CSV, JSON or Parquet; standard input if left out.")
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option("--text", help="Score this text; may be repeated.")
    ] = None,
    history: History = None,
    form: OutputFormat = Format.AUTO,
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    config: Config = None,
    column: ColumnNames = None,
    out: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False, help="Write your rows, with scores: .csv, .jsonl or .parquet."
        ),
    ] = None,
    parent: Annotated[str | None, typer.Option(help="The text that --text answers.")] = None,
    author: Annotated[str | None, typer.Option(help="Who wrote --text, for --history.")] = None,
    subreddit: Annotated[
        str | None, typer.Option("--subreddit", "-r", help="Where --text was written.")
    ] = None,
) -> None:
    """Give one verdict for each row, in order. Nothing is stored, and no label is read."""
    if text and (file or out):
        raise UserError("Give either a FILE, perhaps with --out, or --text, not both.")
    if not text and (parent or author or subreddit):
        raise UserError("--parent, --author and --subreddit go with --text. A file has columns.")
    if not (text or file) and sys.stdin.isatty():
        raise UserError("There is nothing to score: give a FILE, or --text 'a comment'.")
    settings = read_settings(config, model=model, device=device)
    policies = read_policies(config, threshold)

    from deadpan.worker.config.detector import load_detector
    from deadpan.worker.files.comments import read_labelled

    columns = Columns.parse(column)
    earlier = read_labelled(history, replace(columns, required=bool(text))) if history else ()
    sink = PrintSink(form, everything=True)
    if text:
        typed = _typed(text, {"parent_text": parent, **typed_fields(subreddit, author)})
        for batch in load_detector(settings, policies).score_batches(typed, earlier, apart=True):
            sink.send(batch)
        return
    if out:
        check_output(out, [file or Path("-"), history])
    load = partial(load_detector, settings, policies)
    _score_file(file, columns, load, earlier, settings.batch_size, out or sink)


def _typed(texts: list[str], fields: dict[str, str | None]) -> list[Comment]:
    from deadpan.messages.parsing import parse_comment

    try:
        return [parse_comment({"body": body, **fields}, escaped=False) for body in texts]
    except BadComment as cause:
        raise UserError(f"Can't score that --text: {cause}.") from cause


def _score_file(
    path: Path | None,
    columns: Columns,
    load: Callable[[], "Detector"],
    history: Iterable["Labelled"],
    size: int,
    destination: Path | PrintSink,
) -> None:
    from deadpan.worker.analysis.scored_file import open_file, write_scored

    to_file = isinstance(destination, Path)
    with open_file(path, columns, Filters(), needs_dates=not to_file) as opened:
        batches = opened.score(load(), size, history)
        if isinstance(destination, Path):
            write_scored(destination, opened, (result for batch in batches for result in batch))
            return
        rejected = 0
        for batch in batches:
            verdicts, rejections = [], []
            for row, comment, verdict, note in batch:
                if verdict and isinstance(comment, Comment):
                    verdicts.append(ScoredComment(verdict, comment.body))
                else:
                    rejections.append(Rejection(opened.checker.where(row), note))
            destination.send(verdicts, rejections)
            rejected += len(rejections)
    if rejected:
        log.warning(
            "%d rows have no verdict. Match the others by their line, or use --out.", rejected
        )
