"""Policies for threads, and pile-ons."""

import time

import pytest

from deadpan.scoring.pile_ons import find_pile_on
from deadpan.worker.config.policies import Policies
from deadpan.worker.store.pile_ons import recent_pile_ons
from tests.harness import invented
from tests.harness.feeding import Feeder


def found(database):
    return recent_pile_ons(database, int(time.time()))


def test_a_community_acts_in_serious_threads_and_only_watches_elsewhere(
    sqlite_store, scorer, tmp_path
):
    (tmp_path / "own.toml").write_text(
        '[subreddits.gardening]\nmode = "shadow"\nthreshold = 1\n'
        'threads = [{ title = "[Serious]", mode = "on", threshold = 0 }]\n'
    )
    policies = Policies(tmp_path / "own.toml")
    titles = ["[SERIOUS] Blight?", "Blight?", None, "Blight?"]
    comments = [c | {"link_title": t} for c, t in zip(invented.pile_on(), titles, strict=False)]
    comments[3]["body"] += " /s"
    verdicts = Feeder(sqlite_store, scorer, policies).feed(comments, source="live")
    assert [v.flagged for v in verdicts] == [True, False, False, True]
    assert [v.actionable for v in verdicts] == [True, False, False, False]


def test_a_pile_on_is_found_once_by_workers_that_each_see_part(database, scorer):
    workers = Feeder(database, scorer), Feeder(database, scorer)
    for number, comment in enumerate(invented.pile_on()):
        assert len(workers[number % 2].feed([comment], f"own{number}", "live")) == 1
    [pile_on] = found(database)
    assert pile_on.link_id == "t3_p1" and pile_on.actionable


@pytest.mark.parametrize(
    ("source", "fields"),
    [("backfill", {}), ("live", {"author": "one"}), ("live", {"body": "I am sorry to hear it."})],
)
def test_a_backfill_one_author_or_sympathy_is_none(sqlite_store, scorer, source, fields):
    Feeder(sqlite_store, scorer).feed(invented.pile_on(**fields), source=source)
    assert found(sqlite_store) == []


def test_what_is_usual_in_the_community_or_the_thread_is_none():
    jabs = [(f"new{n}", 0.7) for n in range(6)]
    banter = [(f"old{n}", 0.7 if n % 3 == 0 else 0.02) for n in range(100)]
    assert find_pile_on(jabs, 0.04) == 6
    assert find_pile_on(jabs, 0.25) == find_pile_on(banter + jabs, 0.04) == 0
