"""Both ends of `watch -` and `ingest -`: no flag or taken line is lost unseen."""

import fcntl
import json
import os
import select
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from tests.harness import invented, stored
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.slow

LINES = [{"platform": "forum", "id": n, "body": f"Lovely, {n}. /s"} for n in range(3000)]
WATCH = [sys.executable, "-m", "deadpan", "watch", "-", "--metrics-port", "0"]


def ids(printed):
    return [json.loads(line)["comment_id"] for line in printed.split(b"\n")[:-1]]


def unread(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def watch(stdin):
    with Path("log").open("wb") as log:
        return subprocess.Popen(WATCH, stdin=stdin, stdout=subprocess.PIPE, stderr=log)


@pytest.mark.parametrize("fault", ["closed", "stalled and killed"])
def test_a_flag_that_was_not_delivered_goes_out_on_the_next_run(sqlite_store, fault):
    with invented.write("lines", LINES).open("rb") as lines, watch(lines) as process:
        delivered = b""
        if fault == "closed":
            process.stdout.close()
            assert process.wait(120) == 1 and "send them again" in Path("log").read_text()
        else:
            wait_until(lambda: unread(process.stdout) > 60_000, "the pipe is full")
            process.kill()
            delivered = process.stdout.read()
    delivered = ids(delivered) + ids(subprocess.run(WATCH, input=b"", capture_output=True).stdout)
    assert {*delivered} == {name for (name,) in stored.query("SELECT id FROM comments")} != set()
    assert not subprocess.run(WATCH, input=b"", capture_output=True).stdout


def test_on_sigterm_each_line_is_either_finished_or_left_unread(sqlite_store):
    with (
        invented.write("lines", LINES * 20).open("rb", buffering=0) as lines,
        watch(lines) as process,
    ):
        printed = process.stdout.readline()
        process.terminate()
        printed += process.stdout.read()
        assert process.wait(120) == 0
        left = [json.loads(line) for line in lines.read().splitlines()]
    taken = 20 * len(LINES) - len(left)
    assert left and ids(printed) == [f"forum:{n}" for n in range(min(taken, len(LINES)))]


def test_ingest_says_how_many_lines_it_took_while_kafka_was_away(topics, kafka_server, services):
    reading, writing = os.pipe()
    ingest = services.start("ingest", "-", stdin=reading).wait_ready()
    kafka_server.kill()
    os.write(writing, invented.write("lines", LINES[:300]).read_bytes())
    wait_until(lambda: not select.select([reading], [], [], 0)[0], "the lines are taken")
    ingest.popen.terminate()
    assert ingest.wait() == 1 and "The last 300 comments" in ingest.log
    os.close(reading), os.close(writing)
    kafka_server.start()
