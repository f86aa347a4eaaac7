"""Policies for threads."""

import time

from deadpan.worker.config.policies import Policies
from tests.harness import invented
from tests.harness.feeding import Feeder


def test_a_community_acts_in_serious_threads_and_only_watches_elsewhere(
    sqlite_store, scorer, tmp_path
):
    (tmp_path / "own.toml").write_text(
        '[subreddits.gardening]\nmode = "shadow"\nthreshold = 1\n'
        'threads = [{ title = "[Serious]", mode = "on", threshold = 0 }]\n'
    )
    policies = Policies(tmp_path / "own.toml")
    titles = ["[SERIOUS] Blight?", "Blight?", None, "Blight?"]
    now = int(time.time())
    comments = [invented.comment(n, link_title=t, created_utc=now) for n, t in enumerate(titles)]
    comments[3]["body"] += " /s"
    verdicts = Feeder(sqlite_store, scorer, policies).feed(comments, source="live")
    assert [v.flagged for v in verdicts] == [True, False, False, True]
    assert [v.actionable for v in verdicts] == [True, False, False, False]
