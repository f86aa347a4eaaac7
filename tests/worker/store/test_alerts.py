import json
import random
import threading
import time

import pytest
from sqlalchemy import event

from deadpan import Detector
from deadpan.errors import Outage
from deadpan.scoring import alerts as rule
from deadpan.scoring.alerts import Line, needs_moderator
from deadpan.scoring.policy import OnePolicy, Policy
from deadpan.worker.config.loading import load_settings
from deadpan.worker.filters import Filters
from deadpan.worker.kafka.cluster import Cluster
from deadpan.worker.kafka.sink import KafkaSink
from deadpan.worker.store.alerts import close_alert, conversation, count_alerts, list_alerts
from deadpan.worker.store.erasure import forget_author
from deadpan.worker.stream import kafka_worker
from deadpan.worker.stream.pipeline import Pipeline
from tests.harness import invented, stored
from tests.harness.feeding import Feeder
from tests.harness.hostility import JAB, fix_hostility, quarrel

DAY = 86_400


@pytest.fixture(autouse=True)
def known_rule(monkeypatch):
    """Three jabs raise an alert, however the constants are tuned."""
    fix_hostility(monkeypatch)
    for readiness, needed in {"fewer": 2, "usual": 1.2, "more": 0.8}.items():
        monkeypatch.setitem(rule.SUM_NEEDED, readiness, needed)


def listed(database):
    return list_alerts(database, Filters(), "all")


def ids(comments):
    return [f"t1_{comment['id']}" for comment in comments]


def without_parents(comments):
    return [{name: value for name, value in c.items() if name != "parent_id"} for c in comments]


def test_the_rule_needs_two_people_and_passes_over_faint_hostility():
    def lines(hostility, authors):
        return [Line(str(n), author, hostility, 0) for n, author in enumerate(authors)]

    assert needs_moderator(lines(0.5, "aba")) and needs_moderator(lines(0.5, [None] * 3))
    assert not needs_moderator(lines(0.5, "ab")) and not needs_moderator(lines(0.9, "aaaa"))
    assert not needs_moderator(lines(0.05, "ab" * 50))


def test_one_conversation_gives_one_alert_which_later_comments_join(database, scorer):
    workers, comments = [Feeder(database, scorer), Feeder(database, scorer)], quarrel(5)
    comments[5]["body"] = "Let us leave it there."
    elsewhere = quarrel(2, "e")
    for number, comment in enumerate([*comments, *elsewhere]):
        workers[number % 2].feed([comment], f"feed{number}", "live")
        assert len(listed(database)) == (number >= 3)
    [alert] = listed(database)
    assert (alert.comment_ids, alert.hostile_comment_ids) == (ids(comments), ids(comments[1:5]))
    assert (alert.people, alert.source, alert.actionable) == (2, "live", True)
    assert (alert.raised_at, alert.updated_at) == tuple(c["created_utc"] for c in comments[3:5])
    assert [row.is_hostile for row in conversation(database, alert.id)] == [0, 1, 1, 1, 1, 0]
    assert "idiot" not in repr(
        [stored.query(f"SELECT * FROM {t}") for t in ("alerts", "alert_comments")]
    )


def test_replies_that_overtake_their_parents_end_in_the_same_alert(database, scorer):
    feeder, chance = Feeder(database, scorer), random.Random(0)
    quarrels = [quarrel(4, f"q{n}x") for n in range(12)]
    waiting = chance.sample([c for comments in quarrels for c in comments], 60)
    while waiting:
        size = chance.choice([1, 2, 9])
        feeder.feed(waiting[:size], f"left{len(waiting)}", "live")
        waiting = waiting[size:]
    assert sorted(a.comment_ids for a in listed(database)) == sorted(map(ids, quarrels))


def test_comments_that_name_each_other_as_parents_are_stored(sqlite_store, scorer):
    feeder, comments = Feeder(sqlite_store, scorer), quarrel(3) + quarrel(1, "r") + quarrel(0, "s")
    for first, last in ((0, 3), (4, 5), (6, 6)):
        comments[first]["parent_id"] = f"t1_{comments[last]['id']}"
    feeder.feed(comments[:5]), feeder.feed(comments[5:], "later")
    assert stored.count_comments() == 7 and len(listed(sqlite_store)) == 1


