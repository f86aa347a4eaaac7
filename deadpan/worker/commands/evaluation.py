"""`evaluate` and `compare`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from deadpan.errors import UserError
from deadpan.messages.fields import Columns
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
    read_settings,
)
from deadpan.worker.commands.output import Format, cell, print_table, write_lines
from deadpan.worker.files.writer import PAGE_SUFFIXES, check_output, write_page
from deadpan.worker.service.logs import printable

if TYPE_CHECKING:
    from deadpan.model.evaluation.comparison import Comparison
    from deadpan.model.scorer import Scorer
    from deadpan.worker.config.settings import Settings

log = logging.getLogger(__name__)
NOT_BETTER = 3


def evaluate(
    file: Annotated[
        Path, typer.Argument(help="Labelled or graded comments: CSV, JSON or Parquet.")
    ],
    history: History = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, on a terminal too.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", dir_okay=False, help="Write a page of plots.")
    ] = None,
    form: OutputFormat = Format.AUTO,
    model: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME_OR_DIR", help="The bundle; cascade if unset."),
    ] = None,
    device: Device = None,
    config: Config = None,
    column: ColumnNames = None,
) -> None:
    """Measure a model on a labelled or graded file."""
    names = model or []
    if len(set(names)) > 1:
        raise UserError("evaluate measures one model. For two, use deadpan compare.")
    settings = read_settings(config, model=names[0] if names else None, device=device)
    if report:
        check_output(report, [file, history], PAGE_SUFFIXES)

    from deadpan.model.evaluation import report as evaluation_report
    from deadpan.model.evaluation.protocol import evaluate_bundle
    from deadpan.scoring.utterances import Threads
    from deadpan.worker.config.detector import load_scorer
    from deadpan.worker.files.comments import read_examples, read_history

    threads = Threads()
    earlier = (
        list(read_history(history, threads, Columns.parse(column, required=False)))
        if history
        else None
    )
    examples = read_examples(file, threads, Columns.parse(column))
    scorer = load_scorer(settings)
    evaluation = evaluate_bundle(scorer, examples, earlier)
    protocol = {
        "model": scorer.id,
        "threshold": scorer.threshold,
        "file": file.name,
        "rows": len(examples),
        "sarcastic_share": round(evaluation.sarcastic_share, 4),
        "unsure_rows": len(examples) - len(evaluation.labels),
        "weighted": evaluation.is_weighted,
        "history": history and history.name,
        "history_rows": len(earlier or ()),
    }

    if form.is_table and not as_json:
        typer.echo("\n".join(map(printable, evaluation_report.protocol_lines(protocol))))
        heads = [
            "",
            "Rows",
            *(evaluation_report.FIGURE_NAMES[name] for name in evaluation_report.COMPARED),
        ]
        for table, rows in (
            (Table("Figure", "Value"), evaluation_report.figure_rows(evaluation.figures)),
            (Table(*heads), evaluation_report.variant_rows(evaluation.figures)),
        ):
            for row in rows:
                table.add_row(*(cell(text.replace("\n", ", ")) for text in row))
            if rows:
                print_table(table)
    else:
        write_lines([{"protocol": protocol, **evaluation.figures}])
    if report:
        write_page(report, evaluation_report.render_report(evaluation, protocol))


def compare(
    file: Annotated[Path, typer.Argument(help="Labelled or graded comments.")],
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
    settings, filters = read_settings(config, device=device), read_filters(subreddit, since, until)
    if report:
        check_output(report, [file, history], PAGE_SUFFIXES)

    from deadpan.model.evaluation import comparison_report
    from deadpan.model.evaluation.comparison import compare_models
    from deadpan.scoring.utterances import Threads
    from deadpan.worker.files.comments import read_history
    from deadpan.worker.training.datasets import rows_to_compare

    first, second = (_load_for_comparison(settings, name) for name in models)
    threads, optional = Threads(), Columns.parse(column, required=False)
    earlier = list(read_history(history, threads, optional)) if history else []
    bundles = first.bundle, second.bundle
    rows = rows_to_compare(file, bundles, filters, Columns.parse(column), threads)
    comparison, curves = compare_models(first, second, rows.examples, earlier)
    comparison.notes += rows.notes
    if not rows.fair:
        comparison.conclusion, comparison.fair = "can't tell", False

    if report:
        write_page(report, comparison_report.render_comparison(comparison, curves))
    if form.is_table and not as_json:
        _print_comparison(comparison)
    else:
        write_lines([comparison])
        log.info("%s", comparison_report.conclusion(comparison))
    if require_better and comparison.conclusion != "better":
        raise typer.Exit(NOT_BETTER)


def _load_for_comparison(settings: "Settings", name: str) -> "Scorer":
    """`DEADPAN_SCREEN` applies only to a model that has a screen."""
    from deadpan.model.bundle import load_bundle
    from deadpan.worker.config.detector import load_scorer

    screen = settings.screen and load_bundle(name).manifest.screen is not None
    return load_scorer(settings.model_copy(update={"model": name, "screen": screen}))


def _print_comparison(comparison: "Comparison") -> None:
    from deadpan.model.evaluation import comparison_report as words

    typer.echo(printable(words.method(comparison)))
    tables = {"Figures": words.figure_rows(comparison)}
    if comparison.disagreements:
        tables |= {words.DISAGREEMENTS: words.disagreement_rows(comparison)}
    for title, (heads, *rows) in tables.items():
        table = Table(*(Column(head, overflow="fold") for head in heads), title=title)
        for row in rows:
            table.add_row(*(cell(text.replace("\n", " ")) for text in row))
        print_table(table)
    typer.echo(words.grounds(comparison))
    typer.echo(words.conclusion(comparison))
