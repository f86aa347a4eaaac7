"""`/metrics`, `/healthz` and `/readyz`, served from a background thread."""

import logging
import sys
import threading
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from deadpan.errors import UserError
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.service.logs import set_up_logs

log = logging.getLogger(__name__)


class _ProbeServer(ThreadingHTTPServer):
    def handle_error(self, request: object, client_address: object) -> None:
        """A probe that hangs up is no fault of ours."""
        if not isinstance(sys.exception(), OSError):
            log.exception("Failed to answer a probe.")


def start_service(lifecycle: Lifecycle, host: str, ports: Sequence[int]) -> None:
    """From here on, log, stop and answer probes as a service does, on the first free port."""
    set_up_logs(service=True)
    lifecycle.stop_on_signals()
    metrics.READY.set_function(lambda: lifecycle.problem() is None)

    class ProbeHandler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body = _answer(self.path.partition("?")[0], lifecycle)
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Probes and scrapes would drown the log."""

    for port in ports:
        try:
            server = _ProbeServer((host, port), ProbeHandler)
        except OSError as error:
            cause = error.strerror
        else:
            threading.Thread(target=server.serve_forever, name="monitor", daemon=True).start()
            log.info("Metrics are at http://%s:%d/metrics", host, server.server_port)
            return
    raise UserError(f"Can't serve metrics on {host}:{port} ({cause}): give another --metrics-port.")


def _answer(path: str, lifecycle: Lifecycle) -> tuple[int, bytes]:
    if path == "/metrics":
        return 200, generate_latest()
    if path == "/healthz":
        return (503, b"stuck\n") if lifecycle.stuck() else (200, b"ok\n")
    if path == "/readyz":
        problem = lifecycle.problem()
        return (503, f"{problem}\n".encode()) if problem else (200, b"ready\n")
    return 404, b"There is /metrics, /healthz and /readyz.\n"