def test_without_parents_a_conversation_is_a_thread_within_an_hour(sqlite_store, scorer):
    def at(hours, name, jabs=3):
        return quarrel(jabs, name, created_utc=1_700_000_000 + hours * 3600)

    top_level = quarrel(4, "t", link_id="t3_p2", parent_id="t3_p2")
    scattered = at(0, "a", 2) + at(2, "b", 2)
    comments = without_parents(scattered + at(4, "c") + at(4, "d") + at(9, "e"))
    Feeder(sqlite_store, scorer).feed(comments + top_level)
    assert [alert.comment_ids for alert in listed(sqlite_store)] == [
        ids(comments[14:]),
        ids(comments[6:14]),
    ]


@pytest.mark.parametrize(
    ("policy", "jabs", "actionable"),
    [
        ({"mode": "shadow"}, 3, [False]),
        ({"mode": "off"}, 3, []),
        ({"alerts": "off"}, 9, []),
        ({"alerts": "fewer"}, 3, []),
        ({"alerts": "fewer"}, 4, [True]),
        ({"alerts": "more"}, 2, [True]),
        ({"exempt_authors": ["moss_badger"]}, 4, []),
    ],
)
def test_policies_apply(sqlite_store, scorer, policy, jabs, actionable):
    Feeder(sqlite_store, scorer, OnePolicy(Policy(**policy))).feed(quarrel(jabs), source="live")
    assert [alert.actionable for alert in listed(sqlite_store)] == actionable


def test_official_comments_raise_none(sqlite_store, scorer):
    Feeder(sqlite_store, scorer).feed(quarrel(distinguished="moderator"), source="live")
    assert listed(sqlite_store) == []


def test_replay_stores_alerts_by_the_comments_times(deadpan, either_store):
    comments = [c | {"created_utc": 1_700_000_000 + n} for n, c in enumerate(quarrel(4))]
    assert "1 alert)" in deadpan("replay", invented.write("dump", comments)).err
    [alert] = deadpan("alerts").rows
    assert (alert["comment_ids"], alert["raised_at"]) == (ids(comments), 1_700_000_003)
    assert (alert["source"], alert["actionable"]) == ("backfill", False)
    assert "4 of 5 comments hostile, 2 people" in deadpan("alerts", "--format", "table").out
    for narrower in (["-r", "cycling"], ["--since", "2024-01-01"]):
        assert "No alerts" in deadpan("alerts", *narrower).err


def test_a_replayed_quarrel_that_goes_on_live_becomes_actionable(sqlite_store, scorer):
    feeder, comments = Feeder(sqlite_store, scorer), quarrel(4)
    feeder.feed(comments[:4])
    [before] = listed(sqlite_store)
    feeder.feed(comments[4:], "feed", "live")
    [after] = listed(sqlite_store)
    assert (after.id, before.actionable, after.actionable) == (before.id, False, True)


def test_edits_raise_an_alert_and_withdraw_it(database, scorer):
    feeder, comments = Feeder(database, scorer), quarrel(2)
    feeder.feed(comments, source="live")
    feeder.feed([comments[0] | {"body": JAB, "edited": int(time.time())}], "edit", "live")
    [alert] = listed(database)
    assert alert.hostile_comment_ids == ids(comments) and alert.actionable
    feeder.feed([{"id": name, "body": "Sorry."} for name in ids(comments)], "sorry", "live")
    assert listed(database) == [] and count_alerts(database, Filters()) == {}


def test_a_closed_alert_stays_closed_and_only_its_answer_outlasts_its_comments(database, scorer):
    feeder, comments = Feeder(database, scorer), quarrel(6)
    feeder.feed(comments[:4] + quarrel(3, "open"), source="live")
    [alert] = [alert for alert in listed(database) if "t1_q0" in alert.comment_ids]
    assert close_alert(database, alert.id, ["cycling"], "needed", "ann", int(feeder.now)) is None
    close_alert(database, alert.id, ["gardening"], "needed", "ann", int(feeder.now))
    feeder.feed(comments[4:], "later", "live")
    forget_author(database, "moss_badger", int(feeder.now))
    [closed] = list_alerts(database, Filters(), "closed")
    assert (closed.comment_ids, closed.closed_by) == (ids(comments[::2]), "ann")

    feeder.now += 31 * DAY
    feeder.feed([])
    assert listed(database) == [] and "t1_" not in stored.everything_stored()
    assert count_alerts(database, Filters()) == {"gardening": (0, 1, 0)}
    feeder.now += 365 * DAY
    feeder.feed([])
    assert stored.query("SELECT * FROM alerts") == []


