"""What `report` does: read flags from Kafka or a pipe, and deliver them."""

import io
import logging
import os
import select
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from deadpan.errors import DeadpanError, Outage, UserError
from deadpan.messages.json_objects import MAX_LINE
from deadpan.messages.verdict import Verdict
from deadpan.worker.delivery.destinations import ChatDestination, Destination, PlatformDestination
from deadpan.worker.delivery.dispatcher import Dispatcher
from deadpan.worker.delivery.dry_run import DryRun
from deadpan.worker.delivery.notices import Notices
from deadpan.worker.delivery.rules import PHRASES, Result, Rules
from deadpan.worker.grading.grader import Grader
from deadpan.worker.platforms.registry import open_reporters
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store.database import Database
from deadpan.worker.store.deliveries import State
from deadpan.worker.store.ledger import carry_over_ledger
from deadpan.worker.store.schema import ensure_schema

log = logging.getLogger(__name__)
_BYTES_A_READ = 1 << 20  # More than a pipe holds, so one read empties it.
_IDLE_SECONDS = 0.5
_SECONDS_TO_DRAIN = 3


class Tally:
    """Counts and shows each result. Threads may share it."""

    def __init__(self, show: Callable[[Result], None]) -> None:
        self._show, self._counts, self._lock = show, Counter[State](), threading.Lock()
        for state in PHRASES:
            metrics.REPORTS.labels("flag", state)

    def __call__(self, result: Result) -> None:
        metrics.REPORTS.labels(result.kind, result.outcome).inc()
        with self._lock:
            self._counts[result.outcome] += 1
            self._show(result)

    def __str__(self) -> str:
        counts = (f"{n:,} {phrase}" for s, phrase in PHRASES.items() if (n := self._counts[s]))
        return ", ".join(counts) or "none"


def open_destinations(
    database: Database, rules: Rules, lifecycle: Lifecycle, *, sending: bool = True
) -> list[Destination]:
    """Raises `UserError` for a wrong password or URL. A platform that is down holds nothing up."""
    settings = rules.settings
    reporters = open_reporters(settings, lifecycle, sending=sending)
    found: list[Destination] = [PlatformDestination(n, r, rules) for n, r in reporters.items()]
    if settings.notify_url:
        from deadpan.worker.delivery.chat import open_chats

        chats = open_chats(settings.notify_url.get_secret_value())
        found += [ChatDestination(chat, Notices(database, settings), rules) for chat in chats]
    if sending and not found:
        raise UserError(
            "There is nowhere to send to: set DEADPAN_NOTIFY_URL for a chat, or an account with "
            "DEADPAN_LEMMY_ACCOUNT and DEADPAN_LEMMY_PASSWORD, or with DEADPAN_REDDIT_USERNAME and "
            "DEADPAN_REDDIT_PASSWORD."
        )
    for reporter in reporters.values() if sending else ():
        try:
            reporter.sign_in()
        except Outage as outage:
            log.warning("Can't sign in as %s yet. %s", reporter.account, outage)
    return found


def run_report(
    rules: Rules,
    lifecycle: Lifecycle,
    show: Callable[[Result], None],
    *,
    sending: bool,
    from_kafka: bool,
    ledger: Path | None,
) -> None:
    settings, tally = rules.settings, Tally(show)
    with Database.from_settings(settings) as database:
        destinations = open_destinations(database, rules, lifecycle, sending=sending)
        needs_grader = rules.confirm or (rules.hostile and settings.llm_url)
        grader = Grader(settings, database, lifecycle) if needs_grader else None
        if sending or grader:
            lifecycle.retry("deliveries", lambda: ensure_schema(database))
        taker: Dispatcher | DryRun
        if sending:
            lifecycle.retry("deliveries", lambda: carry_over_ledger(database, ledger))
            taker = Dispatcher(destinations, database, rules, lifecycle, tally, grader)
        else:
            log.info("This is a dry run, for flags. deadpan alerts lists alerts. --send sends.")
            taker = DryRun(destinations, rules, lifecycle, tally, grader)
        if sending and from_kafka and settings.notify_url and not settings.database_url:
            log.warning(
                "Alerts and the digest come from the workers' DEADPAN_DATABASE_URL: set it."
            )
        take = partial(_take_lines, taker)
        try:
            with taker.running():
                if from_kafka:
                    from deadpan.worker.kafka.cluster import Cluster
                    from deadpan.worker.kafka.flags import follow_flags

                    group = f"{settings.kafka_group_id}.report{'' if sending else '-dry-run'}"
                    follow_flags(Cluster(settings), group, lambda line: take([line]), lifecycle)
                else:
                    _follow_pipe(take, lifecycle)
        finally:
            log.info("Flags and notices: %s.", tally)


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
