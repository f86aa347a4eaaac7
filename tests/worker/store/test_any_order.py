"""A comment's messages end in the same store, in any order and any split into batches."""

import random
import time

import pytest

from deadpan.scoring.policy import OnePolicy, Policy
from deadpan.worker.store.erasure import forget_author
from tests.faults.ledger import expected_counts
from tests.harness import invented, stored
from tests.harness.feeding import Feeder

START = int(time.time()) - 600
STORED = "SELECT id, body, author, subreddit, link_id, parent_id, created_utc, marked FROM comments"


def history(number, chance):
    """The messages of one comment's life, and the comment as it ends, or None if deleted."""
    whole = invented.comment(number, id=f"t1_c{number}", author=f"user_{number % 7}")
    whole["created_utc"] = START
    messages, deleted = [whole | {"observed_at": START + 0.5}], False
    for step in range(1, chance.randint(1, 7)):
        at = {"observed_at": START + step + 0.5}
        if deleted:
            messages.append(whole | at | {"type": "restoration"})
            deleted = False
        elif deleted := chance.random() < 0.35:
            notice = chance.choice([{"type": "deletion"}, {"body": "[deleted]"}])
            messages.append({"id": whole["id"], **notice, **at})
        else:
            text = {"body": chance.choice(["Fine.", "Fine. /s", f"Text {step}."])}
            dated = text | {"edited": START + step}
            whole = whole | dated
            bare = {"id": whole["id"]}
            messages.append(chance.choice([whole, bare | dated, bare | text]) | at)
    repeats = chance.choices(messages, k=chance.randint(0, 2))
    return messages + repeats, None if deleted else whole


@pytest.mark.parametrize("batch_sizes", [[10_000], [1, 5, 40, 200]], ids=["one batch", "many"])
def test_any_order_and_any_batches_end_in_the_same_store(database, scorer, batch_sizes):
    chance, feeder = random.Random(len(batch_sizes)), Feeder(database, scorer)
    histories = [history(number, chance) for number in range(400)]
    waiting = [message for messages, _ in histories for message in messages]
    chance.shuffle(waiting)
    while waiting:
        size = chance.choice(batch_sizes)
        feeder.feed(waiting[:size], f"left{len(waiting)}", "live")
        waiting = waiting[size:]

    ends = [end for _, end in histories if end]
    fields = ("id", "body", "author", "subreddit", "link_id", "parent_id", "created_utc")
    expected = {(*(end[name] for name in fields), end["body"].endswith("/s")) for end in ends}
    assert set(stored.query(STORED)) == expected and 200 < len(ends) < 400
    assert stored.document_counts() == expected_counts(ends)
    assert stored.query("SELECT * FROM held_edits") == []
    sums = "coalesce(sum(text_sarcasm), 0), coalesce(sum(text_hostility), 0)"
    assert stored.query(f"SELECT count(text_sarcasm), {sums} FROM comments") == stored.query(
        f"SELECT sum(scored), {sums} FROM documents WHERE kind = 'user'"
    )


def test_an_edit_and_then_a_deletion_in_one_batch_leave_nothing(database, scorer):
    feeder, comment = Feeder(database, scorer), invented.comment(created_utc=START)
    feeder.feed([comment], source="live")
    edit = comment | {"body": "Marmalade. /s", "edited": START + 1}
    assert feeder.feed([edit, {"id": "t1_c0", "type": "deletion"}], "later", "live") == []
    assert "marmalade" not in stored.everything_stored() and stored.count_comments() == 0


def test_a_deletion_wins_a_tie(sqlite_store, scorer):
    feeder, at = Feeder(sqlite_store, scorer), {"observed_at": START}
    for number, order in enumerate([1, -1]):
        back = invented.comment(number, type="restoration", **at)
        feeder.feed([back, {"id": f"t1_c{number}", "type": "deletion", **at}][::order])
    assert stored.count_comments() == 0


def test_a_time_far_ahead_does_not_shield_a_comment_from_deletion(sqlite_store, scorer):
    back = invented.comment(type="restoration", observed_at=START + 10**8)
    Feeder(sqlite_store, scorer).feed([back, {"id": "t1_c0", "type": "deletion"}])
    assert stored.count_comments() == 0


@pytest.mark.parametrize("order", [1, -1], ids=["edit first", "comment first"])
class TestABareEdit:
    COMMENT = invented.comment(created_utc=START)
    EDIT = {"id": "t1_c0", "body": "Marmalade. /s", "edited": START + 1}  # noqa: RUF012

    def feed(self, feeder, order):
        messages = [self.EDIT, self.COMMENT][::order]
        return [v for n, m in enumerate(messages) for v in feeder.feed([m], f"feed{n}", "live")]

    def test_gives_one_actionable_flag_with_its_author(self, database, scorer, order):
        verdicts = self.feed(Feeder(database, scorer), order)
        assert [(v.author, v.subreddit) for v in verdicts if v.actionable] == [
            ("maple_wren", "gardening")
        ]
        assert forget_author(database, "maple_wren", int(time.time())) == 1

    def test_is_not_kept_where_the_subreddit_is_off(self, database, scorer, order):
        class Policies(OnePolicy):
            def of(self, subreddit_key):
                return Policy(mode="off" if subreddit_key else "on")

        verdicts = self.feed(Feeder(database, scorer, Policies()), order)
        assert not any(verdict.actionable for verdict in verdicts)
        assert "marmalade" not in stored.everything_stored()

    def test_is_not_kept_for_a_forgotten_author(self, database, scorer, order):
        forget_author(database, "maple_wren", int(time.time()))
        self.feed(Feeder(database, scorer), order)
        assert "marmalade" not in stored.everything_stored()


def test_an_edit_that_waits_for_a_restoration_is_dropped_within_hours(sqlite_store, scorer):
    feeder = Feeder(sqlite_store, scorer)
    messages = [{"id": "t1_c0", "type": "deletion"}, {"id": "t1_c0", "body": "Marmalade."}]
    assert feeder.feed(messages, source="live") == [] and stored.count_comments() == 0
    assert len(stored.query("SELECT * FROM held_edits")) == 1
    feeder.now += 2 * 3600
    feeder.feed([])
    assert "marmalade" not in stored.everything_stored()
