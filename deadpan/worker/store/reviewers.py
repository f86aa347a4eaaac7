"""The people who may review, each with a token of their own that we keep only as a hash."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from deadpan.errors import UserError
from deadpan.worker.store.database import Database
from deadpan.worker.store.tables import reviewers


class Reviewer(NamedTuple):
    name: str
    subreddits: tuple[str, ...]
    """The keys of those that they may see. Empty means all."""
    added_at: int | None = None


ANYONE = Reviewer("", ())
"""Whoever has the shared token, or needs none."""


def add_reviewer(database: Database, name: str, subreddits: Sequence[str], now: int) -> str:
    """Returns their token, which can't be had again."""
    token = secrets.token_urlsafe(32)
    row = {"token_sha256": _hash(token.encode()), "subreddits": ",".join(subreddits)}
    with database.writing(alone=True) as connection:
        if connection.scalar(select(reviewers.c.name).where(reviewers.c.name == name)):
            raise UserError(f"{name} is a reviewer already. To change them, remove them first.")
        connection.execute(insert(reviewers).values(name=name, added_at=now, **row))
    return token


def remove_reviewer(database: Database, name: str) -> bool:
    """Returns whether there was one. Their answers stay."""
    with database.writing() as connection:
        return bool(connection.execute(delete(reviewers).where(reviewers.c.name == name)).rowcount)


_ALL = select(reviewers).order_by(reviewers.c.name)  # Built once, since every request asks.


def all_reviewers(database: Database) -> dict[str, Reviewer]:
    """In order of name, by the hash of their token."""
    with database.reading() as connection:
        rows = connection.execute(_ALL).all()
    return {
        row.token_sha256: Reviewer(row.name, tuple(row.subreddits.split(",")), row.added_at)
        for row in rows
    }


def holder_of(token: bytes, known: dict[str, Reviewer]) -> Reviewer | None:
    return known.get(_hash(token))


def _hash(token: bytes) -> str:
    return hashlib.sha256(token).hexdigest()
