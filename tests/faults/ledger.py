"""The one checker of the fault suite.

It holds what came out against what went in, and each worker's readiness against its progress.
"""

import base64
import random
import time
from collections import Counter, defaultdict

from deadpan.worker.service.lifecycle import Interval
from tests.harness import invented, stored

UNREADY_WITHIN = 30
RECOVERED_WITHIN = 60


class Ledger:
    def __init__(self, topics, seed=0):
        self.topics = topics
        self._chance = random.Random(seed)
        self._comments = {}
        self._bad = []
        self._most_flags = {}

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

    def feed_changes(self, count, topic=None):
        """Comments that are edited, deleted, or deleted and restored, all in random order."""
        seed, now, messages = self._chance.getrandbits(32), int(time.time()), []
        for comment in invented.stream(count, seed, marked=0.3, start=now - 9, prefix=f"{seed:x}"):
            name = f"t1_{comment['id']}"
            text = {"body": self._chance.choice(["Sorry.", "Lovely. /s"]), "edited": now - 5}
            edit = self._chance.choice([comment, {"id": name}]) | text | {"observed_at": now - 5}
            deletion = {"id": name, "type": "deletion", "observed_at": now - 3}
            restoration = comment | text | {"type": "restoration", "observed_at": now - 1}
            changes = [edit, deletion, restoration][: self._chance.randint(1, 3)]
            messages += [comment | {"observed_at": now - 9}, *changes]
            if changes[-1] is not deletion:
                self._comments[name] = comment | text
            self._most_flags[name] = 2 if changes[-1] is restoration else 1
        self._chance.shuffle(messages)
        self.topics.send(messages, topic)

    def check_unready(self, workers):
        """During a fault that stops all work: each worker says so in time."""
        for seconds, ready, _ in self._watch(workers):
            if not any(ready):
                return
            assert seconds < RECOVERED_WITHIN, "the fault didn't stop the workers"

    def check_recovery(self, workers):
        """After a fault: each worker is ready, and scores again, in time."""
        for seconds, ready, moved in self._watch(workers):
            if all(ready) and all(moved):
                return
            assert seconds < RECOVERED_WITHIN, [worker.get("/readyz") for worker in workers]

    def _watch(self, workers):
        """Keeps comments waiting for every worker, and fails if one is ready while it does none.

        Yields the seconds so far, who is ready, and who has made progress.
        """
        began, trickle = time.monotonic(), Interval(2)
        first = {worker: worker.metric("deadpan_comments_total") for worker in workers}
        handled, moved_at = dict(first), dict.fromkeys(workers, began)
        while True:
            if trickle.due():
                self.feed(60)
            ready = []
            for worker in workers:
                assert worker.popen.poll() is None, worker.log
                now = time.monotonic()
                ready.append(worker.get("/readyz")[0] == 200)
                if (count := worker.metric("deadpan_comments_total")) > handled[worker]:
                    handled[worker], moved_at[worker] = count, time.monotonic()
                assert not ready[-1] or now - moved_at[worker] < UNREADY_WITHIN, "ready, but stuck"
            yield time.monotonic() - began, ready, [handled[w] > first[w] for w in workers]
            time.sleep(0.3)

    def check(self, seconds=180):
        """Waits for the workers to finish. Returns the counts of comments and of flags."""
        self.topics.wait_drained(seconds)
        rows = stored.query("SELECT id, flagged, score, marker FROM comments")
        assert Counter(row[0] for row in rows) == Counter(self._comments.keys())
        assert stored.document_counts() == expected_counts(self._comments.values())

        bodies = {name: comment["body"] for name, comment in self._comments.items()}
        assert dict(stored.query("SELECT id, body FROM comments")) == bodies

        flags, changed = self.topics.read_flags(), self._most_flags
        sent = Counter(
            (f["comment_id"], f["score"]) for f in flags if f["comment_id"] not in changed
        )
        due = Counter((name, score) for name, flagged, score, _ in rows if flagged)
        due = Counter(flag for flag in due if flag[0] not in changed)
        lost, doubled = (due - sent).total(), (sent - due).total()
        # A changed comment's flag may be for an earlier text. It may come as backfill, then live.
        by_source = Counter((flag["comment_id"], flag["source"]) for flag in flags)
        flagged_ids = {name for name, _ in by_source}
        lost += sum(
            flagged and name not in flagged_ids for name, flagged, *_ in rows if name in changed
        )
        doubled += sum(n > changed[name] for (name, _), n in by_source.items() if name in changed)
        assert (lost, doubled) == (0, 0), f"{lost} flags lost and {doubled} doubled"
        marked = {name for name, c in self._comments.items() if c["body"].endswith("/s")}
        assert marked and marked <= flagged_ids

        letters = [letter for _, letter in self.topics.read(self.topics.dead_letters)]
        assert Counter(base64.b64decode(x["payload"]) for x in letters) == Counter(self._bad)
        return len(rows), len(flags)


def expected_counts(comments):
    """What a run without faults leaves in the documents."""
    totals = defaultdict(Counter)
    for comment in comments:
        for key in (
            ("all", ""),
            ("user", comment["author"].lower()),
            ("subreddit", comment["subreddit"]),
        ):
            totals[key].update(comments=1, marked=comment["body"].endswith("/s"))
    return {key: (t["comments"], t["comments"], t["marked"]) for key, t in totals.items()}
