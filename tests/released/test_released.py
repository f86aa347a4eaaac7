"""What release 0.1 (commit f32a1bd) stored still opens.

That release made every other file in this folder, from invented comments. Never make them again.

- `bundle/`: `train`, with a tiny recipe.
- `store.sql`: SQLite's dump after `replay comments.ndjson`, two `forget`s and two reviews.
- `verdicts.ndjson`: `flags --all` on that store.
- `later-verdicts.ndjson`: `replay later.ndjson --all`, run on it afterwards.
"""

import json

import pytest

from tests.harness import invented, stored
from tests.harness.released import FOLDER, old_rows, restore


def lines(name):
    return [json.loads(line) for line in (FOLDER / name).read_text().splitlines()]


@pytest.fixture
def old_store(either_store, deadpan, environment):
    environment(model=FOLDER / "bundle", retention="off")
    restore(either_store)
    deadpan("migrate")


def test_every_stored_row_is_still_there(old_store):
    tables = old_rows()
    # Revision 0004 takes u/ off an author's key, and voids that author's vector as erasure does.
    tables["installation"][0]["erasures"] += 1
    for row in tables["comments"] + tables["documents"]:
        if row.get("author_key") == "u/prefixed":
            row["author_key"] = "prefixed"
        if row.get("name") == "u/prefixed":
            row |= {"name": "prefixed", "generation": tables["installation"][0]["erasures"]}
    for table, rows in tables.items():
        found = stored.query(f"SELECT {', '.join(rows[0])} FROM {table}")
        assert set(found) == {tuple(row.values()) for row in rows}, table


def test_stored_verdicts_read_as_they_did(old_store, deadpan):
    found, expected = deadpan("flags", "--all").rows, lines("verdicts.ndjson")
    for verdict in expected:
        verdict["evidence"] = verdict["evidence"] and verdict["evidence"] | {"conversation": 0}
    assert [{name: row[name] for name in expected[0]} for row in found] == expected


def test_the_bundle_and_the_documents_score_later_comments_as_they_did(old_store, deadpan):
    found = deadpan("replay", FOLDER / "later.ndjson", "--all").rows
    for row, expected in zip(found, lines("later-verdicts.ndjson"), strict=True):
        assert row["score"] == pytest.approx(expected["score"], abs=1e-4)
        assert (row["model"], row["context"]) == (expected["model"], expected["context"])


def test_old_answers_become_reviews_with_no_reviewer(old_store):
    words = {1: "sarcastic", 0: "sincere"}
    answered = [row for row in old_rows()["comments"] if row["feedback"] is not None]
    expected = {(row["id"], "", words[row["feedback"]], None) for row in answered}
    answers = "SELECT comment_id, reviewer, answer, answered_at FROM reviews"
    assert set(stored.query(answers)) == expected and len(expected) == 1


def test_positions_and_tombstones_still_hold(old_store, deadpan):
    assert "already replayed" in deadpan("replay", FOLDER / "comments.ndjson").err
    again = invented.write("again", lines("comments.ndjson")[::-1])
    assert "2 skipped as forgotten, 28 duplicate" in deadpan("replay", again).err


def test_an_author_stored_with_a_prefix_is_merged_and_can_be_forgotten(either_store, deadpan):
    restore(either_store)
    other = next(row for row in old_rows()["documents"] if row["name"].startswith("user_"))
    stored.change(
        f"UPDATE comments SET author_key = 'prefixed' WHERE author_key = '{other['name']}'"
    )
    stored.change(f"UPDATE documents SET name = 'prefixed' WHERE name = '{other['name']}'")
    deadpan("migrate")
    assert stored.document_counts()["user", "prefixed"][0] == other["comments"] + 1
    deadpan("forget", "--author", "prefixed")
    assert stored.count_comments() == len(old_rows()["comments"]) - other["comments"] - 1
