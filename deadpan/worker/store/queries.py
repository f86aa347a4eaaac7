"""Questions about stored comments."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Row,
    Select,
    Table,
    and_,
    bindparam,
    case,
    func,
    literal_column,
    select,
)

from deadpan.messages.comment import Comment, comment_ids
from deadpan.messages.verdict import ScoredComment
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.rows import to_comment, to_scored_comment
from deadpan.worker.store.tables import comments, documents, installation

PAGE = 1000


def unexpired(table: Any = comments) -> ColumnElement[bool]:
    """The condition that hides a comment whose time is up, until it is erased."""
    now = bindparam(None, type_=BigInteger, callable_=lambda: int(time.time()))
    cutoff = select(func.coalesce(now - installation.c.retention, 0)).scalar_subquery()
    # Adding zero keeps the database from walking this column's index.
    scored_at: ColumnElement[int] = table.c.scored_at + literal_column("0", BigInteger)
    return scored_at >= cutoff


def matching(filters: Filters, table: Table = comments) -> list[ColumnElement[bool]]:
    conditions = [unexpired()] if table is comments else []
    if filters.subreddits:
        conditions.append(table.c.subreddit_key.in_(filters.subreddits))
    if filters.since is not None:
        conditions.append(table.c.created_utc >= filters.since)
    if filters.until is not None:
        conditions.append(table.c.created_utc < filters.until)
    return conditions


def with_parents() -> Select[Any]:
    """Unexpired comments, each with `parent_body` if its parent is stored.

    A parent in another subreddit doesn't count, since a reviewer may not be allowed to see it.
    """
    parent = comments.alias("parent")
    # Not in the join, where SQLite would rather walk the subreddit's index than look up the id.
    same_place = parent.c.subreddit_key.is_not_distinct_from(comments.c.subreddit_key)
    query = select(comments, case((same_place, parent.c.body)).label("parent_body"))
    is_parent = and_(parent.c.id == comments.c.parent_id, unexpired(parent))
    return query.outerjoin_from(comments, parent, is_parent).where(unexpired())


def pages(database: Database, query: Select[Any]) -> Iterator[Sequence[Row[Any]]]:
    """Rows of `comments` in stored order, without holding a transaction between pages."""
    with database.reading(timeout=False) as connection:
        after, last = -1, connection.scalar(select(func.max(comments.c.seq))) or -1
        query = query.where(comments.c.seq <= last).order_by(comments.c.seq).limit(PAGE)
        while rows := connection.execute(query.where(comments.c.seq > after)).all():
            yield rows
            after = rows[-1].seq


def verdicts_with_parents(
    database: Database, filters: Filters, *, only_flags: bool, limit: int | None = None
) -> Iterator[list[tuple[ScoredComment, str | None]]]:
    """Pages of verdicts, each with what its comment answers. `limit` keeps only the newest."""
    conditions = [*matching(filters), *([comments.c.flagged] if only_flags else [])]
    if limit:
        newest = select(comments.c.seq).where(*conditions).order_by(comments.c.seq.desc())
        seqs = newest.limit(limit).subquery()
        ends = select(func.min(seqs.c.seq), func.max(seqs.c.seq))
        [(first, last)] = database.rows(ends, timeout=False)
        conditions.append(comments.c.seq.between(first or 0, last or -1))
    for rows in pages(database, with_parents().where(*conditions)):
        yield [(to_scored_comment(row), row.parent_body or row.parent_text) for row in rows]


def last_model(database: Database, filters: Filters) -> str | None:
    """The model that scored the newest comment that matches."""
    query = select(comments.c.model).where(*matching(filters)).order_by(comments.c.seq.desc())
    return database.scalar(query.limit(1), timeout=False)


def stored_scores(
    database: Database, filters: Filters, model: str
) -> Iterator[tuple[str | None, float]]:
    """The subreddit's key and the score, for each matching comment that `model` scored."""
    query = select(comments.c.seq, comments.c.subreddit_key, comments.c.score)
    for rows in pages(database, query.where(comments.c.model == model, *matching(filters))):
        yield from ((row.subreddit_key, row.score) for row in rows)


def newest_comments(
    database: Database, prefix: str | tuple[str, ...], before: int | None, limit: int
) -> tuple[list[Comment], int | None]:
    """Comments whose id or permalink starts with `prefix`, newest first, and the next `before`.

    One call looks through a bounded number of rows. `before` is None at the end.
    """
    c = comments.c
    recent = select(c.seq, c.id, c.permalink).order_by(c.seq.desc()).limit(PAGE)
    if before is not None:
        recent = recent.where(c.seq < before)
    rows = database.rows(recent)
    seqs = [
        r.seq for r in rows if r.id.startswith(prefix) or (r.permalink or "").startswith(prefix)
    ]
    query = select(comments).where(c.seq.in_(seqs[:limit])).order_by(c.seq.desc())
    found = list(map(to_comment, database.rows(query)))
    if len(seqs) >= limit:
        return found, seqs[limit - 1]
    return found, rows[-1].seq if len(rows) == PAGE else None


def find_comment(database: Database, written_id: str | None) -> Row[Any] | None:
    """The comment's row, with its `parent_body`."""
    return database.first(with_parents().where(comments.c.id.in_(comment_ids(written_id or ""))))


def newest_time(database: Database) -> int | None:
    """The latest `created_utc` among the last comments stored."""
    last = select(comments.c.created_utc).order_by(comments.c.seq.desc()).limit(PAGE).subquery()
    return database.scalar(select(func.max(last.c.created_utc)))


def census(database: Database) -> dict[str, int]:
    """How many comments, flags, users and subreddits are stored."""
    by_kind = select(documents.c.kind, func.count(), func.sum(documents.c.comments))
    with database.reading(timeout=False) as connection:
        kinds = {row[0]: row[1:] for row in connection.execute(by_kind.group_by(documents.c.kind))}
        flags = connection.scalar(select(func.count()).where(comments.c.flagged))
    return {
        "comments": int(kinds.get("all", (0, 0))[1]),
        "flags": flags or 0,
        "users": kinds.get("user", (0,))[0],
        "subreddits": kinds.get("subreddit", (0,))[0],
    }
