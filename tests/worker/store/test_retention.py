import time
from pathlib import Path

import pytest

from deadpan import Detector
from deadpan.worker.batch import Outcome
from deadpan.worker.config.loading import load_settings
from deadpan.worker.config.policies import Policies
from deadpan.worker.store.erasure import forget_comments
from deadpan.worker.store.retention import Expiry
from deadpan.worker.store.reviews import record_feedback
from deadpan.worker.web.app import create_app
from tests.faults.ledger import expected_counts
from tests.harness import invented, stored
from tests.harness.feeding import Feeder
from tests.harness.released import restore
from tests.harness.waiting import wait_until

DAY = 86_400
OLD = [invented.comment(n, author="quill", body=f"Marmalade number {n} /s") for n in range(5)]
NEW = invented.stream(60, subreddits=1)


def age_by(days):
    stored.change(f"UPDATE comments SET scored_at = scored_at - {days * DAY}")


def test_retention_erases_unaided_and_still_knows_a_duplicate(database, scorer):
    feeder = Feeder(database, scorer)
    feeder.feed(OLD)
    feeder.now += 29 * DAY
    feeder.feed(NEW)
    assert stored.count_comments() == 65

    feeder.now += 2 * DAY
    feeder.feed([])
    assert stored.document_counts() == expected_counts(NEW)
    assert "quill" not in stored.everything_stored()
    assert feeder.feed(OLD) == [] and feeder.pipeline.outcomes[Outcome.DUPLICATE] == 5

    for _ in range(2):
        feeder.now += 31 * DAY
        feeder.feed([])
    for table in ("comments", "documents", "vectors", "tombstones"):
        assert stored.query(f"SELECT * FROM {table}") == []


class Clocks:
    """A wall clock that a test can set wrong, and a monotonic one."""

    def __init__(self, database):
        self.database, self.elapsed, self.error, self.start = database, 0, 0, time.time()
        self.restart()

    def restart(self):
        clocks = (lambda: self.start + self.elapsed + self.error), (lambda: self.elapsed)
        self.expiry = Expiry(self.database, load_settings(), {}, *clocks)

    def run(self, seconds):
        """Returns how many comments are left."""
        for step in (5, seconds):
            self.elapsed += step
            while self.expiry.due():
                self.expiry.erase_some()
        return stored.count_comments()


@pytest.mark.parametrize("restarted", [False, True])
def test_a_leap_of_the_clock_erases_nothing_until_it_has_lasted(database, scorer, restarted):
    Feeder(database, scorer).feed(OLD)
    clocks = Clocks(database)
    clocks.run(10)
    for error, seconds, left in [(31 * DAY, 8, 5), (0, 2 * 3600, 5), (31 * DAY, 1800, 5)]:
        clocks.error = error
        if restarted:
            clocks.restart()
        assert clocks.run(seconds) == left
    clocks.run(1801)
    assert clocks.run(10) == 0


def test_neither_a_step_back_nor_a_row_from_the_future_stops_expiry(database, scorer):
    Feeder(database, scorer).feed(invented.stream(300) + OLD)
    clocks = Clocks(database)
    clocks.run(10)
    clocks.error = -2 * 3600
    age_by(-31)
    stored.change(f"UPDATE comments SET scored_at = scored_at - {62 * DAY} WHERE author = 'quill'")
    assert clocks.run(10) == 300


def test_a_feed_whose_comments_are_all_too_old_is_warned_of(sqlite_store, scorer, caplog):
    feeder = Feeder(sqlite_store, scorer)
    feeder.feed(invented.stream(20, start=int(feeder.now)), source="live")
    feeder.feed(invented.stream(20, seed=1))
    assert "clock" not in caplog.text
    feeder.feed(invented.stream(20, seed=2, start=int(feeder.now) - 5 * 3600), source="live")
    assert "count as backfill" in caplog.text and "clock" in caplog.text


def test_only_what_forget_made_lasts_for_ever(database, scorer):
    feeder = Feeder(database, scorer)
    feeder.feed([*OLD, {"id": "t1_c0", "type": "deletion"}])
    forget_comments(database, ["t1_c1"], int(feeder.now))
    stored.change(f"INSERT INTO grade_requests VALUES ('digest', {int(feeder.now)}, TRUE, 1, NULL)")
    rows = []
    for days in (0, 31, 31, 310):
        feeder.now += days * DAY
        feeder.feed([])
        tables = "grade_requests", "past_verdicts", "tombstones"
        rows.append([len(stored.query(f"SELECT * FROM {table}")) for table in tables])
    assert rows == [[1, 1, 2], [0, 4, 5], [0, 4, 1], [0, 0, 1]]


def test_expired_text_leaves_the_files(sqlite_store, scorer):
    feeder = Feeder(sqlite_store, scorer)
    feeder.feed(OLD)
    feeder.now += 31 * DAY
    feeder.feed([])
    assert not any(b"Marmalade" in file.read_bytes() for file in Path().glob("store.db*"))


