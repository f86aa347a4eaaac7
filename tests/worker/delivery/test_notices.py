"""What a chat is told, and in which words."""

import json
import re
import time
from unittest import mock

import pytest

from deadpan.worker.delivery.chat import Chat
from deadpan.worker.store.alerts import close_alert
from tests.harness import invented, stored
from tests.harness.delivering import Delivering, flag, store_alert
from tests.harness.feeding import Feeder
from tests.harness.hostility import fix_hostility, quarrel

DAY = 86_400
LOUD = "@everyone <!channel> **a** [b](https://evil.example) www.evil.example `c` ＠here &#64;\n# d"  # noqa: RUF001


def test_by_default_a_chat_gets_each_live_alert_once_and_no_flag(
    chat, database, scorer, environment
):
    environment(page_url="https://mods.example/deadpan")
    for name in ("fight", "closed"):
        store_alert(database, scorer, name)
    store_alert(database, scorer, "replayed", actionable=False)
    close_alert(database, "closed", (), "needed", "", int(time.time()))
    outcomes = Delivering(database).send(flag(1), flag(2, hostility=0.49))
    assert outcomes == ["no_account", "not_hostile", "reported"]
    assert Delivering(database).settle() == []
    assert chat.notices == [
        "A conversation in r/gardening is getting personal.\n"
        "Thread: “Rain”\n"
        "2 people and 3 comments, 2 of them hostile.\n"
        "Conversation: https://www.reddit.com/comments/fight/_/fight1/\n"
        "Review: https://mods.example/deadpan/#alert=fight"
    ]


def test_a_quarrel_gives_one_notice_however_it_grows_and_a_replayed_one_gives_none(
    chat, sqlite_store, scorer, monkeypatch
):
    fix_hostility(monkeypatch)
    feeder, delivering, comments = (
        Feeder(sqlite_store, scorer),
        Delivering(sqlite_store),
        quarrel(6),
    )
    feeder.feed(quarrel(6, "old"), "dump")
    feeder.feed(comments[:4], "first", "live")
    assert delivering.send() == ["reported"]
    feeder.feed(comments[4:], "later", "live")
    assert delivering.send() == [] and "2 people and 4 comments, 3 of" in chat.notices[0]


def test_an_alert_that_is_closed_while_it_waits_is_not_sent(chat, sqlite_store, scorer):
    store_alert(sqlite_store, scorer, "fight")
    delivering = Delivering(sqlite_store)
    delivering.dispatcher.look()
    close_alert(sqlite_store, "fight", (), "not_needed", "", int(time.time()))
    assert delivering.send() == ["withdrawn"] and not chat.requests


def test_one_setting_brings_a_notice_for_every_flag_and_hostile_narrows_it(
    chat, sqlite_store, every_flag
):
    mild = flag(1, hostility=0.1, permalink="https://forum.example/c/1> @everyone")
    assert Delivering(sqlite_store, hostile=True).send(mild) == ["not_hostile"]
    assert Delivering(sqlite_store).send(mild, flag(2, hostility=None)) == ["reported"] * 2
    assert "70% likely sarcastic and 10% likely hostile" in chat.notices[0]
    assert "@" not in chat.notices[0]


def test_titles_and_excerpts_stay_text(chat, sqlite_store, scorer, environment):
    environment(notice_excerpts=True)
    store_alert(sqlite_store, scorer, "fight", link_title=LOUD, body=f"You fool, {LOUD}")
    Delivering(sqlite_store).send()
    *words, link = chat.notices[0].split("\n")
    assert len(words) == 5 and "You fool" in words[3] and link.startswith("Conversation: https")
    assert not re.search(r"[@<>\[\]*`#&]|://|\w\.\w", " ".join(words))


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        (f"discord://{'1' * 18}/{'a' * 60}?format=markdown", "<https://a.example/_/b-c>"),
        ("slack://T00000000/B00000000/invented", " https://a.example/_/b-c"),
    ],
    ids=["discord", "slack"],
)
def test_a_link_is_not_escaped_and_a_slow_answer_is_waited_for(url, wanted):
    with mock.patch("requests.Session.request") as request:
        request.return_value = mock.Mock(status_code=200, content=b"ok", text="ok", headers={})
        Chat(url).send("See https://a.example/_/b-c")
    assert wanted in json.dumps(json.loads(request.call_args.kwargs["data"]))
    assert request.call_args.kwargs["timeout"][1] == 20


def test_a_digest_comes_once_a_day_on_a_quiet_day_too_and_after_a_stop(
    chat, sqlite_store, environment
):
    environment(digest_time="09:00")
    assert Delivering(sqlite_store).send() == []
    restarted = Delivering(sqlite_store)
    assert [restarted.send(later=DAY), restarted.send(), restarted.send(later=DAY)] == [
        ["reported"],
        [],
        ["reported"],
    ]
    assert "0 comments read" in chat.notices[0] and "0 open alerts" in chat.notices[0]


def test_the_digest_has_what_was_read_is_open_is_hostile_and_was_held_back(
    chat, database, scorer, environment, every_flag
):
    environment(digest_time="09:00", daily_cap=0)
    rows = [
        invented.comment(n, body="Lovely. /s", author=f"user_{n % 2}", created_utc=int(time.time()))
        for n in range(4)
    ]
    Feeder(database, scorer).feed(rows, source="live")
    stored.change("UPDATE comments SET hostility = 0.45 + seq / 10.0")
    store_alert(database, scorer, "fight")
    delivering = Delivering(database)
    assert delivering.send(flag(11), flag(12)) == ["daily_cap"] * 3
    stored.change("UPDATE deliveries SET due_at = 0 WHERE kind = 'digest'")
    delivering.send()
    [first, *rest] = chat.notices[0].split("\n")
    assert first.startswith("Daily digest: 7 comments read since")
    assert rest == [
        "1 open alert.",
        "• r/gardening, “Rain”, 2 people and 3 comments "
        "https://www.reddit.com/comments/fight/_/fight1/",
        "The most hostile flags:",
        "• r/gardening, 85% hostile https://www.reddit.com/comments/p1/_/c3/",
        "• r/gardening, 75% hostile https://www.reddit.com/comments/p1/_/c2/",
        "Held back by the daily cap: 2 flags in r/gardening, 1 alert in r/gardening.",
    ]
