"""Deliveries in this process, a step at a time, with a clock that the test can move."""

import dataclasses
import time

from msgspec.structs import replace
from sqlalchemy import insert

from deadpan.messages.verdict import KnownContext, Verdict
from deadpan.worker.config.loading import load_settings
from deadpan.worker.delivery.destinations import open_destinations
from deadpan.worker.delivery.dispatcher import Dispatcher
from deadpan.worker.delivery.rules import Rules
from deadpan.worker.grading.grader import Grader
from deadpan.worker.store.alert_tables import alert_comments, alerts
from tests.harness import invented
from tests.harness.feeding import Feeder
from tests.harness.watching import Hurried


def flag(number, **fields):
    """A live and hostile one, whose comment is not stored."""
    made = Verdict(
        comment_id=f"t1_c{number}",
        subreddit="gardening",
        author=f"user_{number}",
        link_id="t3_p1",
        parent_id="t3_p1",
        permalink=f"https://www.reddit.com/comments/p1/_/c{number}/",
        created_utc=int(time.time()),
        scored_at=int(time.time()),
        source="live",
        model="invented",
        score=0.9,
        threshold=0.8,
        marker=False,
        flagged=True,
        actionable=True,
        reason="Likely sarcasm",
        context=KnownContext(0, 0, False),
        probability=0.7,
        hostility=0.9,
    )
    return replace(made, **fields)


def store_alert(database, scorer, name, authors=("ann", "bob"), actionable=True, **fields):
    """An open alert of three comments, two of them hostile. It depends on no score."""
    now = int(time.time())
    rows = [
        invented.comment(n, id=f"{name}{n}", author=authors[n % len(authors)], created_utc=now)
        | {"link_id": f"t3_{name}", "parent_id": f"t3_{name}", "link_title": "Rain"}
        | fields
        for n in range(3)
    ]
    ids = [verdict.comment_id for verdict in Feeder(database, scorer).feed(rows, name, "live")]
    alert = {"id": name, "raised_at": now, "updated_at": now, "source": "live"}
    alert |= {"subreddit_key": rows[0]["subreddit"], "actionable": actionable}
    members = [{"alert_id": name, "comment_id": c, "is_hostile": c != ids[0]} for c in ids]
    with database.writing() as connection:
        connection.execute(insert(alerts), alert)
        connection.execute(insert(alert_comments), members)


class Delivering:
    """What `report --send` does, without its threads."""

    def __init__(self, database, **options):
        self.ahead, self.results = 0, []
        lifecycle, rules = Hurried(), Rules(load_settings(), **options)
        lifecycle.clock = self.now
        if rules.confirm:
            rules = dataclasses.replace(rules, grader=Grader(rules.settings, database, lifecycle))
        destinations = open_destinations(database, rules, lifecycle)
        self.dispatcher = Dispatcher(
            destinations, database, rules, lifecycle, self.results.append, self.now
        )

    def now(self):
        return time.time() + self.ahead

    def send(self, *flags, later=0):
        """Makes every attempt that is due. Returns the outcomes that are new."""
        self.ahead += later
        self.results.clear()
        self.dispatcher.accept(flags)
        self.dispatcher.look()
        for sender in self.dispatcher.senders:
            while sender.send_next():
                pass
        return [result.outcome for result in self.results]

    def settle(self, *flags):
        """Like `send`, with a few minutes more for failed attempts to be made again."""
        outcomes = self.send(*flags)
        for _ in range(4):
            outcomes += self.send(later=61)
        return outcomes
