"""`report`."""

import logging
import sys
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from deadpan.errors import UserError
from deadpan.messages.verdict import Verdict
from deadpan.worker.commands.options import (
    Config,
    MetricsPort,
    OutputFormat,
    read_settings,
)
from deadpan.worker.commands.output import Format, write_lines
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.service.logs import printable
from deadpan.worker.service.monitor import start_service

log = logging.getLogger(__name__)


def report(
    source: Annotated[
        str | None, typer.Argument(metavar="[-]", help="Read a pipe, even if Kafka is set up.")
    ] = None,
    send: Annotated[
        bool, typer.Option("--send", help="Really report. Without it, a dry run.")
    ] = False,
    threads: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only where the title or flair holds this.")
    ] = None,
    daily_cap: Annotated[int, typer.Option(min=0, help="The most reports in 24 hours.")] = 50,
    ledger: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Remembers reports. Unset, it is in your data folder."),
    ] = None,
    notify: Annotated[
        str | None, typer.Option(metavar="URL", help="Tell a chat or a webhook, through Apprise.")
    ] = None,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Only what your language model finds sarcastic.")
    ] = False,
    hostile: Annotated[
        bool, typer.Option("--hostile", help="Only what it finds to mock someone present.")
    ] = False,
    form: OutputFormat = Format.AUTO,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Report flags to moderators, on their platform or in a chat. It never removes anything."""
    from deadpan.messages.json_objects import MAX_LINE
    from deadpan.worker.platforms.registry import open_reporters
    from deadpan.worker.platforms.reports import PHRASES, FlagReporter, ReportOutcome, ReportResult
    from deadpan.worker.store.ledger import Ledger, default_ledger

    settings = read_settings(config, metrics_port=metrics_port, notify_url=notify)
    from_kafka = bool(settings.kafka_brokers) and not source
    if source not in (None, "-") or (not from_kafka and sys.stdin.isatty()):
        raise UserError("Pipe flags in, as in deadpan watch … | deadpan report -, or set up Kafka.")
    lifecycle = Lifecycle(["kafka"] if from_kafka else [])
    reporters = open_reporters(settings, lifecycle, sending=send)
    if not send:
        log.info("This is a dry run. --send really reports.")
    outcomes: Counter[ReportOutcome] = Counter()
    for outcome in ReportOutcome:
        metrics.REPORTS.labels(outcome)

    def handle(reporting: FlagReporter, line: bytes) -> None:
        try:
            flag = msgspec.json.decode(line, type=Verdict)
        except (ValueError, RecursionError) as cause:
            handled = ReportResult(None, None, ReportOutcome.UNREADABLE, str(cause))
        else:
            if not flag.flagged:
                return
            handled = reporting.handle(flag)
        show(handled)

    def show(handled: ReportResult) -> None:
        outcomes[handled.outcome] += 1
        metrics.REPORTS.labels(handled.outcome).inc()
        if form.is_table:
            said = [
                handled.permalink or handled.comment_id,
                PHRASES[handled.outcome],
                handled.detail,
            ]
            typer.echo(printable(": ".join(filter(None, said))))
        else:
            write_lines([handled])

    try:
        with ExitStack() as opened:
            noted = opened.enter_context(
                closing(Ledger((ledger or default_ledger()) if send else None))
            )
            reporting = FlagReporter(reporters, noted, lifecycle, send, threads, daily_cap)
            if confirm or hostile:
                from deadpan.worker.grading.grader import Grader
                from deadpan.worker.grading.stored import objection_to
                from deadpan.worker.store.schema import open_store

                grader = Grader(settings, opened.enter_context(open_store(settings)), lifecycle)
                objection = partial(objection_to, grader, confirm=confirm, hostile=hostile)
                reporting = replace(reporting, objection=objection)
            if settings.notify_url:
                from deadpan.worker.platforms.notices import Notifier

                reporting = replace(
                    reporting, notify=Notifier(settings.notify_url.get_secret_value()).send
                )
            each = partial(handle, reporting)
            if from_kafka:
                from deadpan.worker.kafka.cluster import Cluster
                from deadpan.worker.kafka.flags import follow_flags

                cluster = Cluster(settings)
                start_service(lifecycle, settings.metrics_host, settings.metrics_ports(9705))
                group = f"{settings.kafka_group_id}.report{'' if send else '-dry-run'}"
                follow_flags(cluster, group, each, lifecycle)
            else:
                for line in iter(partial(sys.stdin.buffer.readline, MAX_LINE), b""):
                    if line.strip():
                        each(line)
    finally:
        counts = (
            f"{outcomes[outcome]:,} {phrase}"
            for outcome, phrase in PHRASES.items()
            if outcomes[outcome]
        )
        log.info("Flags: %s.", ", ".join(counts) or "none")
