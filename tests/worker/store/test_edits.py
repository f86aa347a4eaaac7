import time

import pytest

from deadpan.worker.batch import Outcome
from deadpan.worker.config.policies import Policies
from deadpan.worker.filters import Filters
from deadpan.worker.store.queries import verdicts_with_parents
from deadpan.worker.store.reviews import record_feedback
from tests.faults.ledger import expected_counts
from tests.harness import invented, stored
from tests.harness.feeding import Feeder

FIRST = invented.comment(body="Call me on 555-0142. /s", created_utc=int(time.time()) - 60)
SECOND = FIRST | {"body": "Sorry, I withdraw that.", "edited": FIRST["created_utc"] + 10}
THIRD = FIRST | {"body": "Never mind.", "edited": FIRST["created_utc"] + 20}


def bodies():
    return [body for (body,) in stored.query("SELECT body FROM comments ORDER BY seq")]


@pytest.mark.parametrize("source", ["live", "backfill"])
@pytest.mark.parametrize("together", [True, False])
def test_the_newest_text_stands_in_any_order(sqlite_store, scorer, source, together):
    feeder = Feeder(sqlite_store, scorer)
    copies = [FIRST, THIRD, SECOND, FIRST]
    for number, batch in enumerate([copies] if together else [[copy] for copy in copies]):
        feeder.feed(batch, f"batch{number}", source)
    assert bodies() == ["Never mind."] and stored.document_counts() == expected_counts([THIRD])
    assert feeder.pipeline.outcomes == {Outcome.SCORED: 1, Outcome.EDITED: 1, Outcome.DUPLICATE: 2}


def test_an_edit_keeps_its_place_and_its_replies_but_no_copy_of_the_old_text(database, scorer):
    feeder = Feeder(database, scorer)
    reply = invented.comment(1, author="other", parent_id="t1_c0", parent_text=FIRST["body"])
    assert feeder.feed([FIRST, reply], source="live")[0].actionable
    [verdict] = feeder.feed([{"id": "t1_c0", "body": SECOND["body"]}], "edit", "live")
    assert (verdict.flagged, verdict.source, verdict.author) == (False, "live", "maple_wren")
    assert "555-0142" not in stored.everything_stored()
    [page] = verdicts_with_parents(database, Filters(), only_flags=False)
    assert [parent for _, parent in page] == [None, SECOND["body"]]


def test_answers_outlast_an_edit_and_count_only_while_the_words_are_the_same(database, scorer):
    feeder, state = Feeder(database, scorer), "SELECT feedback, marked, grade FROM comments"
    feeder.feed([FIRST], source="live")
    record_feedback(database, ["t1_c0"], right=False)
    stored.change("UPDATE comments SET grade = 1")
    feeder.feed([{"id": "t1_c0", "body": "call me on 555-0142... /s"}], "stop", "live")
    assert stored.query("SELECT answer FROM reviews") == [("sincere",)]
    assert stored.query(state) == [(False, False, 1)]
    assert stored.query("SELECT answered_body, outdated FROM reviews") == [(FIRST["body"], False)]

    feeder.feed([{"id": "t1_c0", "body": "What a lovely idea. /s"}], "rewrite", "live")
    assert stored.query(state) == [(None, True, None)]
    assert stored.query("SELECT answered_body, outdated FROM reviews") == [(FIRST["body"], True)]
    assert stored.document_counts() == expected_counts([FIRST])
    feeder.feed([{"id": "t1_c0", "type": "deletion"}], "deletion", "live")
    assert "555-0142" not in stored.everything_stored()


def test_a_comment_gives_one_flag_however_often_it_is_edited(database, scorer):
    feeder = Feeder(database, scorer, Policies(threshold=1))
    texts = ["Calm.", "Lovely. /s", "Lovely! /s", "Calm again.", "Lovely again. /s"]
    edits = [FIRST | {"body": t, "edited": FIRST["created_utc"] + n} for n, t in enumerate(texts)]
    sent = [feeder.feed([edit], f"edit{n}", "live") for n, edit in enumerate(edits)]
    assert [sum(v.flagged for v in verdicts) for verdicts in sent] == [0, 1, 0, 0, 0]
    assert stored.query("SELECT flagged FROM comments") == [(True,)]
    assert stored.query("SELECT * FROM past_verdicts") == []


def test_a_flag_that_a_crash_held_back_is_sent_though_the_comment_was_edited(database, scorer):
    feeder, edit = Feeder(database, scorer), SECOND | {"body": "Lovely. /s"}
    feeder.feed([FIRST], "topic", "live")
    [again] = feeder.feed([FIRST, edit], "topic", "live")
    assert again.actionable and bodies() == ["Lovely. /s"]


def test_many_edits_of_one_comment_are_scored_once(sqlite_store, scorer):
    edits = [{"id": "t1_c0", "body": f"Take {n}. /s"} for n in range(2000)]
    feeder = Feeder(sqlite_store, scorer)
    assert len(feeder.feed([FIRST, *edits], source="live")) == 1 and bodies() == ["Take 1999. /s"]


@pytest.mark.parametrize(
    ("said", "flagged"),
    [
        ({"distinguished": "moderator"}, False),
        ({"distinguished": "admin"}, False),
        ({"approved": True}, True),
        ({"ignore_reports": True}, True),
    ],
)
def test_official_and_approved_comments_are_not_acted_on(sqlite_store, scorer, said, flagged):
    feeder = Feeder(sqlite_store, scorer)
    feeder.feed([FIRST | said, FIRST | {"id": "c1"}], source="live")
    feeder.feed([FIRST | {"id": "c1"} | said, FIRST], "later", "live")
    assert stored.query("SELECT flagged, actionable FROM comments") == [(flagged, False)] * 2


def test_an_old_marker_is_no_input_for_its_own_edit(sqlite_store, scorer):
    scores = []
    for marker in (" /s", ""):
        stored.change("DELETE FROM comments"), stored.change("DELETE FROM documents")
        feeder = Feeder(sqlite_store, scorer)
        feeder.feed([FIRST | {"body": f"Lovely.{marker}", "subreddit": None}])
        scores += [verdict.score for verdict in feeder.feed([SECOND], "edit")]
    assert scores == pytest.approx([scores[0]] * 2, abs=1e-4)


def test_with_no_time_of_edit_only_a_live_source_gives_newer_text(database, scorer):
    feeder = Feeder(database, scorer)
    undated = FIRST | {"body": "Never mind."}
    feeder.feed([FIRST], "first", "live")
    assert feeder.feed([undated], "file") == []
    assert feeder.feed([undated | {"author": "a_stranger"}], "stranger", "live") == []
    assert len(feeder.feed([undated], "edit", "live")) == 1
    assert feeder.feed([FIRST], "first", "live") == [] and bodies() == ["Never mind."]
    assert len(feeder.feed([undated], "edit", "live")) == 1  # As after a crash.
