"""Postgres as it is really run: behind a pooler, with a standby, and restored from a backup."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from deadpan.errors import Outage
from deadpan.worker.store.database import Database
from deadpan.worker.store.positions import Checkpoint
from deadpan.worker.store.schema import ensure_schema
from deploy.local.postgres import Postgres
from tests.faults.ledger import expected_counts
from tests.harness import invented, stored
from tests.harness.databases import PgBouncer, Standby
from tests.harness.proxy import Proxy
from tests.harness.waiting import wait_until
from tests.test_docs import block


def by_port(postgres, port):
    return os.environ["DEADPAN_DATABASE_URL"].replace(f":{postgres.port}/", f":{port}/")


def test_a_silent_connection_is_given_up(postgres, caplog):
    with Proxy(postgres.port) as proxy, Database(by_port(postgres, proxy.port), 0.5) as database:
        with pytest.raises(Outage, match="no answer"), database.reading() as connection:
            proxy.silence()
            connection.exec_driver_sql("SELECT 1")
        ensure_schema(database)

        proxy.silence()  # This time while it lies in the pool.
        assert Checkpoint(database, "any").read() == (0, False)
    assert caplog.text.count("Postgres was silent") >= 2


def test_a_writer_cut_off_within_a_statement_loses_its_locks(postgres):
    with Proxy(postgres.port) as proxy, Database(by_port(postgres, proxy.port), 0.5) as database:
        ensure_schema(database)
        checkpoint = Checkpoint(database, "any")
        checkpoint.move(1)
        with pytest.raises(Outage, match="no answer"), database.writing() as connection:
            connection.exec_driver_sql("UPDATE positions SET position = 2")
            proxy.silence_at(b"a value")
            connection.exec_driver_sql("SELECT %s::text", ("a value",))
        with pytest.raises(Outage, match="statement timeout"):
            checkpoint.move(3)
        checkpoint.move(3)
        assert checkpoint.read() == (3, False)


def test_a_connection_to_a_standby_is_not_kept():
    with Postgres() as primary:
        with Database(primary.url("postgres")) as database:
            ensure_schema(database)
        with Standby(primary) as standby, Proxy(standby.port) as name:
            with Database(primary.url("postgres", name.port)) as database:
                checkpoint = Checkpoint(database, "any")
                with pytest.raises(Outage, match="read-only"):
                    checkpoint.move(1)
                name.target_port = primary.port
                checkpoint.move(1)

            both = f"{standby.port},127.0.0.1:{primary.port}"
            with Database(primary.url("postgres", both)) as database:
                checkpoint = Checkpoint(database, "any")
                checkpoint.move(2)
                standby.take_over()
                checkpoint.move(3)
                assert checkpoint.read() == (3, False) and primary.password not in str(database)


def test_pgbouncer_in_transaction_mode(postgres, deadpan, environment):
    with PgBouncer(postgres) as pooler:
        environment(database_url=by_port(postgres, pooler.port), batch_size=10)
        for seed in range(2):
            deadpan("replay", invented.write("dump", invented.stream(150, seed)))
        assert stored.count_comments() == 300


def run_from_the_runbook(postgres, holding):
    [line] = (x for x in block("docs/runbook.md", "sh", holding).splitlines() if holding in x)
    path = f"{postgres.programs}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(line, shell=True, check=True, env=os.environ | {"PATH": path})


def test_a_restore_as_the_runbook_describes_it(topics, postgres, services, deadpan, environment):
    environment(erasure_log="erasures.log")
    topics.create()
    before, after, later = (invented.stream(100, seed, marked=1) for seed in range(3))
    topics.send(before)
    worker = services.start("work")
    topics.wait_drained()
    run_from_the_runbook(postgres, "pg_dump")
    topics.send([*after, b"not a comment"])
    topics.wait_drained()
    deadpan("forget", "--author", "user_0")
    deadpan("forget", "--comment", after[0]["id"])
    worker.stop()

    run_from_the_runbook(postgres, "pg_restore")
    said = deadpan("status", status=1).out
    assert "lacks 101 offsets" in said and "lacks 2 of the erasures" in said
    topics.send([comment for comment in later if comment["author"] != "user_0"])
    worker = services.start("work")
    topics.wait_drained()
    assert worker.metric("deadpan_rewound_offsets_total") == 101
    assert "found that it had lost commits" in deadpan("status", status=1).out
    deadpan("forget", "--again")
    deadpan("status")

    kept = [c for c in before + after[1:] + later if c["author"] != "user_0"]
    assert stored.document_counts() == expected_counts(kept)
    sent = Counter(flag["comment_id"][3:] for flag in topics.read_flags())
    assert set(sent.values()) == {1} and sent.keys() >= {comment["id"] for comment in kept}
    assert len(topics.read(topics.dead_letters)) == 1
    assert "user_0" not in Path("erasures.log").read_text()


@pytest.mark.parametrize("busy", [False, True])
def test_commits_lost_under_a_running_worker_are_stored_again(topics, postgres, services, busy):
    topics.create(partitions=1)
    comments = invented.stream(100, marked=1)
    topics.send(comments[:60])
    services.start("work")
    topics.wait_drained()
    # As after a failover to a standby that lagged.
    stored.change("DELETE FROM comments WHERE seq > 40; UPDATE positions SET position = 40")
    if busy:
        topics.send(comments[60:])
    expected = 100 if busy else 60
    wait_until(lambda: stored.count_comments() == expected, "they are stored again")
    topics.wait_drained()
    assert len(topics.read_flags()) == expected
