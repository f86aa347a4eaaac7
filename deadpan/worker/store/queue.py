"""The flags that wait for review. Nothing here reads more than an index of flags, and one page."""

import random
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, and_, case, false, func, select, true, tuple_

from deadpan.messages.names import shown_name
from deadpan.model.utterance import UNSURE
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import matching
from deadpan.worker.store.retention import unexpired
from deadpan.worker.store.tables import comments, documents, reviews

Order = Literal["time", "score"]
Listing = Literal["flags", "disagreements", "spot_checks"]
Graded = Literal["", "sarcastic", "sincere", "hostile"]
_GRADED: dict[Graded, ColumnElement[bool]] = {
    "": true(),
    "sarcastic": comments.c.grade > UNSURE,
    "sincere": comments.c.grade < UNSURE,
    "hostile": comments.c.hostile.is_(True),
}
_WRITTEN = func.coalesce(comments.c.created_utc, comments.c.scored_at)
# Ordered by the bare column, or held against it, SQLite would walk the whole table.
_ARRIVAL = comments.c.seq + 0
_NEWEST_SPOT_CHECKED = 2000


class Place(NamedTuple):
    """Where a flag stands in the queue, which runs from high to low."""

    rank: int
    """0 if it was reviewed, 1 if not, and 2 if it is to be shown as new."""
    key: float
    seq: int


class Counted(msgspec.Struct):
    subreddit: str | None
    flags: int
    unreviewed: int
    newest: int
    """The arrival number of its newest flag."""


def in_subreddits(keys: Collection[str]) -> ColumnElement[bool]:
    """The unexpired comments of these subreddits. No keys means all of them."""
    return and_(*matching(Filters(tuple(keys))))


def listed(
    listing: Listing, reviewer: str, subreddits: Collection[str], graded: Graded
) -> ColumnElement[bool]:
    """The flags, or those comments that reviewers disagree on, or this reviewer's spot checks."""
    answered = select(reviews.c.comment_id)
    decided = answered.where(reviews.c.answer != "unsure").group_by(reviews.c.comment_id)
    split = decided.having(func.count(reviews.c.answer.distinct()) > 1)
    own = answered.where(reviews.c.reviewer == reviewer)
    conditions: dict[Listing, ColumnElement[bool]] = {
        "flags": and_(comments.c.flagged),
        "disagreements": comments.c.id.in_(split),
        "spot_checks": and_(comments.c.id.in_(own), ~comments.c.flagged),
    }
    return and_(conditions[listing], in_subreddits(subreddits), _GRADED[graded])


def queue_page(
    database: Database,
    which: ColumnElement[bool],
    order: Order,
    after: Place | None,
    limit: int,
    newer_than: int | None = None,
) -> tuple[list[Row[Any]], Place | None]:
    """The unreviewed first. Also gives the last one's place, if there are more."""
    is_new = false() if newer_than is None else newer_than < _ARRIVAL
    rank = case((is_new, 2), (comments.c.answers.is_(None), 1), else_=0)
    place: list[Any] = [rank, comments.c.score if order == "score" else _WRITTEN, _ARRIVAL]
    query = select(*place).where(which)
    if after:
        key = after.key if order == "score" else int(after.key)
        query = query.where(tuple_(*place) < (after.rank, key, after.seq))
    query = query.order_by(*(part.desc() for part in place)).limit(limit + 1)
    with database.reading() as connection:
        places = [Place(*row) for row in connection.execute(query)]
        rows = _rows_with_parents(connection, [place.seq for place in places[:limit]])
    return rows, places[limit - 1] if places[limit:] else None


def spot_checks(database: Database, subreddits: Collection[str], count: int) -> list[Row[Any]]:
    """Up to `count` unflagged and unreviewed comments, at random from among the newest."""
    sizes = select(documents.c.name, documents.c.comments)
    if subreddits:
        sizes = sizes.where(documents.c.kind == "subreddit", documents.c.name.in_(subreddits))
    newest = select(comments.c.seq).order_by(comments.c.seq.desc())
    with database.reading() as connection:
        queries = [newest] * count
        if subreddits:
            found = {row.name: row.comments for row in connection.execute(sizes)}
            drawn = random.choices(list(found), list(found.values()), k=count) if found else []
            queries = [newest.where(comments.c.subreddit_key == name) for name in drawn]
        seqs = set()
        for query in queries:
            if among := connection.scalars(query.limit(_NEWEST_SPOT_CHECKED)).all():
                seqs.add(random.choice(among))
        return [
            row
            for row in _rows_with_parents(connection, [*seqs])
            if not (row.flagged or row.answers)
        ]


def count_flags(database: Database, subreddits: Collection[str]) -> list[Counted]:
    """For each subreddit that has any, in order of name."""
    c = comments.c
    counts = func.count(), func.count() - func.count(c.answers), func.max(_ARRIVAL)
    query = select(c.subreddit_key, *counts).where(c.flagged, in_subreddits(subreddits))
    with database.reading() as connection:
        rows = connection.execute(query.group_by(c.subreddit_key)).all()
    counted = [Counted(key and shown_name(key), *rest) for key, *rest in rows]
    return sorted(counted, key=lambda own: own.subreddit or "")


def count_newer(database: Database, subreddits: Collection[str], newest: int) -> int:
    """How many flags have arrived since the one with this number."""
    query = select(func.count()).where(comments.c.flagged, in_subreddits(subreddits))
    with database.reading() as connection:
        return connection.scalar(query.where(newest < _ARRIVAL)) or 0


def recent_flags(
    database: Database, subreddits: Collection[str], before: int | None, limit: int
) -> Sequence[Row[Any]]:
    """Newest first. `before` is the `seq` of the last one already seen."""
    query = select(_ARRIVAL).where(comments.c.flagged, in_subreddits(subreddits))
    if before is not None:
        query = query.where(before > _ARRIVAL)
    with database.reading() as connection:
        seqs = connection.scalars(query.order_by(_ARRIVAL.desc()).limit(limit)).all()
        return _rows_with_parents(connection, seqs)


def with_ids(database: Database, ids: Collection[str]) -> list[Row[Any]]:
    with database.reading() as connection:
        seqs = connection.scalars(select(comments.c.seq).where(comments.c.id.in_(ids))).all()
        return _rows_with_parents(connection, seqs)


def _rows_with_parents(connection: Connection, seqs: Sequence[int]) -> list[Row[Any]]:
    """These comments in this order, each with its `parent_body` if we have that."""
    parent = comments.alias("parent")
    same_place = parent.c.subreddit_key.is_not_distinct_from(comments.c.subreddit_key)
    query = select(comments, case((same_place, parent.c.body)).label("parent_body"))
    query = query.outerjoin_from(
        comments, parent, and_(parent.c.id == comments.c.parent_id, unexpired(parent))
    )
    query = query.where(unexpired())
    rows = {row.seq: row for row in connection.execute(query.where(comments.c.seq.in_(seqs)))}
    return [rows[seq] for seq in seqs if seq in rows]
