"""One suite, for SQLite and for Postgres."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from deadpan.worker.batch import Outcome
from deadpan.worker.store import schema
from deadpan.worker.store.database import Database
from deadpan.worker.store.tables import metadata
from tests.faults.ledger import expected_counts
from tests.harness import invented, stored
from tests.harness.feeding import Feeder


def test_the_migrations_make_the_declared_tables(database):
    with database.reading() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE}
        )
        assert compare_metadata(context, metadata) == []
    assert schema.revision(database) == schema.REVISION


def test_migrate_can_be_run_again_and_refuses_a_newer_schema(deadpan, either_store):
    assert "is now" in deadpan("migrate").err
    assert "was already" in deadpan("migrate").err
    with Database(either_store) as database, database.writing() as connection:
        connection.execute(text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    for command in ("migrate", "flags"):
        assert "newer deadpan" in deadpan(command, status=1).err


def test_a_comment_seen_again(database, scorer):
    feeder = Feeder(database, scorer)
    comment = invented.comment(body="Lovely. /s", created_utc=int(time.time()))

    [first] = feeder.feed([comment], "file", "backfill")
    assert first.flagged and not first.actionable
    assert feeder.feed([comment], "file", "backfill") == [first]
    assert feeder.feed([comment], "another file", "backfill") == []

    [live] = feeder.feed([comment, comment], "topic", "live")
    assert (live.source, live.actionable, live.score) == ("live", True, first.score)
    assert feeder.feed([comment], "topic", "live") == [live]
    assert feeder.feed([comment], "later in the topic", "live") == []
    assert feeder.feed([comment], "file", "backfill") == []
    assert stored.document_counts() == expected_counts([comment])


def test_an_old_comment_is_backfill_whoever_sent_it(database, scorer):
    rows = [invented.comment(1, body="Lovely. /s"), invented.comment(2, created_utc=None)]
    verdicts = Feeder(database, scorer).feed(rows, "topic", "live")
    assert [(v.source, v.actionable) for v in verdicts] == [("backfill", False)] * 2


def test_a_reply_finds_its_parent_in_the_batch_or_the_store(database, scorer):
    feeder = Feeder(database, scorer)
    parent, first, second = (invented.comment(n, parent_id="t1_c0") for n in range(3))
    verdicts = feeder.feed([parent, first]) + feeder.feed([second])
    assert [verdict.context.parent for verdict in verdicts] == [False, True, True]


def test_writers_that_overlap_count_each_comment_once(database, scorer):
    comments = invented.stream(600, subreddits=1)

    def write(number):
        feeder = Feeder(database, scorer)
        ordered = comments[:: -1 if number % 2 else 1]
        for start in range(0, len(ordered), 50):
            feeder.feed(ordered[start : start + 50], f"writer {number} {start}")
        return feeder.pipeline.outcomes[Outcome.SCORED]

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(write, range(3))) == 600
    assert stored.document_counts() == expected_counts(comments)


def test_users_text_is_only_text_in_sql(database, scorer, deadpan):
    odd = "x'); DROP TABLE comments; -- %s :name \\N \t"
    rows = [invented.comment(id=f"{odd}{n}", author=odd, subreddit=odd, body=odd) for n in range(3)]
    feeder = Feeder(database, scorer)
    verdicts = [verdict for row in rows for verdict in feeder.feed([row])]
    assert verdicts[-1].context.author_comments == 2
    assert stored.query("SELECT DISTINCT body FROM comments") == [(odd,)]
    assert "Erased 3" in deadpan("forget", "--author", odd).err


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("nonsense", "not a URL"),
        ("mysql://u:hunter2@h/d", "names no database"),
        ("sqlite:///no/such/x", "refused"),
    ],
)
def test_a_bad_url_is_named_and_not_shown(deadpan, environment, url, cause):
    environment(database_url=url)
    error = deadpan("flags", status=1).err
    assert cause in error and "hunter2" not in error


def test_a_wrong_password_is_not_waited_out(deadpan, postgres, environment):
    environment(database_url=postgres.url("postgres").replace(postgres.password, "hunter2"))
    error = deadpan("migrate", status=1).err
    assert "authentication failed" in error and "hunter2" not in error


def test_a_sqlite_store_and_its_siblings_are_their_owners_alone(sqlite_store):
    def modes():
        return [file.stat().st_mode & 0o777 for file in Path().glob("store.db*")]

    assert modes() == [0o600] * 3
    for file in Path().glob("store.db*"):
        file.chmod(0o644)
    with Database(str(sqlite_store)) as again:
        assert again.identity == sqlite_store.identity
    assert modes() == [0o600] * 3
