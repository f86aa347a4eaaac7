"""A delivery is a row: retries, caps, erasure and the old ledger."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client import REGISTRY

from deadpan.worker.store.deliveries import (
    Delivery,
    add_deliveries,
    claim_next,
    delete_old_deliveries,
)
from deadpan.worker.store.ledger import carry_over_ledger
from deadpan.worker.store.lifetimes import delete_lapsed_rows
from deploy.local.server import free_port
from tests.harness import invented, stored
from tests.harness.delivering import Delivering, flag, store_alert
from tests.harness.feeding import Feeder
from tests.harness.loopback_chat import SECRET

pytestmark = pytest.mark.usefixtures("every_flag")


def live_flags(database, scorer, *bodies):
    now = int(time.time())
    rows = [invented.comment(n, body=body, created_utc=now) for n, body in enumerate(bodies)]
    return Feeder(database, scorer).feed(rows, source="live")


def test_an_outage_is_waited_out_across_a_restart_and_shown_meanwhile(chat, database, deadpan):
    chat.answer = lambda notice: 503
    first = Delivering(database)
    assert first.settle(flag(1), flag(2)) == []
    [check] = [r for r in deadpan("status", "--no-model", status=1).rows if r["state"] == "failed"]
    assert "2 waiting (It answered with status 503)" in check["detail"]
    assert SECRET not in check["detail"] + stored.everything_stored()
    labels = {"destination": first.dispatcher.destinations[0].name, "state": "waiting"}
    assert REGISTRY.get_sample_value("deadpan_unsent_deliveries", labels) == 2

    chat.answer = lambda notice: 200
    outcomes = Delivering(database).send(flag(1), later=600)
    assert outcomes == ["reported_before", "reported", "reported"] and len(chat.notices) == 2
    assert "user_1" not in stored.everything_stored()
    deadpan("status", "--no-model")


def test_a_refusal_is_final_and_a_timeout_is_tried_once_more(chat, sqlite_store, environment):
    environment(notify_url=f"{chat.url}?rto=0.2")
    chat.answer = lambda notice: 404 if "/c1/" in notice else None
    assert Delivering(sqlite_store).settle(flag(1), flag(2)) == ["refused", "unanswered"]
    assert chat.requests == 3


def test_one_notice_that_always_fails_holds_up_no_other(chat, sqlite_store):
    chat.answer = lambda notice: 500 if "/c1/" in notice else 200
    assert Delivering(sqlite_store).settle(flag(1), flag(2), flag(3)) == ["reported"] * 2


def test_a_dead_url_costs_another_no_notice_and_gives_it_no_copy(chat, sqlite_store, environment):
    environment(notify_url=f"json://127.0.0.1:{free_port()}/dead, {chat.url}")
    delivering = Delivering(sqlite_store)
    assert delivering.send(flag(1), flag(2)) == ["reported"] * 2
    assert delivering.settle() == [] and len(chat.notices) == 2


def test_a_claim_keeps_other_senders_off_until_it_lapses(chat, database):
    delivering = Delivering(database)
    delivering.dispatcher.accept([flag(1)])
    assert claim_next(database, delivering.dispatcher.destinations[0].name, time.time() + 1)
    assert delivering.send() == [] and delivering.send(later=20) == ["reported"]


def test_one_authors_flood_costs_no_other_author_or_community_a_notice(chat, database, scorer):
    flood = [flag(n, author="flood") for n in range(60)]
    others = [flag(100 + n) for n in range(10)] + [flag(200, author="flood", subreddit="soup")]
    for number in range(7):
        store_alert(database, scorer, f"flood{number}", authors=["flood"])
    store_alert(database, scorer, "real")
    Delivering(database).send(*flood, *others)
    assert all(any(other.permalink in notice for notice in chat.notices) for other in others)
    assert any("/real/" in notice for notice in chat.notices)
    assert len(chat.notices) == 5 + 5 + len(others) + 1


def test_alerts_go_first_and_flags_never_use_up_their_cap(chat, sqlite_store, scorer, environment):
    environment(daily_cap=2)
    delivering = Delivering(sqlite_store)
    store_alert(sqlite_store, scorer, "first")
    assert delivering.send(flag(1), flag(2)) == ["reported", "reported", "daily_cap"]
    store_alert(sqlite_store, scorer, "second", authors=["cat"])
    assert delivering.send() == ["reported"]
    assert ["getting personal" in notice for notice in chat.notices] == [True, False, True]
    tomorrow = int(time.time()) + 90_000
    assert delivering.send(flag(3, created_utc=tomorrow), later=90_000) == ["reported"]


@pytest.mark.parametrize("whom", [("--author", "maple_wren"), ("--comment", "c0")])
def test_forget_reaches_a_flag_that_waits_or_is_still_on_its_way(
    chat, database, scorer, deadpan, whom
):
    delivering = Delivering(database)
    flags = live_flags(database, scorer, "Lovely. /s")
    delivering.dispatcher.accept(flags)
    deadpan("forget", *whom)
    assert delivering.send(*flags) == ["withdrawn"]
    assert "maple_wren" not in stored.everything_stored()
    assert "t1_c0" not in stored.everything_stored()
    assert delivering.settle() == [] and not chat.requests


def test_an_old_ledger_carries_over_and_is_wiped(chat, database):
    with closing(sqlite3.connect("reported.db", isolation_level=None)) as ledger:
        ledger.execute("CREATE TABLE reported (id TEXT PRIMARY KEY, at REAL)")
        ledger.execute("INSERT INTO reported VALUES ('t1_c1', ?)", [time.time()])
    for _ in range(2):
        carry_over_ledger(database, Path("reported.db"))
    assert Delivering(database).send(flag(1), flag(2)) == ["reported_before", "reported"]
    assert b"t1_c1" not in Path("reported.db").read_bytes()
    assert "t1_c1" not in stored.everything_stored()


def test_a_flag_that_cannot_be_graded_waits_and_holds_up_no_alert(
    chat, llm, sqlite_store, scorer, environment
):
    flags = live_flags(sqlite_store, scorer, "Lovely. /s", "Hm. /s")
    environment(llm_daily_requests=0)
    assert Delivering(sqlite_store, confirm=True).send(*flags) == []
    environment(llm_daily_requests=10)
    llm.reply = lambda request: (503, {})
    store_alert(sqlite_store, scorer, "fight")
    delivering = Delivering(sqlite_store, confirm=True)
    assert delivering.settle() == ["reported"]
    llm.reply = lambda request: None
    assert sorted(delivering.settle()) == ["reported", "unconfirmed"]


def test_a_flood_gets_only_its_share_of_the_language_model(chat, llm, sqlite_store, scorer):
    flags = live_flags(sqlite_store, scorer, *(f"Hm, {n}. /s" for n in range(20)))
    outcomes = Delivering(sqlite_store, confirm=True).send(*flags)
    assert outcomes == ["unconfirmed"] * 5 + ["daily_cap"] * 15 and len(llm.requests) == 5


def test_expiry_leaves_a_lost_delivery_for_its_sender_to_count(database):
    day, made = 86_400, 1_000_000
    add_deliveries(database, [Delivery("alert", name, "chat") for name in "ab"], made)
    with database.writing() as connection:
        assert delete_lapsed_rows(connection, made + 7 * day + 3600) == 0
    assert delete_old_deliveries(database, made + 7 * day + 3600) == 2
