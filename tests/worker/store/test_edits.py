import time

import pytest

from deadpan.worker.batch import Outcome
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
def test_the_newest_text_stands_in_any_order(database, scorer, source, together):
    feeder = Feeder(database, scorer)
    copies = [FIRST, THIRD, SECOND, FIRST]
    for number, batch in enumerate([copies] if together else [[copy] for copy in copies]):
        feeder.feed(batch, f"batch{number}", source)
    assert bodies() == ["Never mind."] and stored.document_counts() == expected_counts([THIRD])
    assert feeder.pipeline.outcomes == {Outcome.SCORED: 1, Outcome.EDITED: 1, Outcome.DUPLICATE: 2}


def test_an_edit_is_judged_alone_and_leaves_no_trace_of_the_old_text(database, scorer):
    feeder = Feeder(database, scorer)
    reply = invented.comment(1, author="other", parent_id="t1_c0", parent_text=FIRST["body"])
    assert feeder.feed([FIRST, reply], source="live")[0].actionable
    record_feedback(database, ["t1_c0"], right=True)
    [verdict] = feeder.feed([{"id": "t1_c0", "body": SECOND["body"]}], "edit", "live")
    assert (verdict.flagged, verdict.source, verdict.author) == (False, "live", "maple_wren")
    assert "555-0142" not in stored.everything_stored() and not stored.query(
        "SELECT * FROM reviews"
    )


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
