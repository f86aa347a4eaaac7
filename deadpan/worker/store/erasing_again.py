"""Making erasures hold in a database that was restored from before them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from deadpan.messages.comment import Comment
from deadpan.worker.batch import Outcome
from deadpan.worker.store.bulk import upsert
from deadpan.worker.store.database import Database
from deadpan.worker.store.erasure import drop_parent_texts, erase_comments
from deadpan.worker.store.reading import pages
from deadpan.worker.store.tables import comments, tombstones
from deadpan.worker.store.tombstones import find_buried, find_forgotten, find_tombstones


class Erasure(NamedTuple):
    """One tombstone that `forget` made."""

    digest: str
    at: int


def missing_erasures(database: Database, erasures: Sequence[Erasure]) -> list[Erasure]:
    """Those that the database knows nothing of. Of two for one digest, the later is given."""
    latest = {erasure.digest: erasure for erasure in sorted(erasures)}
    with database.reading() as connection:
        stones = find_tombstones(connection, latest)
    held = {digest: stone.buried_at for digest, stone in stones.items() if not stone.expires_at}
    return [erasure for erasure in latest.values() if held.get(erasure.digest, -1) < erasure.at]


def erase_again(database: Database, erasures: Sequence[Erasure], now: int) -> int:
    """Put back missing tombstones, then erase all that any tombstone covers. Returns how many.

    Tombstones are hashes, so this has to read every stored comment.
    """
    rows = [
        {"digest": digest, "buried_at": at, "expires_at": None}
        for digest, at in missing_erasures(database, erasures)
    ]
    with database.writing(alone=True) as connection:
        upsert(connection, tombstones, rows)

    c = comments.c
    quoting = c.parent_text.is_not(None).label("quoting")
    wanted: list[Any] = [c.seq, c.id, c.author_key, c.created_utc, c.parent_id, quoting]
    erased = 0
    for page in pages(database, select(*wanted)):
        with database.reading() as connection:
            covered = _covered(database, connection, page)
            quoted = {row.parent_id for row in page if row.quoting and row.parent_id}
            parents = find_forgotten(database, connection, quoted)
        if covered or parents:
            with database.writing(alone=True) as connection:
                erased += erase_comments(database, connection, covered, now)
                drop_parent_texts(connection, parents)
    database.flush_erasures()
    return erased


def _covered(database: Database, connection: Connection, page: Sequence[Row[Any]]) -> list[str]:
    stored = [
        Comment(id=row.id, body="", author=row.author_key, created_utc=row.created_utc)
        for row in page
    ]
    outcomes = find_buried(database, connection, stored)
    return [name for name, outcome in outcomes.items() if outcome == Outcome.FORGOTTEN]
