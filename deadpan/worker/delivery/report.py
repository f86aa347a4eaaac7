"""What `report` does: read flags from Kafka or a pipe, and deliver them."""

import io
import logging
import os
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from deadpan.errors import DeadpanError, UserError
from deadpan.messages.json_objects import MAX_LINE
from deadpan.messages.verdict import Verdict
from deadpan.worker.delivery.destinations import open_destinations
from deadpan.worker.delivery.dispatcher import Dispatcher
from deadpan.worker.delivery.dry_run import DryRun
from deadpan.worker.delivery.rules import Result, Rules, Tally
from deadpan.worker.grading.grader import Grader
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.service.monitor import start_service
from deadpan.worker.store.database import Database
from deadpan.worker.store.deliveries import State
from deadpan.worker.store.ledger import carry_over_ledger
from deadpan.worker.store.schema import ensure_schema

log = logging.getLogger(__name__)
_BYTES_A_READ = 1 << 20  # More than a pipe holds, so one read empties it.
_IDLE_SECONDS = 0.5
_SECONDS_TO_DRAIN = 3


def run_report(
    rules: Rules,
    show: Callable[[Result], None],
    *,
    sending: bool,
    from_kafka: bool,
    monitored: bool,
    ledger: Path | None,
) -> None:
    """Run until the pipe ends, or until told to stop. If `monitored`, it serves metrics."""
    settings, tally = rules.settings, Tally(show)
    lifecycle = Lifecycle(["kafka"] if from_kafka else [])
    if monitored:
        start_service(lifecycle, settings.metrics_host, settings.metrics_ports(9705))
    elif sending:
        lifecycle.stop_on_signals()
    with Database.from_settings(settings) as database, ExitStack() as stack:
        if rules.confirm or (rules.hostile and settings.llm_url):
            rules = replace(rules, grader=Grader(settings, database, lifecycle))
        destinations = open_destinations(database, rules, lifecycle, sending=sending)
        if sending or rules.grader:
            lifecycle.retry("deliveries", lambda: ensure_schema(database))
        stack.callback(log.info, "Flags and notices: %s.", tally)
        taker: Dispatcher | DryRun
        if sending:
            lifecycle.retry("deliveries", lambda: carry_over_ledger(database, ledger))
            taker = Dispatcher(destinations, database, rules, lifecycle, tally)
            stack.enter_context(taker.running())
        else:
            log.info("This is a dry run, for flags. deadpan alerts lists alerts. --send sends.")
            taker = DryRun(destinations, rules, lifecycle, tally)
        if not from_kafka:
            _follow_pipe(partial(_take_lines, taker), lifecycle)
            return
        from deadpan.worker.kafka.flags import follow_flags

        if sending and settings.notify_url and not settings.database_url:
            log.warning(
                "Alerts and the digest come from the workers' DEADPAN_DATABASE_URL: set it."
            )
        group = f"{settings.kafka_group_id}.report{'' if sending else '-dry-run'}"
        follow_flags(settings, group, partial(_take_lines, taker), lifecycle)


def _take_lines(taker: Dispatcher | DryRun, lines: Sequence[bytes]) -> None:
    flags: list[Verdict] = []
    for line in filter(bytes.strip, lines):
        try:
            verdict = msgspec.json.decode(line, type=Verdict)
        except (ValueError, RecursionError) as cause:
            taker.accept(flags)
            taker.show(Result(None, None, State.UNREADABLE, str(cause)))
            flags = []
        else:
            flags += [verdict] if verdict.flagged else []
    taker.accept(flags)


def _follow_pipe(take: Callable[[Sequence[bytes]], None], lifecycle: Lifecycle) -> None:
    unfinished = b""
    for chunk in _read_chunks(sys.stdin.buffer, lifecycle.stopping):
        lifecycle.moved()
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        unfinished = unfinished[:MAX_LINE]
        try:
            take(lines)
        except DeadpanError as error:
            said = f"The last {len(lines):,} lines of input may not be stored: send them again."
            raise UserError(f"{error} {said}".strip()) from error


def _read_chunks(stream: Any, stopping: threading.Event) -> Iterator[bytes]:
    """Told to stop, it empties the pipe and closes it. Its writer takes what it wrote as sent."""
    deadline = None
    while True:
        if stopping.is_set() and not deadline:
            deadline = time.monotonic() + _SECONDS_TO_DRAIN
        is_ready = _is_ready(stream)
        chunk = stream.read1(_BYTES_A_READ) if is_ready else b""
        if is_ready and not chunk:
            yield b"\n"
            return
        if deadline and (not is_ready or time.monotonic() > deadline):
            os.dup2(os.open(os.devnull, os.O_RDONLY), stream.fileno())
            yield chunk
            return
        yield chunk


def _is_ready(stream: Any) -> bool:
    with suppress(io.UnsupportedOperation):  # It is in memory.
        return bool(select.select([stream], [], [], _IDLE_SECONDS)[0])
    return True
