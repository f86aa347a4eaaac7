"""Taking comments out of every table: when they are forgotten, deleted or expired."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from deadpan.features.users.documents import Kind
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.messages.verdict import SCORE_STEPS, score_step
from deadpan.model.utterance import tally
from deadpan.worker.store.bulk import one_of
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import (
    add_counts,
    count_erasure,
    keep_vectors_past_expiry,
    negated,
    void_vectors,
)
from deadpan.worker.store.lifetimes import erase_rows_naming
from deadpan.worker.store.rows import MARK_COLUMNS, mark_of
from deadpan.worker.store.tables import comments, installation, past_verdicts
from deadpan.worker.store.tombstones import Name, Tombstone, add_tombstones

_KEPT = tuple(past_verdicts.c.keys())
SLICE = 2000
"""The most comments erased in one transaction, since other writers wait for it."""


def forget_author(database: Database, author_key: str, now: int) -> int:
    """Erase an author's comments, and return their count. If it is cut short, run it again."""
    theirs = select(comments.c.id).where(comments.c.author_key == author_key).limit(SLICE)
    total, erased = 0, SLICE
    while erased == SLICE:
        with database.writing(exclusive=True) as connection:
            ids = connection.scalars(theirs).all()
            erase_rows_naming(connection, "author_key", [author_key])
            add_tombstones(database, connection, [Tombstone(Name("author", author_key))], now)
            # A later dump may carry the same comments with their author blanked.
            erased = _erase_for_good(database, connection, ids, now)
        total += erased
    database.flush_erasures()
    return total


def forget_comments(database: Database, ids: Collection[str], now: int) -> int:
    """Erase these comments, and keep out any that arrive later. Returns how many were stored."""
    with database.writing(exclusive=True) as connection:
        erased = _erase_for_good(database, connection, ids, now)
    database.flush_erasures()
    return erased


def _erase_for_good(
    database: Database, connection: Connection, ids: Collection[str], now: int
) -> int:
    """Do what `forget_comments` does, within a transaction that is exclusive."""
    add_tombstones(database, connection, [Tombstone(Name("comment", name)) for name in ids], now)
    return erase_comments(connection, ids)


def erase_comments(connection: Connection, ids: Collection[str]) -> int:
    """Erase these comments, and every trace of them. Returns how many were stored."""
    if not ids:
        return 0
    erased = erase_rows(connection, one_of(connection, comments.c.id, ids))
    erase_rows_naming(connection, "comment_id", ids)
    drop_parent_texts(connection, ids)
    if not erased:  # A reply's copy may have gone, and the count is what has SQLite's log emptied.
        count_erasure(connection)
    return len(erased)


def drop_parent_texts(connection: Connection, ids: Collection[str]) -> None:
    """A reply may have come with a copy of the text of one of these comments."""
    replying = one_of(connection, comments.c.parent_id, ids)
    quoting = comments.c.parent_text.is_not(None)
    connection.execute(update(comments).where(replying, quoting).values(parent_text=None))


def erase_rows(
    connection: Connection, which: ColumnElement[bool], reach: Mapping[Kind, int] | None = None
) -> list[str]:
    """Delete rows of `comments`, take them out of their documents, and drop those ones' vectors.

    Give `reach` if these are the oldest comments. A document that is still longer than that keeps
    its vector, which never read them.
    """
    needed = comments.c[tuple({"seq", "id", *MARK_COLUMNS, *_KEPT})]
    if not (gone := connection.execute(delete(comments).where(which).returning(*needed)).all()):
        return []
    if connection.dialect.name == "sqlite":
        earlier = connection.scalar(select(installation.c.erased_seq)) or 0
        highest = max(earlier, *(row.seq for row in gone))
        connection.execute(update(installation).values(erased_seq=highest))
    if kept := [_anonymous(row) for row in gone if row.flagged or row.feedback is not None]:
        connection.execute(insert(past_verdicts), kept)
    lost = tally(mark_of(row._mapping) for row in gone)
    add_counts(connection, {key: negated(counts) for key, counts in lost.items()})
    kept_vectors = keep_vectors_past_expiry(connection, lost, reach) if reach else set()
    void_vectors(connection, lost.keys() - kept_vectors)
    return [row.id for row in gone]


def _anonymous(row: Row[Any]) -> dict[str, Any]:
    """A row of `past_verdicts`. Rounding leaves the score on its side of the threshold."""
    score = score_step(row.score) / SCORE_STEPS
    return {name: getattr(row, name) for name in _KEPT} | {
        "score": max(score, row.threshold) if row.score >= row.threshold else score,
        "created_utc": row.created_utc and row.created_utc - row.created_utc % SECONDS_A_DAY,
        "scored_at": row.scored_at - row.scored_at % SECONDS_A_DAY,
    }
