"""What notices and the digest say about stored comments."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, func, select

from deadpan.messages.names import name_key
from deadpan.messages.verdict import Verdict
from deadpan.worker.store.alert_tables import alerts
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import find_comment, unexpired
from deadpan.worker.store.queue import thread_titles
from deadpan.worker.store.rows import to_scored_comment
from deadpan.worker.store.tables import comments
from deadpan.worker.store.tombstones import Name, find_erased, find_named

_c = comments.c


class StoredFlag(NamedTuple):
    verdict: Verdict
    body: str
    title: str | None


def find_live_comment(database: Database, comment_id: str | None) -> StoredFlag | None:
    """The comment with its verdict as it is now, after any edit."""
    row = find_comment(database, comment_id)
    return _to_flag(database, row) if row and row.source == "live" else None


def thread_title(database: Database, row: Row[Any]) -> str | None:
    """The title of a comment's thread. A feed may give it with only one of the comments."""
    return row.link_title or thread_titles(database, [row]).get(row.id)


def erased_flags(database: Database, flags: Sequence[Verdict]) -> set[str]:
    """The ids of those whose comment or author was erased while the flag was on its way here."""
    ids = [flag.comment_id for flag in flags if flag.comment_id]
    authors = [(f, Name("author", name_key(f.platform, f.author))) for f in flags if f.author]
    with database.reading() as connection:
        forgotten = find_named(database, connection, [name for _, name in authors])
        return find_erased(database, connection, ids) | {
            flag.comment_id or ""
            for flag, name in authors
            if name in forgotten and flag.scored_at <= forgotten[name].buried_at
        }


def open_alert_ids(database: Database, since: float) -> list[str]:
    """The ids of the open alerts that are actionable, oldest first."""
    a = alerts.c
    query = select(a.id).where(a.actionable, a.outcome.is_(None), a.raised_at >= int(since))
    return [row.id for row in database.rows(query.order_by(a.raised_at))]


def count_live_comments(database: Database, since: float) -> int:
    return database.scalar(select(func.count()).where(*_live_since(since)), timeout=False) or 0


def most_hostile_flags(
    database: Database, since: float, least: float, limit: int
) -> list[StoredFlag]:
    """It takes one flag from each author, so that a flood doesn't fill the list."""
    author = func.coalesce(_c.author_key, _c.id)
    place = func.row_number().over(partition_by=author, order_by=_c.hostility.desc())
    hostile = select(_c.seq, place.label("place")).where(*_live_since(since))
    ranked = hostile.where(_c.actionable, _c.hostility >= least).subquery()
    query = select(comments).where(_c.seq.in_(select(ranked.c.seq).where(ranked.c.place == 1)))
    rows = database.rows(query.order_by(_c.hostility.desc()).limit(limit), timeout=False)
    return [_to_flag(database, row) for row in rows]


def _live_since(since: float) -> list[ColumnElement[bool]]:
    """No index holds the times, so this walks back from the newest comment to find the first."""
    older = comments.alias("older")
    last = select(older.c.seq).where(older.c.scored_at < int(since)).order_by(older.c.seq.desc())
    after = func.coalesce(last.limit(1).scalar_subquery(), 0)
    return [_c.seq > after, _c.source == "live", unexpired()]


def _to_flag(database: Database, row: Row[Any]) -> StoredFlag:
    return StoredFlag(*to_scored_comment(row), thread_title(database, row))
