"""`score`."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from deadpan.errors import BadComment, UserError
from deadpan.worker.batch import Judged
from deadpan.worker.commands.options import Config, Device, History, Model, OutputFormat, Threshold
from deadpan.worker.output import Format, PrintSink
from deadpan.worker.policy import Policies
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

    from deadpan.model.memory import MemoryDocuments
    from deadpan.worker.files.comments import read_history, read_parsed
    from deadpan.worker.files.lines import STANDARD_INPUT
    from deadpan.worker.judge import Judge
    from deadpan.worker.parsing import parse_comment
    from deadpan.worker.utterances import Threads

    try:
        typed = [parse_comment({"body": body}, escaped=False) for body in text or ()]
    except BadComment as cause:
        raise UserError(f"Can't score that --text: {cause}.") from cause
    comments = iter(typed) if text else read_parsed(file or STANDARD_INPUT, parse_comment)
    judge = Judge.load(settings, Policies(config_path(config), threshold))
    documents, threads = MemoryDocuments(judge.scorer.embedders), Threads()
    if history:
        documents.add(read_history(history, threads))

    sink = PrintSink(form, everything=True)
    while batch := list(islice(comments, settings.batch_size)):
        utterances = threads.follow(batch)
        scores = judge.scorer.score_and_remember(utterances, documents)
        verdicts = judge.verdicts(batch, utterances, scores)
        sink.send([Judged(v, comment.body) for v, comment in zip(verdicts, batch, strict=True)])
