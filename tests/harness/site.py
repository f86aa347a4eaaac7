"""The web app under waitress, behind a reverse proxy that serves it under a path prefix."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from waitress.server import create_server

PREFIX = "/tools/deadpan"


class _Forwarding(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy = self.server
        if not self.path.startswith(f"{PREFIX}/"):
            self.send_error(404)
        elif proxy.failing and proxy.failing in self.path:
            self.send_error(502)  # A page of HTML, as proxies give.
        else:
            with closing(HTTPConnection("127.0.0.1", proxy.app_port)) as app:
                app.request(self.command, self.path.removeprefix(PREFIX), body, dict(self.headers))
                answer = app.getresponse()
                self.send_response(answer.status)
                for name, value in answer.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.read())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@contextmanager
def behind_a_proxy(app):
    """Gives the proxy, with its `url`. Set `failing` to a part of the paths that it should fail."""
    server = create_server(app, host="127.0.0.1", port=0)
    proxy = ThreadingHTTPServer(("127.0.0.1", 0), _Forwarding)
    proxy.app_port, proxy.failing = int(server.effective_port), None
    proxy.url = f"http://127.0.0.1:{proxy.server_port}{PREFIX}/"
    threading.Thread(target=server.run, daemon=True).start()
    threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield proxy
    finally:
        proxy.shutdown()
        proxy.server_close()
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(server.close)
