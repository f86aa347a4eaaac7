import hashlib
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import pytest

from deadpan import Detector
from tests.harness import invented, stored
from tests.harness.loopback_reddit import CLIENT_ID, SECRET
from tests.harness.waiting import wait_until

ROOT = Path(__file__).parents[2]
BOT = ROOT / "examples" / "report_bot.py"


@pytest.fixture(autouse=True)
def account(reddit):
    Path("praw.ini").write_text(
        f"[DEFAULT]\nreddit_url={reddit.url}\noauth_url={reddit.url}\nclient_id={CLIENT_ID}\n"
        f"client_secret={SECRET}\nusername=bot\npassword=invented\nuser_agent=deadpan-tests\n"
    )


def pipe(flags, *options):
    lines = "".join(f"{json.dumps(flag)}\n" for flag in flags)
    command = [sys.executable, BOT, *options]
    return subprocess.run(command, input=lines, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def flag(reddit):
    """Makes a flag on one of seven comments."""
    reddit.post([invented.comment(number, body="Lovely. /s") for number in range(7)])
    evidence = {"body_sha256": hashlib.sha256(b"Lovely. /s").hexdigest(), "spans": []}

    def make(number, **fields):
        usual = {
            "actionable": True,
            "link_id": "t3_p1",
            "created_utc": time.time(),
            "reason": "Why",
        }
        return {"comment_id": f"t1_c{number}", "evidence": evidence, **usual, **fields}

    return make


def reported(reddit):
    return [report["id"] for report in reddit.reports]


def test_a_comment_goes_from_reddit_to_a_report_and_shadow_and_backfill_do_not(
    reddit, topics, postgres, services, deadpan, environment
):
    def sarcasm(number, **fields):
        return invented.comment(number, body="Lovely. /s", created_utc=int(time.time()), **fields)

    environment(kafka_partitions=1)
    Path("deadpan.toml").write_text('[subreddits.quiet]\nmode = "shadow"')
    deadpan("replay", "--publish", invented.write("dump", [sarcasm(1)]))
    reddit.post([sarcasm(2, subreddit="quiet")])
    services.start("ingest", "-r", "gardening", "quiet")
    services.start("work")
    wait_until(lambda: len(topics.read_flags()) == 2, "both flags are in the topic")
    services.start(
        "--brokers", topics.server.brokers, "--topic", topics.flags, "--report", program=[BOT]
    )

    reddit.post([sarcasm(3)])
    wait_until(lambda: reddit.reports, "the bot reports")
    assert reported(reddit) == ["t1_c3"]
    assert [(reddit.reports[0]["reason"],)] == stored.query(
        "SELECT reason FROM comments WHERE actionable"
    )
    assert not any("remove" in path for path in reddit.requests)


def test_it_reads_watch_through_a_pipe(reddit, services):
    reddit.post([invented.comment(body="Lovely. /s", created_utc=int(time.time()))])
    watch = services.start("watch", "-r", "gardening")
    pipe(wait_until(lambda: watch.rows, "watch prints"), "--report")
    assert reported(reddit) == ["t1_c0"]


def test_it_quotes_the_cue_and_leaves_an_edited_comment_alone(reddit, scorer):
    rows = [invented.comment(n, body="Yeah, because that worked so well!") for n in (1, 2)]
    verdicts = [msgspec.to_builtins(verdict) for verdict in Detector(scorer).score(rows)]
    reddit.post([rows[0], rows[1] | {"body": "Sorry."}])
    pipe([v | {"actionable": True, "created_utc": time.time()} for v in verdicts], "--report")
    [quoted] = (report["reason"] for report in reddit.reports)
    span = verdicts[0]["evidence"]["spans"][0]
    assert quoted.endswith(f': "{rows[0]["body"][span["start"] : span["end"]]}"')
    assert len(quoted) <= 100


def test_it_is_a_dry_run_unless_told_otherwise(reddit, flag):
    assert "would be reported" in pipe([flag(1)])
    assert not reddit.requests
    assert "reported" in pipe([flag(1)], "--report") and reported(reddit) == ["t1_c1"]


def test_it_reports_once_and_keeps_its_cap_across_restarts(reddit, flag):
    reddit.failures = [(429, {"retry-after": "0"})]
    options = ("--report", "--daily-cap", "3")
    pipe([flag(1), flag(1), flag(2, actionable=False), flag(3, created_utc=1), flag(4)], *options)
    assert "cap is reached" in pipe([flag(n) for n in (1, 4, 5, 6)], *options)
    assert reported(reddit) == ["t1_c1", "t1_c4", "t1_c5"]


def test_it_can_keep_to_threads_with_a_title_or_flair(reddit, flag):
    threads = [("[SERIOUS] Why?", None), ("Why?", "[Serious] replies"), ("Seriously?", "Fun")]
    for number, (title, flair) in enumerate(threads):
        post = {"id": f"p{number}", "name": f"t3_p{number}", "title": title}
        reddit.posts[number] = post | {"link_flair_text": flair}
    pipe([flag(n, link_id=f"t3_p{n}") for n in range(4)], "--report", "--threads", "[Serious]")
    assert reported(reddit) == ["t1_c0", "t1_c1"]


def test_it_skips_other_platforms(reddit, flag):
    pipe([flag(1, platform="lemmy"), flag(2, platform="reddit")], "--report")
    assert reported(reddit) == ["t1_c2"]


def test_it_imports_nothing_of_ours():
    assert not re.search(r"^\s*(from|import) deadpan", BOT.read_text(), re.MULTILINE)
