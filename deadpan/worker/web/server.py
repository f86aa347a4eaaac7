"""The app under waitress, beside a loop that keeps its policy and its metrics fresh."""

import logging
import secrets
import socket
import threading

from waitress.server import create_server

from deadpan.errors import UserError
from deadpan.scoring.detector import Detector
from deadpan.worker.config.detector import load_detector
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.service.monitor import start_service
from deadpan.worker.store.database import Database
from deadpan.worker.store.retention import Expiry
from deadpan.worker.store.reviews import feedback_counts
from deadpan.worker.store.schema import ensure_schema
from deadpan.worker.web.app import create_app
from deadpan.worker.web.guard import is_loopback

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 2
_MOST_CONNECTIONS = 900  # Under the usual limit of 1,024 open files. waitress logs reaching it.
_IDLE_SECONDS = 15
_THREADS = 16  # Requests that wait in these are scored together.
# Well above the app's limit: waitress refuses by hanging up, where the app explains in JSON.
_MOST_BYTES_TAKEN_IN = 64_000_000


def serve(settings: Settings, policies: Policies, host: str, port: int, *, no_token: bool) -> None:
    """Run the page as a service of its own. If the settings have no token, it makes one."""
    if no_token and (settings.serve_token or not is_loopback(host)):
        raise UserError(
            "--no-token shows stored comments to any caller, so it can't go with "
            "DEADPAN_SERVE_TOKEN, or with a --host beyond loopback: leave one out."
        )
    lifecycle = Lifecycle(["database"])
    with listen(host, port) as listener, Database.from_settings(settings) as database:
        start_service(lifecycle, settings.metrics_host, settings.metrics_ports(9704))
        detector = load_detector(settings, policies, explain_all=True)
        lifecycle.retry("database", lambda: ensure_schema(database))
        address = address_of(listener)
        if settings.serve_token or no_token:
            token = settings.serve_token.get_secret_value() if settings.serve_token else None
            log.info("The page is at %s", address)
        else:
            token = secrets.token_urlsafe(24)
            log.info("Open %s#token=%s to sign in. It holds until serve stops.", address, token)
        run(listener, database, detector, token, lifecycle, settings)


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
    settings: Settings,
) -> None:
    """Serve requests, and erase comments as they expire, until told to stop."""
    expiry = Expiry(database, settings, detector.scorer.reach)
    model = settings.model if "model" in settings.model_fields_set else None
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
