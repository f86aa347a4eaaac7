"""What commit bc319b0 stored still opens: a database of revision 0006 and a bundle of format 2.

That commit made the files in `bc319b0/` from invented comments, as `test_released.py` describes for
its own. Never make them again.
"""

import json
from pathlib import Path

import pytest

from tests.harness.released import restore

FOLDER = Path(__file__).with_name("bc319b0")


def lines(name):
    return [json.loads(line) for line in (FOLDER / name).read_text().splitlines()]


@pytest.fixture(autouse=True)
def old_store(deadpan, environment):
    environment(model=FOLDER / "bundle", retention="off")
    restore("sqlite:///store.db", FOLDER)
    deadpan("migrate")


def test_stored_verdicts_read_as_they_did_with_no_probability(deadpan):
    added = {"probability": None, "hostility": None}
    expected = [verdict | added for verdict in lines("verdicts.ndjson")]
    for verdict in expected:
        verdict["evidence"] = verdict["evidence"] and verdict["evidence"] | {"conversation": 0}
    assert deadpan("flags", "--all").rows == expected and len(expected) == 10


def test_the_bundle_and_the_documents_score_later_comments_as_they_did(deadpan):
    found = deadpan("replay", FOLDER / "later.ndjson", "--all").rows
    for row, expected in zip(found, lines("later-verdicts.ndjson"), strict=True):
        assert row["score"] == pytest.approx(expected["score"], abs=1e-4)
        assert (row["model"], row["context"]) == (expected["model"], expected["context"])
