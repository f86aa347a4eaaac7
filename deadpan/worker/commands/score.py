"""`score`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from deadpan.errors import UserError
from deadpan.messages.columns import Columns
from deadpan.messages.typed_names import typed_fields
from deadpan.worker.commands import options
from deadpan.worker.commands.options import read_policies, read_settings
from deadpan.worker.commands.output import Format, PrintSink
from deadpan.worker.files.writer import check_output


def score(
    file: Annotated[
        Path | None, typer.Argument(help="CSV, JSON or Parquet; standard input if left out.")
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option("--text", help="Score this text; may be repeated.")
    ] = None,
    history: options.History = None,
    form: options.OutputFormat = Format.AUTO,
    model: options.Model = None,
    device: options.Device = None,
    threshold: options.Threshold = None,
    config: options.Config = None,
    column: options.ColumnNames = None,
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
    check_output(out, [file or Path("-"), history])
    from deadpan.worker.analysis.scoring import score_file, score_texts

    columns, sink = Columns.parse(column), PrintSink(form, everything=True)
    if text:
        context = {"parent_text": parent, **typed_fields(subreddit, author)}
        rows = [{"body": body, **context} for body in text]
        score_texts(rows, history, columns, settings, policies, sink)
    else:
        score_file(file, history, columns, settings, policies, out or sink)
