"""Loopback Reddit, PRAW, `ingest`, Kafka, `work`, Postgres, and a plain consumer."""

import gzip
import json
import time
from pathlib import Path

import jsonschema
import pytest

from tests.harness import invented, stored
from tests.harness.waiting import wait_until

SCHEMAS = Path(__file__).parents[3] / "docs" / "schemas"


@pytest.fixture(params=["invented", "recorded"])
def comments(request):
    if request.param == "invented":
        return invented.stream(300, start=int(time.time()))
    with gzip.open(request.getfixturevalue("real_data") / "reddit-api/stream-all.jsonl.gz") as file:
        replies = [json.loads(line)["body"] for line in file]
    pages = [reply["data"]["children"] for reply in replies if "data" in reply]
    things = {thing["data"]["id"]: thing["data"] for page in pages for thing in reversed(page)}
    return [thing | {"created_utc": time.time()} for thing in things.values()]


def test_flags_through_kafka_are_those_of_watch(
    comments, reddit, topics, postgres, services, environment
):
    environment(kafka_partitions=1, reddit_deletion_check_interval="off")
    Path("deadpan.toml").write_text("[policy]\nthreshold = 0.7")
    resurfaced = invented.comment(body="Ancient history. /s")
    reddit.post([*comments, resurfaced])
    ingest, work = services.start("ingest", "-r", "all"), services.start("work")
    alone = {"DEADPAN_DATABASE_URL": "sqlite:///watch.db"}
    watch = services.start("watch", "-r", "all", environment=alone)
    for process in (work, watch):
        wait_until(
            lambda p=process: p.metric("deadpan_comments_total") == len(comments) + 1,
            "all are done",
        )

    keyed, sent = topics.read(topics.flags), topics.read(topics.comments)
    flags = [flag for _, flag in keyed]
    assert len(flags) > 5 and all(key == flag["comment_id"] for key, flag in keyed)
    assert all(key == (c["author"] or c["id"]).lower() for key, c in sent)
    assert [f["comment_id"] for f in flags] == [f["comment_id"] for f in watch.rows]
    assert [f["score"] for f in flags] == pytest.approx([f["score"] for f in watch.rows], abs=1e-4)
    assert [f["comment_id"] for f in flags if not f["actionable"]] == ["t1_c0"]
    for name, messages in (("verdict", keyed), ("comment", sent)):
        checker = jsonschema.Draft202012Validator(
            json.loads((SCHEMAS / f"{name}.json").read_text())
        )
        assert all(checker.is_valid(message) for _, message in messages)

    assert work.metric("deadpan_comments_total", outcome="scored") == stored.count_comments()
    assert work.metric("deadpan_flags_total") == len(flags)
    assert work.metric("deadpan_flag_delay_seconds_count") == len(flags) - 1
    assert work.metric("deadpan_model_info", model=flags[0]["model"], device="cpu") == 1
    assert ingest.metric("deadpan_reddit_last_poll_timestamp_seconds") > time.time() - 60
    assert comments[0]["subreddit"] not in work.get("/metrics")[1]
    for process in (ingest, work, watch):
        process.wait_ready().stop()
        assert all("level" in json.loads(line) for line in process.log.splitlines())


def test_ingest_erases_what_reddit_has_deleted(reddit, topics, postgres, services, deadpan):
    deadpan("replay", invented.write("dump", [invented.comment(1), invented.comment(2)]))
    reddit.post([invented.comment(1, body="[removed]"), invented.comment(2)])
    services.start("ingest", "-r", "soup")
    services.start("work")
    wait_until(lambda: stored.count_comments() == 1, "one is erased")
    assert stored.query("SELECT id FROM comments") == [("t1_c2",)]
