"""Tombstones keep what was erased from coming back. They hold a keyed hash, never a name."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, delete, select

from deadpan.messages.comment import other_spelling
from deadpan.worker.store.bulk import one_of, upsert
from deadpan.worker.store.database import Database
from deadpan.worker.store.tables import tombstones

_ANY_DIGEST = select(tombstones.c.digest).limit(1)
Subject = Literal["author", "comment", "deletion", "off", "text", "request"]
"""A `comment` was forgotten or has expired. A `deletion` was its platform's, and may be undone. An
`off` comment's subreddit was switched off. A `text` was replaced by an edit. A `request` was sent
to a language model, and gets no tombstone."""


class Name(NamedTuple):
    """What a tombstone stands for."""

    subject: Subject
    name: str


class Tombstone(NamedTuple):
    name: Name
    expires_at: int | None = None
    observed_at: float | None = None


def comment_names(comment_id: str) -> list[Name]:
    """A hash can't be migrated, so the tombstones of earlier releases may have either spelling."""
    spellings = comment_id, other_spelling(comment_id)
    return [*(Name("comment", spelling) for spelling in spellings), deletion_name(comment_id)]


def deletion_name(comment_id: str) -> Name:
    return Name("deletion", f"t1_{comment_id.removeprefix('t1_')}")


def text_name(comment_id: str, body: str) -> Name:
    return Name("text", f"{deletion_name(comment_id).name} {body}")


def add_tombstones(
    database: Database, connection: Connection, added: Iterable[Tombstone], now: int
) -> None:
    by_digest = {digest_of(database, *tombstone.name): tombstone for tombstone in added}
    rows = [
        {"digest": digest, "buried_at": now, "expires_at": expires_at, "observed_at": observed_at}
        for digest, (_, expires_at, observed_at) in sorted(by_digest.items())
    ]
    upsert(connection, tombstones, rows)


def remove_tombstones(database: Database, connection: Connection, names: Iterable[Name]) -> None:
    digests = [digest_of(database, *name) for name in names]
    connection.execute(delete(tombstones).where(one_of(connection, tombstones.c.digest, digests)))


def any_tombstones(connection: Connection) -> bool:
    """A store that is only replayed into has none, which spares it all the hashing."""
    if not connection.info.get("has tombstones"):  # Once it has some, this connection asks no more.
        connection.info["has tombstones"] = connection.scalar(_ANY_DIGEST)
    return bool(connection.info["has tombstones"])


def find_named(
    database: Database, connection: Connection, names: Collection[Name]
) -> dict[Name, Row[Any]]:
    """The tombstones of those names that have one."""
    if not names:
        return {}
    by_digest = {digest_of(database, *name): name for name in names}
    return {by_digest[row.digest]: row for row in find_digests(connection, by_digest)}


def find_erased(database: Database, connection: Connection, ids: Collection[str]) -> set[str]:
    """Those of `ids` whose comments were forgotten or deleted, and didn't merely expire."""
    if not ids or not any_tombstones(connection):
        return set()
    names = {name: comment_id for comment_id in ids for name in comment_names(comment_id)}
    found = find_named(database, connection, names).items()
    return {names[name] for name, row in found if name.subject == "deletion" or not row.expires_at}


def find_digests(connection: Connection, digests: Collection[str]) -> Sequence[Row[Any]]:
    is_wanted = one_of(connection, tombstones.c.digest, digests)
    return connection.execute(select(tombstones).where(is_wanted)).all()


def digest_of(database: Database, subject: Subject, name: str) -> str:
    hashed = hashlib.blake2b(f"{subject} {name}".encode(), key=database.salt, digest_size=15)
    return hashed.hexdigest()
