"""`report --send` as a real process: stopped, killed, and with destinations that hang."""

import random
import subprocess
import threading
from collections import Counter
from pathlib import Path

import msgspec
import pytest

from deadpan.worker.store.deliveries import delivery_digest
from tests.harness import stored
from tests.harness.delivering import flag
from tests.harness.forked_report import start_report
from tests.harness.loopback_chat import SECRET, LoopbackChat
from tests.harness.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("every_flag")]
IN_FLIGHT = "SELECT digest FROM deliveries WHERE state = 'sending'"


def lines(numbers):
    return msgspec.json.Encoder().encode_lines(map(flag, numbers))


def test_stopping_while_a_webhook_is_down_loses_nothing_that_was_piped(chat, services):
    chat.answer = lambda notice: 503
    report = services.start("report", "-", "--send", stdin=subprocess.PIPE)
    report.popen.stdin.write(lines(range(10)))
    report.popen.stdin.flush()
    wait_until(lambda: chat.requests, "it tries")
    report.popen.stdin.write(lines(range(10, 30)))
    report.popen.stdin.flush()
    report.stop()
    assert "still waiting: 30" in report.log and SECRET not in report.log

    chat.answer = lambda notice: 200
    assert services.start("report", "-", "--send", stdin=subprocess.DEVNULL).wait() == 0
    assert len(chat.notices) == len(set(chat.notices)) == 30


def test_a_destination_that_hangs_delays_no_other(chat, services, environment):
    release = threading.Event()
    with LoopbackChat() as hanging:
        hanging.answer = lambda notice: release.wait(120) and 200
        environment(notify_url=f"{hanging.url}?rto=300,{chat.url}")
        Path("flags").write_bytes(lines(range(20)))
        with Path("flags").open() as flags:
            report = services.start("report", "-", "--send", stdin=flags)
        wait_until(lambda: len(chat.notices) == 20, "the other has them all")
        assert not hanging.notices
        release.set()
        assert report.wait() == 0 and len(hanging.notices) == 20


def test_a_full_disk_gives_one_line_that_says_what_to_send_again(chat, sqlite_store, services):
    full = "SELECT RAISE(FAIL, 'database or disk is full')"
    stored.change(f"CREATE TRIGGER full BEFORE INSERT ON deliveries BEGIN {full}; END")
    report = services.start("report", "-", "--send", stdin=subprocess.PIPE)
    report.popen.communicate(lines(range(3)))
    assert report.wait() == 1 and "Traceback" not in report.log
    assert "disk is full" in report.log and "last 3 lines" in report.log


def test_through_100_kills_outages_and_slow_answers_nothing_is_lost(
    chat, sqlite_store, environment
):
    environment(notify_url=f"{chat.url}?rto=0.5", daily_cap=1000)
    chance, count = random.Random(0), 120
    faults = ["kill before", "kill after", "kill any time", "outage", "slow"] * 20
    chance.shuffle(faults)
    kill_soon, excused = threading.Event(), Counter()

    def answer(notice):
        fault = faults.pop() if faults and chance.random() < 0.6 else None
        if fault == "kill any time":
            kill_soon.set()
        elif fault in ("kill before", "kill after"):
            report.kill()
        return {"kill before": 500, "outage": 503, "slow": None}.get(fault, 200)

    chat.answer = answer
    Path("flags").write_bytes(lines(range(count)))
    report = start_report(Path("flags"))
    try:
        while report.exitcode != 0:
            wait_until(
                lambda r=report: kill_soon.is_set() or not r.is_alive(), "an end", pause=0.01
            )
            kill_soon.clear()
            report.kill()
            report.join()
            excused.update(name for [name] in stored.query(IN_FLIGHT) if report.exitcode < 0)
            if report.exitcode:
                report = start_report(Path("flags"))
    finally:
        report.kill()

    assert not faults
    timeouts = dict(stored.query("SELECT digest, timeouts FROM deliveries WHERE due_at IS NULL"))
    for sent in map(flag, range(count)):
        digest = delivery_digest(sqlite_store, "flag", sent.comment_id)
        copies = sum(sent.permalink in notice for notice in chat.notices)
        assert 1 <= copies <= 1 + timeouts[digest] + excused[digest]
