"""What commit 79fcb28 stored still opens: a database of revision 0011.

That commit made `79fcb28/store.sql` from invented comments. It holds a pile-on, an answered flag
whose id lacks its prefix, a producer's own ids, a deletion and a `forget`. Never make it again.
"""

from pathlib import Path

import pytest

from tests.harness import invented, stored
from tests.harness.released import old_rows, restore

FOLDER = Path(__file__).with_name("79fcb28")
RESPELT = {"k3x9a1": "t1_k3x9a1", "t1_17": "17"}


@pytest.fixture(autouse=True)
def old_store(either_store, deadpan):
    restore(either_store, FOLDER, "0011")
    deadpan("migrate")


def test_every_row_is_still_there_with_one_spelling_of_each_id():
    tables = old_rows(FOLDER)
    del tables["pile_ons"]
    for table in filter(tables.get, tables):
        rows = tables[table]
        expected = {tuple(RESPELT.get(value, value) for value in row.values()) for row in rows}
        assert set(stored.query(f"SELECT {', '.join(rows[0])} FROM {table}")) == expected, table


def test_a_pile_on_is_now_an_alert_that_is_not_sent_again(deadpan):
    [alert] = deadpan("alerts").rows
    assert alert["comment_ids"] == [f"t1_c{n}" for n in range(6)]
    assert (alert["people"], alert["link_id"], alert["actionable"]) == (6, "t3_p1", False)


def test_old_ids_and_tombstones_hold_under_either_spelling(deadpan):
    again = [invented.comment(id=name, body="Lovely. /s") for name in ("gone", "hidden", "k3x9a1")]
    said = deadpan("replay", invented.write("again", again)).err
    assert "2 skipped as forgotten, 1 duplicate" in said
