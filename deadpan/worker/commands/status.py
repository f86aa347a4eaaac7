"""`status`."""

from typing import Annotated

import typer
from rich.table import Column, Table
from rich.text import Text

from deadpan.worker.commands.options import Config, OutputFormat
from deadpan.worker.commands.output import Format, print_table, write_lines
from deadpan.worker.service.logs import printable

_STYLES = {"ok": "green", "unset": "dim", "failed": "bold red"}


def status(
    form: OutputFormat = Format.AUTO,
    config: Config = None,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Don't load the model, which takes seconds.")
    ] = False,
) -> None:
    """Check the settings, the model, the servers and the credentials. Changes nothing."""
    from deadpan.worker.setup.checks import run_checks

    reports = run_checks(config, no_model=no_model)
    if form.is_table:
        table = Table("Check", "State", Column("Detail", overflow="fold"), box=None, pad_edge=False)
        for report in reports:
            counts_shown = (f"{what}: {count:,}" for what, count in report["counts"].items())
            detail = printable("; ".join([report["detail"], *counts_shown]))
            table.add_row(
                report["check"], Text(report["state"], _STYLES[report["state"]]), Text(detail)
            )
        print_table(table)
    else:
        write_lines(reports)
    if any(report["state"] == "failed" for report in reports):
        raise typer.Exit(1)
