"""`evaluate`."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from deadpan.errors import UserError
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    History,
    OutputFormat,
)
from deadpan.worker.files.writing import check_output
from deadpan.worker.output import Format, print_table, printable, write_lines
from deadpan.worker.settings import load_settings

log = logging.getLogger(__name__)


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
    settings = load_settings(config, model=names[0] if names else None, device=device)
    if report:
        check_output(report, [file, history], suffixes=())

    from deadpan.model.evaluation import summary
    from deadpan.model.evaluation.protocol import evaluate_bundle
    from deadpan.scoring.utterances import Threads
    from deadpan.worker.files.columns import Columns
    from deadpan.worker.files.comments import read_examples, read_history
    from deadpan.worker.loading import load_scorer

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
        "history": history and history.name,
        "history_rows": len(earlier or ()),
    }

    if form.is_table and not as_json:
        typer.echo("\n".join(map(printable, summary.protocol_lines(protocol))))
        heads = ["", "Rows", *(summary.FIGURE_NAMES[name] for name in summary.COMPARED)]
        for table, rows in (
            (Table("Figure", "Value"), summary.figure_rows(evaluation.figures)),
            (Table(*heads), summary.variant_rows(evaluation.figures)),
        ):
            for row in rows:
                table.add_row(*row)
            if rows:
                print_table(table)
    else:
        write_lines([{"protocol": protocol, **evaluation.figures}])
    if report:
        from deadpan.model.evaluation.report import render_report

        report.write_text(render_report(evaluation, protocol), "utf-8")
        log.info("Wrote %s.", report)
