"""A webhook on loopback, which takes what Apprise sends to a json:// URL."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "an-invented-secret"


class LoopbackChat:
    def __init__(self):
        self.notices, self.requests = [], 0
        self.answer = lambda notice: 200
        """Gives a status. With None the notice arrives, and its sender is left to give up."""
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                with suppress(OSError, ValueError):  # Its sender may be killed at any moment.
                    posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                    outer.requests += 1
                    status = outer.answer(posted["message"])
                    if status in (200, None):
                        outer.notices.append(posted["message"])
                    if status:
                        self.send_response(status)
                        self.end_headers()
                    else:
                        self.rfile.read()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.block_on_close = False
        self.url = f"json://127.0.0.1:{self._server.server_port}/{SECRET}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