@pytest.mark.parametrize("others", [[], NEW], ids=["empty store", "beside newer comments"])
def test_a_file_whose_comments_have_expired_can_be_replayed(deadpan, either_store, others):
    dump = invented.write("old", OLD)
    deadpan("replay", dump)
    assert "already replayed" in deadpan("replay", dump).err
    age_by(20)
    deadpan("replay", invented.write("new", others))
    age_by(20)
    assert len(deadpan("replay", dump).rows) == 5
    assert stored.count_comments() == 5 + len(others)
    assert "already replayed" in deadpan("replay", dump).err


def test_only_an_explicit_setting_changes_the_retention(deadpan, either_store, environment):
    environment(retention="off")
    deadpan("replay", invented.write("old", OLD))
    age_by(40)
    environment(retention="")
    deadpan("replay", invented.write("new", NEW[:30]))
    assert stored.count_comments() == 35 and "retention: off" in deadpan("status", "--no-model").out

    environment(retention="35d")
    said = deadpan("replay", invented.write("newer", NEW[30:])).err
    assert "was off and is now 35d. 5 stored comments are past it" in said
    assert "Erased 5 comments that had expired" in said and stored.count_comments() == 60


def test_no_reader_shows_what_has_expired(deadpan, database, scorer):
    deadpan("replay", invented.write("old", OLD))
    age_by(31)
    now = int(time.time())
    stored.change(f"UPDATE comments SET scored_at = {now}, parent_id = 't1_c0' WHERE id = 't1_c4'")
    stored.change("UPDATE comments SET grade = 4, grader = 'invented'")
    client = create_app(database, Detector(scorer)).test_client()
    shown = [client.get(f"/api/{path}").text for path in ("flags", "queue?spot_check=true")]
    shown += [deadpan(*c, "--all", "--format", "table").out for c in (["flags"], ["rescore"])]
    for text in [*shown, deadpan("export").out]:
        assert "number 4" in text and "number 0" not in text
    assert stored.count_comments() == 5


@pytest.mark.parametrize(("days", "retention"), [(20, "30d"), (40, "off")])
def test_an_upgrade_erases_nothing(deadpan, either_store, days, retention):
    restore(either_store)
    stored.change(f"UPDATE comments SET scored_at = {int(time.time()) - days * DAY}")
    assert f"Its retention is {retention}." in deadpan("migrate").err


def test_answers_outlast_their_comments_without_naming_them(deadpan, database, scorer):
    Path("deadpan.toml").write_text("[policy]\nthreshold = 0.01\n")
    feeder = Feeder(database, scorer, Policies(Path("deadpan.toml")))
    flags = [v for v in feeder.feed(invented.stream(100, subreddits=1, marked=0)) if v.flagged]
    for number, flag in enumerate(flags[:100]):
        record_feedback(database, [flag.comment_id], right=bool(number % 20))
    [before] = deadpan("calibrate", "--precision", "70%").rows
    assert before["by_score"]["answers"] == 100 and before["advice"]["point"]

    feeder.feed([{"id": flags[0].comment_id, "type": "deletion"}])
    feeder.now += 31 * DAY
    feeder.feed([])
    assert stored.count_comments() == 0
    [after] = deadpan("calibrate", "--precision", "70%").rows
    assert (after["by_score"], after["advice"]) == (before["by_score"], before["advice"])
    kept = repr(stored.query("SELECT * FROM past_verdicts"))
    assert not any(
        str(value) in kept for f in flags for value in (f.comment_id, f.author, f.created_utc)
    )


def test_expiry_keeps_a_vector_that_never_read_the_expired_comments(database, scorer):
    feeder = Feeder(database, scorer)
    feeder.feed(invented.stream(10, subreddits=1, authors=1))
    feeder.now += 20 * DAY
    feeder.feed(invented.stream(520, seed=1, subreddits=1, authors=500, prefix="d"))
    [(point, vector)] = stored.query("SELECT point, vector FROM vectors WHERE name = 'place0'")
    feeder.now += 11 * DAY
    feeder.feed([])
    assert stored.query("SELECT point, vector FROM vectors WHERE name = 'place0'") == [
        (point - 10, vector)
    ]
    assert not stored.query("SELECT 1 FROM vectors WHERE name = 'user_0'")


def test_a_published_file_whose_comments_have_expired_can_be_published_again(
    deadpan, topics, postgres, services
):
    dump = invented.write("old", OLD)
    deadpan("replay", "--publish", dump)
    services.start("work")
    topics.wait_drained()
    deadpan("forget", "--comment", "c0")
    assert "already replayed" in deadpan("replay", "--publish", dump).err
    age_by(31)
    stored.change(f"UPDATE positions SET moved_at = moved_at - {31 * DAY}")
    wait_until(lambda: not stored.count_comments(), "the worker has erased them")
    assert "5 sent" in deadpan("replay", "--publish", dump).err
    topics.wait_drained()
    assert stored.count_comments() == 4
    assert "already replayed" in deadpan("replay", "--publish", dump).err
