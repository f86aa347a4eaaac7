"""`compare`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from deadpan.errors import UserError
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    History,
    OutputFormat,
    Since,
    Subreddits,
    Until,
    read_filters,
)
from deadpan.worker.files.writing import check_output, replacing
from deadpan.worker.output import Format, cell, print_table, printable, write_lines
from deadpan.worker.settings import Settings, load_settings

if TYPE_CHECKING:
    from deadpan.model.evaluation.comparison import Comparison
    from deadpan.model.scorer import Scorer

log = logging.getLogger(__name__)
NOT_BETTER = 3


def compare(
    file: Annotated[Path, typer.Argument(help="Labelled or graded comments, or a raw dump.")],
    models: Annotated[
        list[str],
        typer.Option("--model", metavar="NAME_OR_DIR", help="Twice: the old one, then the new."),
    ],
    history: History = None,
    column: ColumnNames = None,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    require_better: Annotated[
        bool,
        typer.Option("--require-better", help=f"Exit with {NOT_BETTER} unless the new one is."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, on a terminal too.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", dir_okay=False, help="Write it as a page.")
    ] = None,
    form: OutputFormat = Format.AUTO,
    device: Device = None,
    config: Config = None,
) -> None:
    """Say whether one model is better than another, on the same rows."""
    if len(models) != 2:
        raise UserError("Give --model twice, as in --model cascade --model mine.")
    settings, filters = load_settings(config, device=device), read_filters(subreddit, since, until)
    if report:
        check_output(report, [file, history], [".html", ".htm"])

    from deadpan.model.evaluation import comparison_report
    from deadpan.model.evaluation.comparison import compare_models
    from deadpan.scoring.utterances import Threads
    from deadpan.worker.files.columns import Columns
    from deadpan.worker.files.comments import read_history
    from deadpan.worker.jobs.comparing import rows_to_compare

    first, second = (_load(settings, name) for name in models)
    threads, optional = Threads(), Columns.parse(column, required=False)
    earlier = list(read_history(history, threads, optional)) if history else []
    bundles = first.bundle, second.bundle
    rows = rows_to_compare(file, bundles, filters, Columns.parse(column), threads)
    comparison, curves = compare_models(first, second, rows.examples, earlier)
    comparison.notes += rows.notes
    if not rows.fair:
        comparison.conclusion = "can't tell"

    if report:
        with replacing(report) as page:
            page.write(comparison_report.render_comparison(comparison, curves).encode())
        log.info("Wrote %s.", report)
    if form.is_table and not as_json:
        _print(comparison)
    else:
        write_lines([comparison])
        log.info("%s", comparison_report.conclusion(comparison))
    if require_better and comparison.conclusion != "better":
        raise typer.Exit(NOT_BETTER)


def _load(settings: Settings, name: str) -> "Scorer":
    """`DEADPAN_SCREEN` applies only to a model that has a screen."""
    from deadpan.model.bundle import load_bundle
    from deadpan.worker.loading import load_scorer

    screen = settings.screen and load_bundle(name).manifest.screen is not None
    return load_scorer(settings.model_copy(update={"model": name, "screen": screen}))


def _print(comparison: "Comparison") -> None:
    from deadpan.model.evaluation import comparison_report as words

    typer.echo(printable(words.method(comparison)))
    tables = {"Figures": words.figure_rows(comparison)}
    if comparison.disagreements:
        tables |= {"Where they disagree most": words.disagreement_rows(comparison)}
    for title, (heads, *rows) in tables.items():
        table = Table(*(Column(head, overflow="fold") for head in heads), title=title)
        for row in rows:
            table.add_row(*map(cell, row))
        print_table(table)
    typer.echo(words.conclusion(comparison))
