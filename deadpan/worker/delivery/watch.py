"""What `watch` does: the pipeline, the senders and the review page, in one process."""

import logging
import os
import socket
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from deadpan.errors import UserError
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.verdict import ScoredComment
from deadpan.worker.batch import Sink
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.delivery.destinations import ChatDestination, open_destinations
from deadpan.worker.delivery.dispatcher import Dispatcher
from deadpan.worker.delivery.rules import Result, Rules, Tally
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.service.monitor import start_service
from deadpan.worker.store.database import Database
from deadpan.worker.store.deliveries import State
from deadpan.worker.store.ledger import carry_over_ledger
from deadpan.worker.store.outbox import mark_printed, unprinted_flags
from deadpan.worker.stream.live_source import LiveInputs, LiveSource
from deadpan.worker.web import server

if TYPE_CHECKING:
    from deadpan.worker.stream.pipeline import Pipeline

log = logging.getLogger(__name__)


def run_watch(
    inputs: LiveInputs, settings: Settings, policies: Policies, printer: Sink, *, send: bool
) -> None:
    """Run until told to stop. If one part dies, all of them stop, and its error is raised here."""
    lifecycle, listener, dispatcher = Lifecycle(["database"]), None, None
    with Database.from_settings(settings) as database, ExitStack() as parts:
        # Whatever may show a mistake in the settings comes before the model, which takes seconds.
        feeds = inputs.open(settings, lifecycle, database)
        if settings.page_port is not None:
            listener = parts.enter_context(_listen(settings, settings.page_port))
            page_url = settings.page_url or server.address_of(listener)
            settings = settings.model_copy(update={"page_url": page_url})
        if send:
            rules = Rules(settings)
            destinations = open_destinations(database, rules, lifecycle)
            chats = [d.name for d in destinations if isinstance(d, ChatDestination)]
            tally = Tally(partial(_log, chats))
            dispatcher = Dispatcher(destinations, database, rules, lifecycle, tally)
        elif settings.notify_url:
            log.info("Nothing is sent to your chat without --send.")
        start_service(lifecycle, settings.metrics_host, settings.metrics_ports(9703))
        from deadpan.worker.stream.pipeline import Pipeline

        pipeline = Pipeline.for_service(database, settings, policies, lifecycle)
        pipeline.outbox = [feed.server or feed.name for feed in feeds]
        sink = _WatchSink(printer, dispatcher, database, lifecycle)
        if dispatcher:
            lifecycle.retry("database", partial(carry_over_ledger, database))
        if flags := lifecycle.retry("database", lambda: unprinted_flags(database, pipeline.outbox)):
            log.info(
                "Printing %d flags that an earlier run stored and never delivered.", len(flags)
            )
            sink.send(flags, [])
        source = parts.enter_context(LiveSource(feeds, database, lifecycle))
        if listener:
            parts.enter_context(_serving(listener, pipeline))
        if dispatcher:
            parts.enter_context(dispatcher.running())
        pipeline.run(source, sink)


@dataclass
class _WatchSink:
    """It loses no flag, though the reader of standard output may stall or go away.

    The pipeline puts each flag in the outbox as it stores it. This takes it out once printed.
    """

    printer: Sink
    dispatcher: Dispatcher | None
    database: Database
    lifecycle: Lifecycle

    def send(self, verdicts: Sequence[ScoredComment], rejections: Sequence[Rejection]) -> None:
        flags = [verdict for verdict, _ in verdicts if verdict.flagged]
        if self.dispatcher:
            self.dispatcher.accept(flags)
        try:
            self.lifecycle.retry("standard output", lambda: self.printer.send(verdicts, rejections))
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python's last flush would fail too.
            raise UserError(
                f"Standard output was closed. The next run prints the {len(flags)} flags that may "
                "not have been delivered."
            ) from None
        if ids := [flag.comment_id or "" for flag in flags]:
            self.lifecycle.retry("database", partial(mark_printed, self.database, ids))


def _listen(settings: Settings, port: int) -> socket.socket:
    if not settings.serve_token:
        raise UserError("The page needs a token: set DEADPAN_SERVE_TOKEN, or run init.")
    try:
        return server.listen("127.0.0.1", port)
    except UserError as error:
        said = f"Can't serve the page on port {port} ({error.__cause__})."
        raise UserError(f"{said} Stop what is using it, or set another page_port.") from error


def _serving(listener: socket.socket, pipeline: "Pipeline") -> AbstractContextManager[None]:
    settings, lifecycle = pipeline.settings, pipeline.lifecycle
    assert settings.serve_token
    token = settings.serve_token.get_secret_value()
    detector = replace(pipeline.detector, explain_all=True)
    serve = partial(server.run, listener, pipeline.database, detector, token, lifecycle, settings)
    log.info("The review page is at %s", settings.page_url)
    return lifecycle.beside([serve], lifecycle.stopping)


def _log(chats: Sequence[str], result: Result) -> None:
    """The line has no link, since `forget` can't reach a log."""
    if result.destination in chats and result.outcome == State.REPORTED:
        log.info("%s: sent to the chat %s.", result.kind.title(), result.destination)
    elif result.destination:
        log.info("%s: %s at %s.", result.kind.title(), result.outcome.phrase, result.destination)
