"""`watch --send`: reading, scoring, sending and the page, in one process."""

import json
import subprocess
import threading
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from deadpan.worker.config.detector import load_detector
from deadpan.worker.config.loading import load_settings
from deadpan.worker.config.policies import Policies
from deadpan.worker.service.lifecycle import Lifecycle
from deploy.local.server import free_port
from tests.harness import invented
from tests.harness.delivering import store_alert
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.slow
TOKEN = "an-invented-token"


def test_a_kill_in_an_outage_loses_nothing_and_the_token_outlasts_it(
    chat, lemmy, sqlite_store, scorer, services, environment, every_flag
):
    port = free_port()
    environment(communities="games@lemmy.example", page_port=port, serve_token=TOKEN)
    store_alert(sqlite_store, scorer, "fight")
    lemmy.write("Lovely. /s")
    chat.answer = lambda notice: 503
    first = services.start("watch", "--send")
    wait_until(lambda: "reported at" in first.log, "it reports")
    first.kill()

    chat.answer = lambda notice: 200
    second = services.start("watch", "--send").wait_ready()
    wait_until(lambda: len(chat.notices) == 2, "the alert and the flag arrive")
    assert f"http://127.0.0.1:{port}/#alert=fight" in "".join(chat.notices)
    flags = f"http://127.0.0.1:{port}/api/flags"
    assert json.load(urlopen(Request(flags, headers={"Authorization": f"Bearer {TOKEN}"})))["flags"]
    with pytest.raises(HTTPError, match="401"):
        urlopen(flags)
    second.stop()
    assert len(lemmy.reports) == 1 and TOKEN not in second.log
    assert "Alert: sent to the chat" in second.log


def test_when_a_pipe_ends_what_is_waiting_is_sent_first(chat, services, environment, every_flag):
    environment(page_port=0, serve_token=TOKEN)
    watch = services.start("watch", "-", "--send", stdin=subprocess.PIPE)
    comment = invented.comment(body="Lovely. /s", created_utc=int(time.time()))
    watch.popen.communicate(json.dumps(comment).encode())
    assert watch.wait() == 0 and len(watch.rows) == len(chat.notices) == 1


def test_with_nowhere_to_send_it_says_so_at_once(deadpan):
    assert "DEADPAN_NOTIFY_URL" in deadpan("watch", "-", "--send", status=1).err


def test_a_part_that_dies_takes_the_others_down():
    lifecycle = Lifecycle()
    parts = [lambda: 1 / 0, lambda: lifecycle.wait(600)]
    with pytest.raises(ZeroDivisionError), lifecycle.beside(parts, threading.Event()):
        lifecycle.wait(600)


def test_our_own_accounts_are_never_flagged(environment):
    environment(reddit_username="My_Bot", lemmy_account="bot@lemmy.example")
    comments = [
        {"author": "my_bot"},
        {"author": "Bot@lemmy.example", "platform": "piefed"},
        {"author": "bot"},
    ]
    detector = load_detector(load_settings(), Policies())
    verdicts = detector.score([comment | {"body": "Lovely. /s"} for comment in comments])
    assert [verdict.flagged for verdict in verdicts] == [False, False, True]
