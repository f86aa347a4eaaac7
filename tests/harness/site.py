"""The web app under waitress, behind a reverse proxy that serves it under a path prefix."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from axe_playwright_python.sync_playwright import Axe
from waitress.server import create_server

from tests.harness import stored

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


def add_to_alert(alert_id, hostile, others=(), subreddit="gardening", raised_at=1_700_000_000):
    """Puts these stored comments in an alert, which is made if need be. It takes no model."""
    stored.change(
        "INSERT INTO alerts (id, subreddit_key, raised_at, updated_at, source, actionable) VALUES "
        f"('{alert_id}', '{subreddit}', {raised_at}, {raised_at}, 'live', TRUE) "
        "ON CONFLICT DO NOTHING"
    )
    rows = [f"('{alert_id}', 't1_c{n}', {n in hostile})" for n in (*hostile, *others)]
    stored.change(
        f"INSERT INTO alert_comments (alert_id, comment_id, is_hostile) VALUES {', '.join(rows)}"
    )


def look_for_changes(page, route="queue"):
    with page.expect_response(f"**/api/{route}/changes"):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def check_access(page):
    """Nothing is too wide for a phone, and axe finds no serious fault in either theme."""
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
        assert not [v["id"] for v in found if v["impact"] in ("serious", "critical")], found
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
