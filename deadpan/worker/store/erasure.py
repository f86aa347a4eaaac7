"""Taking comments out of every table: when they are forgotten, deleted, edited or expired."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, or_, select, update

from deadpan.features.users.documents import Counts, Kind
from deadpan.messages.comment import spellings
from deadpan.messages.names import network_of
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.messages.verdict import SCORE_STEPS, score_step
from deadpan.model.utterance import tally
from deadpan.worker.store.bulk import one_of
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import add_counts, among, erasures, keep_vectors_past_expiry
from deadpan.worker.store.lifetimes import erase_rows_of_author, erase_rows_of_comments
from deadpan.worker.store.tables import (
    comments,
    documents,
    installation,
    past_verdicts,
    vectors,
)
from deadpan.worker.store.tombstones import Subject, add_tombstones

_KEPT = tuple(past_verdicts.c.keys())
SLICE = 2000
"""The most comments erased in one transaction, since other writers wait for it."""


def forget_author(database: Database, author_key: str, now: int) -> int:
    """Returns how many comments were erased. Cut short, it can simply be run again."""
    theirs = select(comments.c.seq).where(comments.c.author_key == author_key).limit(SLICE)
    total, erased = 0, SLICE
    while erased == SLICE:
        with database.writing(alone=True) as connection:
            ids = erase_rows(connection, comments.c.seq.in_(theirs))
            erase_rows_of_author(connection, author_key)
            add_tombstones(database, connection, "author", [author_key], now)
            # A later dump may carry the same comments with their author blanked.
            block_comments(database, connection, ids, now)
        erased = len(ids)
        total += erased
    database.flush_erasures()
    return total


def namesakes(database: Database, author_key: str) -> list[str]:
    """The keys of a few stored authors who have this name, on any platform or instance."""
    name, stored = author_key.rpartition(":")[2].partition("@")[0], documents.c.name
    alike = or_(
        stored == name,
        stored.endswith(f":{name}", autoescape=True),
        stored.contains(f":{name}@", autoescape=True),
    )
    query = select(stored).where(documents.c.kind == "user", alike).order_by(stored).limit(5)
    with database.reading(patient=True) as connection:
        return list(connection.scalars(query))


def forget_comments(database: Database, ids: Collection[str], now: int) -> int:
    """Returns how many were stored. The others are kept out should they arrive later."""
    with database.writing(alone=True) as connection:
        erased = erase_comments(database, connection, ids, now)
    database.flush_erasures()
    return erased


def erase_comments(
    database: Database,
    connection: Connection,
    ids: Collection[str],
    now: int,
    subject: Subject = "comment",
) -> int:
    """`forget_comments`, within a transaction that is the only one writing."""
    names = {spelling for name in ids for spelling in spellings(name)}
    erased = erase_rows(connection, one_of(connection, comments.c.id, names))
    block_comments(database, connection, ids, now, subject)
    return len(erased)


def drop_parent_texts(connection: Connection, ids: Collection[str]) -> None:
    """A reply may have come with a copy of the text of one of these comments."""
    replying = one_of(
        connection, comments.c.parent_id, {s for name in ids for s in spellings(name)}
    )
    quoting = comments.c.parent_text.is_not(None)
    connection.execute(update(comments).where(replying, quoting).values(parent_text=None))


def block_comments(
    database: Database,
    connection: Connection,
    ids: Collection[str],
    now: int,
    subject: Subject = "comment",
) -> None:
    """Refuse these comments from now on, and any copy of their text in a reply."""
    add_tombstones(database, connection, subject, ids, now)
    drop_parent_texts(connection, ids)


def erase_rows(
    connection: Connection, which: ColumnElement[bool], reach: Mapping[Kind, int] | None = None
) -> list[str]:
    """Delete comments, take them out of their documents, and drop those documents' vectors.

    Give `reach` if these are the oldest comments. A document that is still longer than that keeps
    its vector, which never read them.
    """
    c = comments.c
    needed = c.seq, c.id, c.author_key, c.marked, c.platform, *c[_KEPT]
    if not (gone := connection.execute(delete(comments).where(which).returning(*needed)).all()):
        return []
    if connection.dialect.name == "sqlite":
        earlier = connection.scalar(select(installation.c.erased_seq)) or 0
        highest = max(earlier, *(row.seq for row in gone))
        connection.execute(update(installation).values(erased_seq=highest))
    ids = [row.id for row in gone]
    if kept := [_anonymous(row) for row in gone if row.flagged or row.feedback is not None]:
        connection.execute(insert(past_verdicts), kept)
    erase_rows_of_comments(connection, ids)
    lost = tally((r.author_key, r.subreddit_key, r.marked, network_of(r.platform)) for r in gone)
    add_counts(connection, {k: Counts(*(-n for n in v)) for k, v in lost.items()})
    if reach:
        long = keep_vectors_past_expiry(connection, lost, reach)
        lost = {key: counts for key, counts in lost.items() if key not in long}
    # A worker may be making a vector from that text right now. The new generation voids it.
    connection.execute(update(installation).values(erasures=installation.c.erasures + 1))
    touched = among(connection, documents, lost)
    connection.execute(update(documents).where(touched).values(generation=erasures(connection)))
    connection.execute(delete(documents).where(touched, documents.c.comments <= 0))
    connection.execute(delete(vectors).where(among(connection, vectors, lost)))
    return ids


def _anonymous(row: Row[Any]) -> dict[str, Any]:
    """A row of `past_verdicts`. Rounding leaves the score on its side of the threshold."""
    score = score_step(row.score) / SCORE_STEPS
    return {name: getattr(row, name) for name in _KEPT} | {
        "score": max(score, row.threshold) if row.score >= row.threshold else score,
        "created_utc": row.created_utc and row.created_utc - row.created_utc % SECONDS_A_DAY,
        "scored_at": row.scored_at - row.scored_at % SECONDS_A_DAY,
    }
