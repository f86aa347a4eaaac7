"""The app under waitress, beside a loop that keeps its policy and its metrics fresh."""

import socket
import threading

from waitress.server import create_server

from deadpan.errors import UserError
from deadpan.scoring.detector import Detector
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store.database import Database
from deadpan.worker.store.retention import Expiry
from deadpan.worker.store.reviews import feedback_counts
from deadpan.worker.web.app import create_app

_SECONDS_BETWEEN_LOOKS = 2
_MOST_CONNECTIONS = 900  # Under the usual limit of 1,024 open files. waitress logs reaching it.
_IDLE_SECONDS = 15
_THREADS = 16  # Requests that wait in these are scored together.
# Well above the app's limit: waitress refuses by hanging up, where the app explains in JSON.
_MOST_BYTES_TAKEN_IN = 64_000_000


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(
            f"Can't listen on {host}:{port} ({error.strerror}): give another --host or --port."
        ) from error


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def run(
    listener: socket.socket,
    database: Database,
    detector: Detector,
    token: str | None,
    lifecycle: Lifecycle,
    expiry: Expiry,
    model: str | None = None,
) -> None:
    """Serves requests, and erases comments as they expire, until told to stop.

    `model` is what the command that Results prints should give as `--model`, if anything.
    """
    server = create_server(
        create_app(database, detector, token, model),
        threads=_THREADS,
        sockets=[listener],
        connection_limit=_MOST_CONNECTIONS,
        channel_timeout=_IDLE_SECONDS,
        cleanup_interval=_IDLE_SECONDS // 3,
        asyncore_use_poll=True,  # select() can't watch so many.
        ident="deadpan",
        max_request_body_size=_MOST_BYTES_TAKEN_IN,
    )
    threading.Thread(target=server.run, name="web", daemon=True).start()
    try:
        while True:
            detector.policies.reload()
            while expiry.due() and not lifecycle.stopping.is_set():
                lifecycle.retry("database", expiry.erase_some)
            counts = lifecycle.retry("database", lambda: feedback_counts(database))
            for right in (True, False):
                metrics.FEEDBACK.labels(str(right).lower()).set(counts.get(right, 0))
            lifecycle.wait(_SECONDS_BETWEEN_LOOKS)
    finally:
        server.task_dispatcher.shutdown(cancel_pending=False)
