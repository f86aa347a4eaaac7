"""`evaluate` and `compare`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from deadpan.errors import UserError
from deadpan.messages.columns import Columns
from deadpan.model.evaluation.page import Report
from deadpan.worker.commands import options, output
from deadpan.worker.commands.options import read_filters, read_settings
from deadpan.worker.commands.output import Format
from deadpan.worker.files.writer import PAGE_SUFFIXES, check_output, write_page
from deadpan.worker.service.logs import printable

NOT_BETTER = 3
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, on a terminal too.")]


def evaluate(
    file: Annotated[
        Path, typer.Argument(help="Labelled or graded comments: CSV, JSON or Parquet.")
    ],
    history: options.History = None,
    as_json: AsJson = False,
    report: options.Page = None,
    form: options.OutputFormat = Format.AUTO,
    model: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME_OR_DIR", help="The bundle; cascade if unset."),
    ] = None,
    device: options.Device = None,
    config: options.Config = None,
    column: options.ColumnNames = None,
) -> None:
    """Measure a model on a labelled or graded file."""
    if model and len(set(model)) > 1:
        raise UserError("evaluate measures one model. For two, use deadpan compare.")
    settings = read_settings(config, model=model[0] if model else None, device=device)
    check_output(report, [file, history], PAGE_SUFFIXES)
    from deadpan.worker.training.evaluation import evaluate_file

    figures, words = evaluate_file(file, history, Columns.parse(column), settings)
    _show(figures, words, report, as_table=form.is_table and not as_json)


def compare(
    file: Annotated[Path, typer.Argument(help="Labelled or graded comments.")],
    models: Annotated[
        list[str],
        typer.Option("--model", metavar="NAME_OR_DIR", help="Twice: the old one, then the new."),
    ],
    history: options.History = None,
    column: options.ColumnNames = None,
    subreddit: options.Subreddits = None,
    since: options.Since = None,
    until: options.Until = None,
    require_better: Annotated[
        bool,
        typer.Option("--require-better", help=f"Exit with {NOT_BETTER} unless the new one is."),
    ] = False,
    as_json: AsJson = False,
    report: options.Page = None,
    form: options.OutputFormat = Format.AUTO,
    device: options.Device = None,
    config: options.Config = None,
) -> None:
    """Say whether one model is better than another, on the same rows."""
    if len(models) != 2:
        raise UserError("Give --model twice, as in --model cascade --model mine.")
    settings, filters = read_settings(config, device=device), read_filters(subreddit, since, until)
    check_output(report, [file, history], PAGE_SUFFIXES)
    from deadpan.worker.training.evaluation import compare_on_file

    found, words = compare_on_file(models, file, history, Columns.parse(column), filters, settings)
    as_table = form.is_table and not as_json
    _show(found, words, report, as_table=as_table)
    typer.echo(words.title, err=not as_table)
    if require_better and found.conclusion != "better":
        raise typer.Exit(NOT_BETTER)


def _show(figures: object, words: Report, page: Path | None, *, as_table: bool) -> None:
    """Print the figures or the words, and write the page. Only the page has the plots."""
    if not as_table:
        output.write_lines([figures])
    for part in chain.from_iterable(words.sections.values()) if as_table else ():
        if isinstance(part, str):
            typer.echo(printable(part))
        elif not isinstance(part, dict):
            output.print_words(part)
            typer.echo()
    if page:
        write_page(page, words.as_html())
