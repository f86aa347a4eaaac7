"""What `watch` runs beside its pipeline: the senders, and the review page."""

import logging
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from deadpan.errors import UserError
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.verdict import ScoredComment
from deadpan.worker.batch import Sink
from deadpan.worker.config.settings import Settings
from deadpan.worker.delivery.dispatcher import Dispatcher
from deadpan.worker.delivery.report import Tally, open_destinations
from deadpan.worker.delivery.rules import PHRASES, Result, Rules
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store.database import Database
from deadpan.worker.store.ledger import carry_over_ledger
from deadpan.worker.web import server

if TYPE_CHECKING:
    from deadpan.scoring.detector import Detector

log = logging.getLogger(__name__)


class OneProcess:
    """It is the pipeline's sink. Make it before the model loads, so that mistakes show at once."""

    def __init__(
        self,
        printer: Sink,
        settings: Settings,
        database: Database,
        lifecycle: Lifecycle,
        *,
        send: bool,
    ) -> None:
        self._printer, self._database, self._lifecycle = printer, database, lifecycle
        self._listener = self._dispatcher = None
        if settings.page_port is not None:
            if not settings.serve_token:
                raise UserError("The page needs a token: set DEADPAN_SERVE_TOKEN, or run init.")
            self._listener = _listen(settings.page_port)
            page_url = settings.page_url or server.address_of(self._listener)
            settings = settings.model_copy(update={"page_url": page_url})
        self._settings = settings
        if send:
            rules = Rules(settings)
            destinations = open_destinations(database, rules, lifecycle)
            self._dispatcher = Dispatcher(destinations, database, rules, lifecycle, Tally(_log))
        elif settings.notify_url:
            log.info("Nothing is sent to your chat without --send.")

    def send(self, verdicts: Sequence[ScoredComment], rejections: Sequence[Rejection]) -> None:
        if self._dispatcher:
            self._dispatcher.accept([verdict for verdict, _ in verdicts if verdict.flagged])
        self._printer.send(verdicts, rejections)

    @contextmanager
    def running(self, detector: "Detector") -> Iterator[None]:
        """If a part dies, the process stops, and its error is raised here."""
        database, lifecycle = self._database, self._lifecycle
        with ExitStack() as parts:
            if self._listener and (token := self._settings.serve_token):
                serve = partial(
                    server.run,
                    parts.enter_context(self._listener),
                    database,
                    replace(detector, explain_all=True),
                    token.get_secret_value(),
                    lifecycle,
                    self._settings,
                )
                parts.enter_context(lifecycle.beside([serve], lifecycle.stopping))
                log.info("The review page is at %s", self._settings.page_url)
            if self._dispatcher:
                lifecycle.retry("database", partial(carry_over_ledger, database))
                parts.enter_context(self._dispatcher.running())
            yield


def _listen(port: int) -> socket.socket:
    try:
        return server.listen("127.0.0.1", port)
    except UserError as error:
        said = f"Can't serve the page on port {port} ({error.__cause__})."
        raise UserError(f"{said} Stop what is using it, or set another page_port.") from error


def _log(result: Result) -> None:
    """With no link, since `forget` can't reach a log."""
    if result.destination:
        log.info("%s: %s at %s.", result.kind.title(), PHRASES[result.outcome], result.destination)
