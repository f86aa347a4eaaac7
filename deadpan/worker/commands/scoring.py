"""`score`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from deadpan.errors import BadComment, UserError
from deadpan.worker.commands.options import Config, Device, History, Model, OutputFormat, Threshold
from deadpan.worker.output import Format, PrintSink
from deadpan.worker.policies import Policies
from deadpan.worker.settings import config_path, load_settings


def score(
    file: Annotated[
        Path | None, typer.Argument(help="JSON Lines or CSV; standard input if left out.")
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
) -> None:
    """Print one verdict for each row, in order. Nothing is stored, and no label is read."""
    if text and file:
        raise UserError("Give either a FILE or --text, not both.")
    if not (text or file) and sys.stdin.isatty():
        raise UserError("There is nothing to score: give a FILE, or --text 'a comment'.")
    settings = load_settings(config, model=model, device=device)

    from deadpan.messages.parsing import parse_comment
    from deadpan.worker.files.comments import read_labelled, read_parsed
    from deadpan.worker.files.lines import STANDARD_INPUT
    from deadpan.worker.loading import load_detector

    try:
        typed = [parse_comment({"body": body}, escaped=False) for body in text or ()]
    except BadComment as cause:
        raise UserError(f"Can't score that --text: {cause}.") from cause
    comments = iter(typed) if text else read_parsed(file or STANDARD_INPUT, parse_comment)
    detector = load_detector(settings, Policies(config_path(config), threshold))
    earlier = read_labelled(history) if history else ()

    sink = PrintSink(form, everything=True)
    for batch in detector.score_batches(comments, earlier, settings.batch_size):
        sink.send(batch)
