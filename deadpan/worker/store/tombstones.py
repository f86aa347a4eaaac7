"""Tombstones keep what was erased from coming back. They hold a keyed hash, never a name."""

import hashlib
from collections.abc import Collection, Iterable
from typing import Literal

from sqlalchemy import Connection, select

from deadpan.messages.comment import Comment
from deadpan.worker.batch import Outcome
from deadpan.worker.store.bulk import one_of, upsert
from deadpan.worker.store.database import Database
from deadpan.worker.store.tables import tombstones

Subject = Literal["author", "comment"]


def bury(
    database: Database,
    connection: Connection,
    subject: Subject,
    names: Iterable[str],
    now: int,
    expires_at: int | None = None,
) -> None:
    times = {"buried_at": now, "expires_at": expires_at}
    rows = [{"digest": _digest(database, subject, name), **times} for name in names]
    upsert(connection, tombstones, rows)


def find_buried(
    database: Database, connection: Connection, comments: Collection[Comment]
) -> dict[str, Outcome]:
    """The ids of those comments that must not be stored, each with the reason.

    An author's tombstone covers all they wrote until then. It is no exemption from moderation.
    """
    if not connection.scalar(select(tombstones.c.digest).limit(1)):
        return {}
    ids = {c.id: _digest(database, "comment", c.id) for c in comments if c.id}
    authors = {key: _digest(database, "author", key) for c in comments if (key := c.author_key)}
    query = select(tombstones).where(
        one_of(connection, tombstones.c.digest, [*ids.values(), *authors.values()])
    )
    stones = {stone.digest: stone for stone in connection.execute(query)}
    buried = {}
    for comment in comments if stones else ():
        comment_id = comment.id or ""
        of_author = stones.get(authors.get(comment.author_key or "", ""))
        if of_author and (comment.created_utc or 0) <= of_author.buried_at:
            buried[comment_id] = Outcome.FORGOTTEN
        elif own := stones.get(ids[comment_id]):
            buried[comment_id] = Outcome.DUPLICATE if own.expires_at else Outcome.FORGOTTEN
    return buried


def _digest(database: Database, subject: Subject, name: str) -> str:
    hashed = hashlib.blake2b(f"{subject} {name}".encode(), key=database.salt, digest_size=15)
    return hashed.hexdigest()
