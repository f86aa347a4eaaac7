"""Tombstones keep what was erased from coming back. They hold a keyed hash, never a name."""

import hashlib
import time
from collections.abc import Collection, Iterable
from itertools import chain
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, select

from deadpan.messages.comment import Comment, full_id, spellings
from deadpan.worker.batch import Outcome
from deadpan.worker.store.bulk import one_of, upsert
from deadpan.worker.store.database import Database
from deadpan.worker.store.tables import tombstones

Subject = Literal["author", "comment", "deletion", "text", "request"]
"""A `comment` was forgotten or has expired. A `deletion` was its platform's, and may be undone. A
`text` was replaced by an edit. A `request` was sent to a language model, and gets no tombstone."""
_CLOCK_SKEW_SECONDS = 300


def add_tombstones(
    database: Database,
    connection: Connection,
    subject: Subject,
    names: Iterable[str],
    now: int,
    expires_at: int | None = None,
) -> None:
    times = {"buried_at": now, "expires_at": expires_at}
    rows = [{"digest": digest_of(database, subject, name), **times} for name in names]
    upsert(connection, tombstones, rows)


def undo_deletions(database: Database, ids: Collection[str]) -> None:
    """Let these comments be stored again, unless they were forgotten too."""
    digests = [digest_of(database, "deletion", full_id(name)) for name in ids]
    with database.writing() as connection:
        connection.execute(delete(tombstones).where(tombstones.c.digest.in_(digests)))


def find_tombstoned(
    database: Database, connection: Connection, comments: Collection[Comment]
) -> dict[str, Outcome]:
    """The ids of those comments that must not be stored, each with the reason.

    An author's tombstone covers all they wrote until then. It is no exemption from moderation.
    """
    if not _any_tombstones(connection):
        return {}
    ids = {c.id: _comment_digests(database, c.id) for c in comments if c.id}
    authors = {key: digest_of(database, "author", key) for c in comments if (key := c.author_key)}
    found = find_tombstones(connection, [*chain(*ids.values()), *authors.values()])
    tombstoned = {}
    for comment in comments if found else ():
        comment_id = comment.id or ""
        of_author = found.get(authors.get(comment.author_key or "", ""))
        own = [found[digest] for digest in ids[comment_id] if digest in found]
        if of_author and not written_after(comment.created_utc, of_author.buried_at):
            tombstoned[comment_id] = Outcome.FORGOTTEN
        elif own:
            only_expired = all(tombstone.expires_at for tombstone in own)
            tombstoned[comment_id] = Outcome.DUPLICATE if only_expired else Outcome.FORGOTTEN
    return tombstoned


def find_forgotten(database: Database, connection: Connection, ids: Collection[str]) -> set[str]:
    """Those of `ids` whose comments were erased for good, and didn't merely expire."""
    if not ids or not _any_tombstones(connection):
        return set()
    names = {digest: name for name in ids for digest in _comment_digests(database, name)}
    found = find_tombstones(connection, names)
    return {names[digest] for digest, tombstone in found.items() if not tombstone.expires_at}


def find_tombstones(connection: Connection, digests: Collection[str]) -> dict[str, Row[Any]]:
    query = select(tombstones).where(one_of(connection, tombstones.c.digest, digests))
    return {tombstone.digest: tombstone for tombstone in connection.execute(query)}


def written_after(created_utc: int | None, moment: int) -> bool:
    """A date in the future is false, so like a missing one it proves nothing."""
    return moment < (created_utc or 0) <= time.time() + _CLOCK_SKEW_SECONDS


def digest_of(database: Database, subject: Subject, name: str) -> str:
    hashed = hashlib.blake2b(f"{subject} {name}".encode(), key=database.salt, digest_size=15)
    return hashed.hexdigest()


def _comment_digests(database: Database, comment_id: str) -> list[str]:
    digests = [digest_of(database, "comment", spelling) for spelling in spellings(comment_id)]
    return [*digests, digest_of(database, "deletion", full_id(comment_id))]


def _any_tombstones(connection: Connection) -> bool:
    return bool(connection.scalar(select(tombstones.c.digest).limit(1)))
