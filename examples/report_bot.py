"""Reports flagged comments to their subreddit's moderators. It never removes anything.

    deadpan watch -r boardgames | python report_bot.py
    python report_bot.py --brokers localhost:9092 --threads '[Serious]' --report

PRAW reads the bot's account from praw.ini, or from the variables praw_client_id,
praw_client_secret, praw_username, praw_password and praw_user_agent.
"""

import argparse
import hashlib
import json
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import TypeVar

import praw
import prawcore
from kafka import KafkaConsumer

T = TypeVar("T")
DAY = 86_400
LONGEST_REASON = 100
CLOSED = (prawcore.Forbidden, prawcore.NotFound)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--brokers", help="read Kafka; otherwise standard input")
    parser.add_argument("--topic", default="deadpan.flags")
    parser.add_argument("--threads", metavar="TEXT", help="only where title or flair holds this")
    parser.add_argument("--daily-cap", type=int, default=50, help="most reports in 24 hours")
    parser.add_argument("--ledger", default="reported.db", help="remembers what was reported")
    parser.add_argument("--report", action="store_true", help="really report; else a dry run")
    options = parser.parse_args()

    if options.report and reddit().read_only:
        sys.exit("Reporting needs an account: give PRAW a username and a password.")
    ledger = sqlite3.connect(options.ledger if options.report else ":memory:", isolation_level=None)
    ledger.execute("CREATE TABLE IF NOT EXISTS reported (id TEXT PRIMARY KEY, at REAL)")
    for flag in from_kafka(options) if options.brokers else map(json.loads, sys.stdin):
        if flag["actionable"] and flag.get("platform", "reddit") == "reddit":
            print(ascii(flag["comment_id"]), consider(flag, options, ledger), flush=True)


def consider(flag: dict, options: argparse.Namespace, ledger: sqlite3.Connection) -> str:
    now = time.time()
    if now - flag["created_utc"] > DAY:
        return "skipped: too old by now"
    if options.threads and options.threads.lower() not in title_and_flair(flag["link_id"]):
        return "skipped: another kind of thread"
    ledger.execute("DELETE FROM reported WHERE at < ?", [now - DAY])
    if ledger.execute("SELECT count(*) FROM reported").fetchone()[0] >= options.daily_cap:
        return "skipped: the daily cap is reached"
    # Noted first: a crash may cost one report, and can never double one.
    noting = "INSERT OR IGNORE INTO reported VALUES (?, ?)"
    if not ledger.execute(noting, [flag["comment_id"], max(now, flag["created_utc"])]).rowcount:
        return "skipped: reported before"
    if not options.report:
        return f"would be reported: {flag['reason']}"
    comment = reddit().comment(flag["comment_id"].removeprefix("t1_"))
    try:
        body = patiently(lambda: comment.body)
        if hashlib.sha256(body.encode()).hexdigest() != flag["evidence"]["body_sha256"]:
            return "skipped: not the text that was scored"
        reason = with_words(flag, body)
        patiently(lambda: comment.report(reason))
    except (*CLOSED, praw.exceptions.PRAWException) as error:
        return f"refused by Reddit: {error}"
    return "reported"


def with_words(flag: dict, body: str) -> str:
    """The reason, with the phrase that raised the score. A flag holds only where that phrase is."""
    evidence = flag["evidence"]
    if not evidence["spans"] or flag["score"] < flag["threshold"] or flag["marker"]:
        return flag["reason"]
    span = evidence["spans"][0]
    words = " ".join(body[span["start"] : span["end"]].split())
    whole = f'{flag["reason"]}: "{words}"'
    brief = f'{flag["reason"].partition(":")[0]}: "{words}"'
    return whole if len(whole) <= LONGEST_REASON else brief[:LONGEST_REASON]


def from_kafka(options: argparse.Namespace) -> Iterator[dict]:
    consumer = KafkaConsumer(
        options.topic,
        bootstrap_servers=options.brokers.split(","),
        group_id="report-bot" if options.report else "report-bot-dry-run",
        isolation_level="read_committed",  # Or it would see the flags of aborted batches too.
        auto_offset_reset="earliest",
        enable_auto_commit=False,
    )
    while True:
        if batches := consumer.poll(1000, max_records=20):
            yield from (json.loads(record.value) for batch in batches.values() for record in batch)
            consumer.commit()


@cache
def reddit() -> praw.Reddit:
    return praw.Reddit(check_for_updates=False)


@lru_cache(maxsize=1000)
def title_and_flair(link_id: str | None) -> str:
    posts = patiently(lambda: list(reddit().info(fullnames=[link_id]))) if link_id else []
    return "\n".join(f"{post.title}\n{post.link_flair_text or ''}" for post in posts).lower()


def patiently(request: Callable[[], T]) -> T:
    while True:
        try:
            return request()
        except prawcore.TooManyRequests as error:  # Reddit did nothing, so it is safe to repeat.
            time.sleep(float(error.retry_after or 10))


if __name__ == "__main__":
    main()
