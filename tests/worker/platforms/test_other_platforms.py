"""Nothing in the core takes another platform's comment for Reddit's."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import msgspec
import pytest

from deadpan import Detector
from deadpan.messages.names import shown_name, typed_key
from deadpan.messages.parsing import parse_comment
from deadpan.messages.typed_names import typed_fields
from deadpan.worker.config.policies import Policies
from deadpan.worker.platforms.registry import locate
from deadpan.worker.web.app import create_app
from tests.harness import invented, stored
from tests.harness.feeding import Feeder
from tests.harness.loopback_lemmy import SOFTWARE, LoopbackLemmy, settings_for
from tests.harness.waiting import wait_until
from tests.harness.watching import Watching

pytestmark = pytest.mark.slow

GAMES = "games@lemmy.example"


@pytest.fixture(autouse=True)
def every_flag(environment):
    environment(send_every_flag=True)


def on_lemmy(number, **fields):
    return {
        "schema": 1,
        "platform": "lemmy",
        "id": f"https://far.example/comment/{number}",
        "permalink": f"https://lemmy.example/comment/9{number}",
        "author": f"Ann{number}@far.example",
        "subreddit": GAMES,
        "body": f"Lovely, {number}. /s",
    } | fields


@pytest.mark.parametrize(
    ("fields", "wanted"),
    [
        ({"platform": "My Forum", "id": 12, "parent_id": "t1_x"}, ("my-forum:12", "my-forum:t1_x")),
        ({"platform": "forum", "id": "forum:12"}, ("forum:12", None)),
        ({"platform": "Reddit", "id": "k1"}, ("t1_k1", None)),
        (
            {"schema": 1, "id": "k1", "parent_id": "https://a.example/1"},
            ("t1_k1", "https://a.example/1"),
        ),
    ],
)
def test_ids_never_collide_with_reddits(fields, wanted):
    comment = parse_comment({"body": "Hi."} | fields)
    assert (comment.id, comment.parent_id) == wanted


@pytest.mark.parametrize(
    "link", ["javascript:alert(1)", "/r/x/comments/1/", "https://a.example/\n", 7]
)
def test_only_a_web_address_is_a_link(link):
    assert parse_comment(on_lemmy(1, permalink=link)).link is None


def test_the_same_names_on_two_platforms_share_nothing(database, scorer):
    def reply_score(**fields):
        reply = invented.comment(999, body="What a good plan.", **fields)
        [verdict] = Feeder(database, scorer).feed([reply])
        return verdict.context.author_comments, verdict.context.subreddit_comments

    Feeder(database, scorer).feed([invented.comment(n, body="Lovely. /s") for n in range(3)])
    assert reply_score(platform="forum") == (0, 0) and reply_score() == (3, 3)
    counts = stored.document_counts()
    assert (counts["all", ""], counts["all", "forum"]) == ((4, 4, 3), (1, 1, 0))


@pytest.mark.parametrize("batches", [[[0], [1]], [[1], [0]], [[0, 1]], [[1, 0]]], ids=str)
def test_a_deletion_erases_whenever_it_comes(database, scorer, batches):
    deletion = {"type": "deletion", "platform": "lemmy", "id": on_lemmy(1)["id"]}
    messages = on_lemmy(1, body="I live on Alder Row."), deletion
    reply = on_lemmy(2, parent_id=deletion["id"], parent_text="I live on Alder Row.")
    Feeder(database, scorer).feed([reply])
    for batch in batches:
        Feeder(database, scorer).feed([messages[number] for number in batch])
    assert stored.count_comments() == 1 and "alder row" not in stored.everything_stored()
    assert stored.document_counts()["all", "lemmy"] == (1, 1, 1)


def test_policies_flags_summary_the_page_and_forget_know_such_a_community(
    deadpan, database, scorer
):
    Path("deadpan.toml").write_text(
        f'[subreddits."{GAMES}"]\nexempt_authors = ["ann1@far.example"]'
    )
    rows = [*map(on_lemmy, (1, 2, 3, 4)), invented.comment(subreddit="games", body="Sure. /s")]
    deadpan("replay", invented.write("feed", rows))
    flags = deadpan("flags", "-r", f"!{GAMES.title()}").rows
    assert [(flag["platform"], flag["permalink"][-2:]) for flag in flags] == [
        ("lemmy", f"9{number}") for number in (2, 3, 4)
    ]
    assert f"  {GAMES}, Ann2" in deadpan("flags", "--format", "table").out
    assert [row["subreddit"] for row in deadpan("summary").rows] == ["games", GAMES]
    assert len(deadpan("replay", "feed", "--fresh", "--all", "-r", GAMES).rows) == 4

    token = deadpan("reviewers", "add", "mod", "-r", GAMES).out.strip()
    client = create_app(database, Detector(scorer, Policies())).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    queue = client.get(f"/api/queue?subreddits={GAMES}").json
    assert len(queue["items"]) == 3 and [c["subreddit"] for c in queue["counts"]] == [GAMES]
    client.post("/api/reviews", json={"comment_id": flags[0]["comment_id"], "answer": "sincere"})
    assert client.get("/api/quality").json["results"][0]["subreddit"] == GAMES
    asked = {"text": "Hi.", "subreddit": GAMES}
    assert client.post("/api/score", json=asked).json["context"]["subreddit_comments"] == 4

    deadpan("forget", "--author", "@ann2@far.example")
    deadpan("forget", "--comment", flags[1]["permalink"])
    deadpan("forget", "--comment", flags[2]["comment_id"])
    deadpan("replay", invented.write("again", rows[::-1]))
    assert [row["author"] for row in deadpan("flags", "--all").rows] == [
        "Ann1@far.example",
        "maple_wren",
    ]


def test_a_slow_feed_is_scored_line_by_line_and_a_dry_run_says_what_it_would_do(services, deadpan):
    watch = services.start("watch", "-", stdin=subprocess.PIPE)
    lines = [
        "{broken",
        *map(json.dumps, [on_lemmy(1), {"platform": "forum", "body": "Oh good. /s"}]),
    ]
    for count, line in enumerate(lines):
        watch.popen.stdin.write(f"{line}\n".encode())
        watch.popen.stdin.flush()
        wait_until(lambda count=count: len(watch.rows) == count, "it is scored, with the pipe open")
    watch.popen.stdin.close()
    assert watch.wait() == 0 and "standard input, line 1: not JSON" in watch.log
    assert all(row["actionable"] for row in watch.rows)

    old = [invented.comment(n, body="Sure. /s", author=f"user_{n}") for n in range(3)]
    Path("flags").write_text(
        f"{watch.out}junk\n{deadpan('replay', invented.write('old', old)).out}"
    )
    with Path("flags").open() as flags:
        report = services.start("report", "--daily-cap", 2, stdin=flags)
    assert report.wait() == 0
    outcomes = [
        "would_report",
        "no_account",
        "unreadable",
        "would_report",
        "would_report",
        "daily_cap",
    ]
    assert [row["outcome"] for row in report.rows] == outcomes
    assert "had it been live" in report.rows[3]["detail"]
    assert not stored.query("SELECT * FROM deliveries")
    assert "3 would be reported, 1 held back by the daily cap" in report.log


def test_a_bot_started_in_another_folder_reports_nothing_twice(
    lemmy, sqlite_store, scorer, deadpan, monkeypatch, tmp_path
):
    lemmy.write("Oh good, more rules. /s")
    with Watching(sqlite_store, scorer, "games@lemmy.example") as watching:
        [flag] = watching.until_scored(1)
    outcomes = []
    for folder in (tmp_path / "here", tmp_path / "there"):
        folder.mkdir()
        monkeypatch.chdir(folder)
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(msgspec.json.encode(flag))))
        outcomes += [row["outcome"] for row in deadpan("report", "-", "--send").rows]
    assert outcomes == ["reported", "reported_before"]


def test_a_comment_goes_through_kafka_and_postgres_to_one_report(
    topics, postgres, services, environment
):
    with ExitStack() as cleanup:
        sites = [cleanup.enter_context(LoopbackLemmy(s, f"{s}.example")) for s in SOFTWARE]
        environment(**settings_for(*sites))
        names = ",".join(f"games@{site.host}" for site in sites)

        def start_reporters():
            return [
                services.start(
                    *("report", "--send"),
                    environment={
                        "DEADPAN_LEMMY_ACCOUNT": f"bot@{site.host}",
                        "DEADPAN_KAFKA_GROUP_ID": f"{topics.group}-{site.host}-{time.monotonic()}",
                    },
                )
                for site in sites
            ]

        def wait_for_reports(count):
            wait_until(lambda: all(len(s.reports) >= count for s in sites), f"{count} reports each")

        topics.create()
        work, ingest = services.start("work"), services.start("ingest", "-r", names)
        reporters = start_reporters()
        first = [site.write("Oh good, more rules. /s") for site in sites]
        wait_for_reports(1)

        for process in (ingest.wait_ready(), *reporters):
            process.stop()
        for site in sites:
            site.down, site.failures = True, [(429, {"Retry-After": 1}, b"Slow down")] * 2
        second = [site.write("Just what we needed. /s") for site in sites]
        # In new groups, so they read every flag again and only stored deliveries hold them back.
        ingest, reporters = services.start("ingest", "-r", names), start_reporters()
        wait_until(lambda: ingest.metric("deadpan_outages_total") >= 6, "the outage is met")
        for site in sites:
            site.down = False
        wait_for_reports(2)

        for site, number in zip(sites, first, strict=True):
            site.comments[number]["deleted"] = True
        wait_until(lambda: stored.count_comments() == 3, "the deleted ones are erased")
        for site, reporter, *numbers in zip(sites, reporters, first, second, strict=True):
            assert [report["comment_id"] for report in site.reports] == numbers
            wait_until(lambda r=reporter: r.metric("deadpan_reports_total") == 6, "all are read")
            [done] = [row for row in reporter.rows if row["outcome"] == "reported"]
            assert done["permalink"] == f"https://{site.host}/comment/{numbers[1]}"
        assert len(topics.read_flags()) == 6 and not topics.read(topics.dead_letters)
        for process in (ingest, work, *reporters):
            process.wait_ready().stop()


def test_a_piped_comment_with_no_platform_is_not_reddits_and_keeps_its_policy(deadpan, reddit):
    Path("deadpan.toml").write_text('[subreddits.quiet]\nmode = "shadow"\n')
    lines = [
        {"id": 812 + n, "subreddit": s, "body": "Lovely. /s"} for n, s in enumerate(["a", "quiet"])
    ]
    piped = invented.write("lines", lines).read_text()
    run = partial(subprocess.run, capture_output=True, text=True, check=True)
    program = [sys.executable, "-m", "deadpan"]
    printed = run([*program, "watch", "-", "--metrics-port", "0"], input=piped).stdout
    flags = [json.loads(line) for line in printed.splitlines()]
    assert [(f["comment_id"], f["platform"], f["actionable"]) for f in flags] == [
        ("unknown:812", "unknown", True),
        ("unknown:813", "unknown", False),
    ]
    account = {"DEADPAN_REDDIT_USERNAME": "bot", "DEADPAN_REDDIT_PASSWORD": "an-invented-password"}
    said = run([*program, "report", "-", "--send"], input=printed, env=os.environ | account)
    assert "no_account" in said.stdout and not reddit.reports
    assert len(reddit.requests) == 1  # Signing in.


def test_a_comment_goes_from_reddit_to_a_report_and_shadow_and_backfill_do_not(
    reddit, topics, postgres, services, deadpan, environment
):
    def sarcasm(number, **fields):
        return invented.comment(number, body="Lovely. /s", created_utc=int(time.time()), **fields)

    environment(kafka_partitions=1, reddit_username="bot", reddit_password="an-invented-password")
    Path("deadpan.toml").write_text('[subreddits.quiet]\nmode = "shadow"')
    deadpan("replay", "--publish", invented.write("dump", [sarcasm(1)]))
    reddit.post([sarcasm(2, subreddit="quiet")])
    services.start("ingest", "-r", "gardening", "quiet")
    services.start("work")
    wait_until(lambda: len(topics.read_flags()) == 2, "both flags are in the topic")
    services.start("report", "--send")

    reddit.post([sarcasm(3)])
    wait_until(lambda: reddit.reports, "it reports")
    assert [report["id"] for report in reddit.reports] == ["t1_c3"]
    assert not any("remove" in path for path in reddit.requests)


@pytest.mark.parametrize(
    ("typed", "key", "platform", "place"),
    [
        ("Games", "games", "reddit", ("reddit", "", "games")),
        ("!Games@a.example", "lemmy:games@a.example", "lemmy", ("lemmy", "a.example", "games")),
        ("@ann@a.example", "lemmy:ann@a.example", "lemmy", ("lemmy", "a.example", "ann")),
        ("@name.bsky.social", "@name.bsky.social", "reddit", ("lemmy", "name.bsky.social", "")),
        ("bluesky:@name.bsky.social", "bluesky:@name.bsky.social", "bluesky", None),
    ],
)
def test_a_name_is_lemmys_only_in_its_form_or_as_an_instance_to_watch(typed, key, platform, place):
    assert typed_key(typed) == typed_key(shown_name(key)) == key
    assert typed_fields(None, typed)["platform"] == platform
    found = locate(key)
    assert (found and (found.platform.name, *found[1:])) == place
