"""`--column` and `--platform` for live JSON."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from deadpan.messages.columns import Columns
from deadpan.worker.platforms.pipe import PipeFeed
from docs.generate import ROOT
from tests.harness import stored

POST = "app.bsky.feed.post"


def event(key, operation="create", collection=POST, **record):
    commit = {"operation": operation, "collection": collection, "rkey": key}
    commit |= {"record": record} if record else {}
    return {
        "did": "did:plc:ann",
        "time_us": time.time_ns() // 1000,
        "kind": "commit",
        "commit": commit,
    }


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_pipe_for_jetstream_in_the_docs_gives_replies_and_deletions(sqlite_store, deadpan):
    root, parent = ({"uri": f"at://did:plc:ann/{POST}/{key}"} for key in "ab")
    events = [
        event("a", text="Rain again."),
        {"did": "did:plc:ann", "kind": "identity", "identity": {"handle": "ann.example"}},
        event("b", text="All week.", reply={"root": root, "parent": root}),
        event("c", text="Lovely. /s", reply={"root": root, "parent": parent}),
        event("d", text="I live on Alder Row."),
        event("d", "delete"),
        event("e", collection="app.bsky.feed.like", subject=root),
        event("e", "delete", "app.bsky.feed.like"),
    ]
    pipe = re.search(r"websocat .*? \|\n(.*?)\n```", (ROOT / "docs/platforms.md").read_text(), re.S)
    program = f"{shlex.quote(sys.executable)} -m deadpan watch --all --metrics-port 0"
    finished = subprocess.run(
        ["sh", "-c", pipe[1].replace("deadpan watch", program)],
        input="\n".join(map(json.dumps, events)),
        capture_output=True,
        text=True,
    )
    assert "Passed over 3 events" in finished.stderr and "Rejected" not in finished.stderr
    first, second, flag = map(json.loads, finished.stdout.splitlines()[:3])
    assert (second["parent_id"], flag["parent_id"]) == (first["comment_id"], second["comment_id"])
    assert second["context"]["parent"] and flag["context"]["parent"] and flag["actionable"]
    assert flag["permalink"] == "https://bsky.app/profile/did:plc:ann/post/c"
    assert stored.count_comments() == 3 and "alder row" not in stored.everything_stored()
    deadpan("forget", "--author", "bluesky:did:plc:ann")
    assert stored.count_comments() == 0


def test_a_named_key_beats_ours_and_a_line_keeps_its_own_platform():
    line = {"Said": "Hi.", "body": "No.", "id": 1, "user": "bot", "on": "01/02/2016"}
    Path("lines").write_text(f"{json.dumps(line)}\n{json.dumps(line | {'platform': 'other'})}\n")
    columns = Columns.parse(["text=said", "author=", "time=on", "dates=day-first"])
    with Path("lines").open() as file:
        feed = PipeFeed(threading.Event(), file.fileno(), columns=columns, platform="forum")
        first, second = feed.next_update().comments
    assert (first.body, first.author, first.created_utc) == ("Hi.", None, 1_454_284_800)
    assert (first.id, second.id) == ("forum:1", "other:1")


@pytest.mark.parametrize("command", ["watch", "ingest"])
def test_the_options_need_a_pipe(deadpan, command):
    assert "give - too" in deadpan(command, "-r", "games", "--platform", "forum", status=1).err
