import pytest
from sqlalchemy import update

from deadpan.worker.store.reviews import record_feedback
from deadpan.worker.store.tables import comments
from tests.harness import invented

LABELS = {
    "What a triumph. /s Anyway, the shop opens at nine.": 1,
    "A parking fine, just what I wanted /s": 1,
    "It is a small shop, and it opens at nine daily.": 0,
    "You forgot the /s": None,
    "I mean it. Not /s": None,
    "Best day ever /j": None,
    "tHe ShOp OpEnS aT nInE": None,
}


@pytest.fixture
def exported(deadpan, database):
    rows = [invented.comment(number, body=body) for number, body in enumerate(LABELS)]
    deadpan("replay", invented.write("dump", rows))

    def labels():
        found = {row["created_utc"]: row["label"] for row in deadpan("export").rows}
        return {row["body"]: found.get(row["created_utc"]) for row in rows}

    return labels


def test_a_comment_with_any_tone_is_sincere_only_if_a_reviewer_says_so(exported, database):
    assert exported() == LABELS
    record_feedback(database, ["t1_c0"], right=False)
    assert exported() == LABELS | {next(iter(LABELS)): 0}


def test_markers_that_an_earlier_release_missed_are_read_again(exported, database):
    with database.writing() as connection:
        connection.execute(update(comments).values(marker=False, marked=False, tone=None))
    assert exported() == LABELS


def test_a_marker_is_still_counted_once_it_is_reviewed(exported, database, deadpan):
    record_feedback(database, ["t1_c0", "t1_c1"], right=True)
    assert "2 have a marker" in deadpan("export").err