def test_a_huge_branch_gives_one_alert_of_bounded_size(sqlite_store, scorer):
    comments = quarrel(700)
    for comment in comments[4:400]:
        comment["body"] = "Calm."
    Feeder(sqlite_store, scorer).feed(comments)
    [alert] = listed(sqlite_store)
    assert (len(alert.comment_ids), len(alert.hostile_comment_ids)) == (300, 103)


def test_a_live_alert_reaches_its_topic_once_though_its_first_send_is_lost(
    topics, sqlite_store, scorer, monkeypatch
):
    commit, lost = KafkaSink.commit, []

    def lose_the_first_alert(sink, *arguments):
        if not lost and any(alert.actionable for alert in listed(sqlite_store)):
            lost.append(True)
            raise Outage("The connection was lost.")
        commit(sink, *arguments)

    monkeypatch.setattr(KafkaSink, "commit", lose_the_first_alert)
    topics.create()
    topics.send(quarrel(5))
    topics.send(quarrel(3, "old"), topics.backfill)
    settings = load_settings()
    pipeline = Pipeline(sqlite_store, Detector(scorer), settings)
    worker = threading.Thread(target=kafka_worker.work, args=[Cluster(settings), pipeline])
    worker.start()
    try:
        topics.wait_drained()
    finally:
        pipeline.lifecycle.stopping.set()
        worker.join()
    [(_, sent)] = topics.read(topics.alerts)
    assert lost and len(listed(sqlite_store)) == 2
    assert sent["actionable"] and "t1_q3" in sent["comment_ids"] and "idiot" not in json.dumps(sent)


def test_an_edit_in_an_earlier_alert_of_a_thread_raises_no_new_one(sqlite_store, scorer):
    early, late = (
        without_parents(quarrel(5, name, created_utc=1_700_000_000 + hours * 3600))
        for hours, name in ((0, "a"), (9, "b"))
    )
    feeder = Feeder(sqlite_store, scorer)
    feeder.feed(early + late)
    feeder.feed([early[5] | {"body": f"{JAB} Again.", "edited": 1_700_050_000}], "edit")
    assert [alert.comment_ids for alert in listed(sqlite_store)] == [ids(late), ids(early)]


def test_a_batch_takes_the_same_few_statements_whatever_its_size(database, scorer):
    """Replies overtake their parents, alerts are raised and joined, and comments change."""
    feeder, statements = Feeder(database, scorer), []
    assert database.salt
    event.listen(database.engine, "before_cursor_execute", lambda *said: statements.append(said))

    def counts_for(size):
        quarrels = [quarrel(6, f"s{size}q{n}x") for n in range(size)]
        for number, comment in enumerate(c for comments in quarrels for c in comments):
            comment["author"] += f"_{size}_{number // 7}"
        edits = [c[1] | {"body": "Sorry.", "edited": int(feeder.now)} for c in quarrels]
        deletions = [{"id": ids(comments)[0], "type": "deletion"} for comments in quarrels]
        batches = [[c[n] for c in quarrels for n in part] for part in ((0, 1, 3, 4), (2,), (5, 6))]
        for number, batch in enumerate([*batches, edits + deletions]):
            statements.clear()
            feeder.commit(batch, f"size{size}:{number}", "live")
            yield len(statements)

    _, few, many = (list(counts_for(size)) for size in (1, 2, 40))
    assert len(listed(database)) == 43
    assert max(many[:3]) <= 30 and many[3] <= 50, many
    # Whether a vector falls due depends on the documents' lengths, and that is four statements.
    assert many == pytest.approx(few, abs=4)
