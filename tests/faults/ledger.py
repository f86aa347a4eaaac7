"""The one checker of the fault suite: what went in, held against what came out."""

import base64
import random
import time
from collections import Counter, defaultdict

from tests.harness import invented, stored


class Ledger:
    def __init__(self, topics, seed=0):
        self.topics = topics
        self._chance = random.Random(seed)
        self._comments = {}
        self._bad = []

    def feed(self, count, topic=None, **shape):
        """Mostly new comments, with some repeated, some deleted and some that are no comment."""
        seed = self._chance.getrandbits(32)
        fresh = invented.stream(count, seed, start=int(time.time()), prefix=f"{seed:x}", **shape)
        self._comments |= {f"t1_{comment['id']}": comment for comment in fresh}
        few = count // 100 + 1
        bad = [f"not JSON {seed} {n}".encode() for n in range(few)]
        self._bad += bad
        deleted = [invented.comment(id=f"gone{seed}{n}", body="[deleted]") for n in range(few)]
        messages = fresh + self._chance.sample(fresh, few) + deleted + bad
        self._chance.shuffle(messages)
        self.topics.send(messages, topic)

    def check(self, seconds=180):
        """Waits for the workers to finish. Returns the counts of comments and of flags."""
        self.topics.wait_drained(seconds)
        rows = stored.query("SELECT id, flagged, score, marker FROM comments")
        assert Counter(row[0] for row in rows) == Counter(self._comments.keys())
        assert stored.document_counts() == expected_counts(self._comments.values())

        sent = Counter((flag["comment_id"], flag["score"]) for flag in self.topics.read_flags())
        due = Counter((name, score) for name, flagged, score, _ in rows if flagged)
        lost, doubled = (due - sent).total(), (sent - due).total()
        assert (lost, doubled) == (0, 0), f"{lost} flags lost and {doubled} doubled"
        marked = {name for name, c in self._comments.items() if c["body"].endswith("/s")}
        assert marked and marked <= {name for name, _ in sent}

        letters = [letter for _, letter in self.topics.read(self.topics.dead_letters)]
        assert Counter(base64.b64decode(x["payload"]) for x in letters) == Counter(self._bad)
        return len(rows), sent.total()


def expected_counts(comments):
    """What a run without faults leaves in the documents."""
    totals = defaultdict(Counter)
    for comment in comments:
        for key in (("all", ""), ("user", comment["author"]), ("subreddit", comment["subreddit"])):
            totals[key].update(comments=1, marked=comment["body"].endswith("/s"))
    return {key: (t["comments"], t["comments"], t["marked"]) for key, t in totals.items()}
