"""`report --notify`, to a webhook on loopback."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import msgspec
import pytest

from tests.harness import invented
from tests.harness.feeding import Feeder

pytestmark = pytest.mark.slow
SECRET = "an-invented-secret"


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.failures.pop() if server.failures else 200
            server.notices += [notice["message"]] * (status == 200)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.notices, server.failures = [], []
        server.url = f"json://127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def report(flags, *options):
    command = [sys.executable, "-m", "deadpan", "report", "-", *options]
    lines = b"\n".join(map(msgspec.json.encode, flags))
    environment = os.environ | {"DEADPAN_LOG_LEVEL": "debug"}
    done = subprocess.run(command, input=lines, capture_output=True, timeout=60, env=environment)
    assert done.returncode == 0 and SECRET.encode() not in done.stdout + done.stderr, done.stderr


def test_a_flag_of_any_platform_is_told_once_with_none_of_its_words(webhook, sqlite_store, scorer):
    link = "https://forum.example/c/1> @everyone"
    comment = {"platform": "forum", "id": "1", "body": "Lovely, @everyone. /s", "permalink": link}
    flags = Feeder(sqlite_store, scorer).feed([invented.pile_on()[0] | comment], source="live")
    report(flags, "--notify", webhook.url)
    assert webhook.notices == []
    webhook.failures = [500]
    for _ in range(2):
        report(flags, "--notify", webhook.url, "--send")
    [notice] = webhook.notices
    assert flags[0].reason in notice and "% likely" in notice and "@everyone" not in notice
