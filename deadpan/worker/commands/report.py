"""`report`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deadpan.errors import UserError
from deadpan.worker.commands.options import Config, MetricsPort, OutputFormat, read_settings
from deadpan.worker.commands.output import Format, write_lines
from deadpan.worker.service.logs import printable

if TYPE_CHECKING:
    from deadpan.worker.delivery.rules import Result


def report(
    source: Annotated[
        str | None, typer.Argument(metavar="[-]", help="Read a pipe, even if Kafka is set up.")
    ] = None,
    send: Annotated[
        bool, typer.Option("--send", help="Really send. Without it, a dry run.")
    ] = False,
    threads: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only where the title or flair holds this.")
    ] = None,
    daily_cap: Annotated[
        int | None, typer.Option(min=0, help="The most for a community in 24 hours; 50 if unset.")
    ] = None,
    ledger: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="An earlier release's ledger, to carry over."),
    ] = None,
    notify: Annotated[
        str | None, typer.Option(metavar="URL", help="Tell a chat or a webhook, through Apprise.")
    ] = None,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Only flags that your language model finds sarcastic.")
    ] = False,
    hostile: Annotated[
        bool, typer.Option("--hostile", help="Only hostile flags, even with send_every_flag.")
    ] = False,
    form: OutputFormat = Format.AUTO,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Report flags from Kafka or a pipe, and tell a chat of alerts. It never removes anything."""
    from deadpan.worker.delivery.report import run_report
    from deadpan.worker.delivery.rules import Rules

    settings = read_settings(
        config, metrics_port=metrics_port, notify_url=notify, daily_cap=daily_cap
    )
    from_kafka = bool(settings.kafka_brokers) and not source
    if source not in (None, "-") or (not from_kafka and sys.stdin.isatty()):
        raise UserError("Pipe flags in or set up Kafka, or else run deadpan watch --send.")

    def show(result: "Result") -> None:
        if form.is_table:
            typer.echo(printable(result.in_words()))
        else:
            write_lines([result])

    rules = Rules(settings, threads, confirm, hostile)
    monitored = from_kafka or metrics_port is not None
    run_report(rules, show, sending=send, from_kafka=from_kafka, monitored=monitored, ledger=ledger)
