import os
import signal
import time
from collections import defaultdict

import pytest

from tests.faults.crashing import POINTS
from tests.faults.ledger import expected_counts
from tests.harness import invented, stored
from tests.harness.waiting import wait_until


def test_a_worker_killed_at_each_point_of_the_commit_order(ledger, services, crashing):
    ledger.feed(1500)
    for point in POINTS:
        worker = crashing(point, "work")
        assert worker.wait() == -signal.SIGKILL, worker.log
    services.start("work")
    ledger.check()


def test_sigterm_in_the_middle_of_a_batch_drains_it(ledger, services, crashing):
    ledger.feed(1000)
    assert crashing("after the database commit", "work", signal="SIGTERM").wait() == 0
    flags = stored.query("SELECT count(*) FROM comments WHERE flagged")[0][0]
    assert 0 < stored.count_comments() < 1000
    assert len(ledger.topics.read_flags()) == flags

    worker = services.start("work")
    ledger.check()
    assert worker.metric("deadpan_comments_total", outcome="resent") == 0


@pytest.mark.parametrize(
    "point",
    [
        "inside the database transaction",
        "after the database commit",
        "inside the Kafka transaction",
    ],
)
def test_a_worker_frozen_past_its_session_and_woken(ledger, services, crashing, point):
    ledger.feed(600)
    frozen = crashing(point, "work", signal="SIGSTOP")
    wait_until(lambda: _is_frozen(frozen), "the worker has frozen")
    other = services.start("work")
    ledger.check()

    frozen.popen.send_signal(signal.SIGCONT)
    other.stop()
    ledger.feed(300)
    ledger.check()
    frozen.stop()


def _is_frozen(process):
    return os.waitid(os.P_PID, process.popen.pid, os.WSTOPPED | os.WNOHANG) is not None


def test_a_killed_replay_resumes_and_repeats_only_identical_flags(deadpan, crashing, environment):
    environment(batch_size=50)
    comments = invented.stream(600)
    dump = invented.write("dump.ndjson", comments)
    expected = deadpan("replay", dump, "--fresh").rows

    printed = []
    for point in ("inside the database transaction", "after the database commit", "after sending"):
        process = crashing(point, "replay", dump)
        assert process.wait() == -signal.SIGKILL
        printed += process.rows
    last = deadpan("replay", dump)

    assert "Resuming dump.ndjson after line" in last.err
    copies = defaultdict(list)
    for flag in printed + last.rows:
        copies[flag["comment_id"]].append(flag)
    assert all(copy == same[0] for same in copies.values() for copy in same)
    assert any(len(same) > 1 for same in copies.values())
    scores = {flag["comment_id"]: flag["score"] for flag in expected}
    assert {name: same[0]["score"] for name, same in copies.items()} == pytest.approx(
        scores, abs=1e-4
    )
    assert stored.document_counts() == expected_counts(comments)


@pytest.mark.parametrize("point", ["after the database commit", "after advancing"])
def test_a_killed_watch_loses_no_flag_and_a_stopped_one_repeats_none(
    reddit, services, crashing, point
):
    comments = invented.stream(200, start=int(time.time()))
    reddit.post(comments)
    crashed = crashing(point, "watch", "-r", "all")
    assert crashed.wait() == -signal.SIGKILL

    second = services.start("watch", "-r", "all").wait_ready()
    wait_until(lambda: stored.count_comments() == 200, "all are stored")
    second.stop()
    flagged = {name for (name,) in stored.query("SELECT id FROM comments WHERE flagged")}
    assert {flag["comment_id"] for flag in crashed.rows + second.rows} == flagged

    third = services.start("watch", "-r", "all").wait_ready()
    wait_until(lambda: third.metric("deadpan_comments_total", outcome="duplicate") == 200, "seen")
    third.stop()
    assert third.rows == []
