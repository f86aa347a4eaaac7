"""The flags that wait for review. Nothing here reads more than an index of flags, and one page."""

import random
from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta
from sqlalchemy import ColumnElement, Connection, Row, and_, case, false, func, select, true, tuple_

from deadpan.messages.names import shown_name
from deadpan.model.utterance import UNSURE
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import matching, unexpired, with_parents
from deadpan.worker.store.tables import comments, documents, reviews

Order = Literal["time", "score", "hostility"]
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
_ORDERS: dict[Order, Any] = {
    "time": _WRITTEN,
    "score": comments.c.score,
    "hostility": func.coalesce(comments.c.hostility, 0.0),
}
_NEWEST_SPOT_CHECKED = 2000


class View(msgspec.Struct, kw_only=True):
    """The choices in the queue's menus."""

    listing: Listing = "flags"
    order: Order = "time"
    graded: Annotated[Graded, Meta(description="Only flags that a language model found so.")] = ""

    def __str__(self) -> str:
        return f"{self.listing} {self.order} {self.graded}".strip()


class QueuePosition(NamedTuple):
    """Where a flag stands in the queue, which runs from high to low."""

    rank: int
    """0 if it was reviewed, 1 if not, and 2 if it is to be shown as new."""
    key: float
    seq: int


class FlagCounts(msgspec.Struct):
    subreddit: str | None
    flags: int
    unreviewed: int
    newest: int
    """The arrival number of its newest flag."""


def in_subreddits(keys: Collection[str]) -> ColumnElement[bool]:
    """The unexpired comments of these subreddits. No keys means all of them."""
    return and_(*matching(Filters(tuple(keys))))


def listed(view: View, reviewer: str, subreddits: Collection[str]) -> ColumnElement[bool]:
    """The flags, or those comments that reviewers disagree on, or this reviewer's spot checks."""
    answered = select(reviews.c.comment_id)
    decided = answered.where(reviews.c.answer != "unsure", reviews.c.outdated.is_not(True))
    split = decided.group_by(reviews.c.comment_id).having(
        func.count(reviews.c.answer.distinct()) > 1
    )
    theirs = answered.where(reviews.c.reviewer == reviewer)
    conditions: dict[Listing, ColumnElement[bool]] = {
        "flags": and_(comments.c.flagged),
        "disagreements": comments.c.id.in_(split),
        "spot_checks": and_(comments.c.id.in_(theirs), ~comments.c.flagged),
    }
    return and_(conditions[view.listing], in_subreddits(subreddits), _GRADED[view.graded])


def queue_page(
    database: Database,
    which: ColumnElement[bool],
    order: Order,
    after: QueuePosition | None,
    limit: int,
    newer_than: int | None = None,
) -> tuple[list[Row[Any]], QueuePosition | None]:
    """One page, with the unreviewed first, and the last one's position if there are more."""
    is_new = false() if newer_than is None else newer_than < _ARRIVAL
    rank = case((is_new, 2), (comments.c.answers.is_(None), 1), else_=0)
    place: list[Any] = [rank, _ORDERS[order], _ARRIVAL]
    query = select(*place).where(which)
    if after:
        key = int(after.key) if order == "time" else after.key
        query = query.where(tuple_(*place) < (after.rank, key, after.seq))
    query = query.order_by(*(part.desc() for part in place)).limit(limit + 1)
    places = [QueuePosition(*row) for row in database.rows(query)]
    rows = _rows_with_parents(database, [place.seq for place in places[:limit]])
    return rows, places[limit - 1] if places[limit:] else None


def spot_checks(database: Database, subreddits: Collection[str], count: int) -> list[Row[Any]]:
    """Up to `count` unflagged and unreviewed comments, at random from among the newest."""
    newest = select(comments.c.seq).order_by(comments.c.seq.desc()).limit(_NEWEST_SPOT_CHECKED)
    queries = [newest] * count
    if subreddits:
        sizes = select(documents.c.name, documents.c.comments).filter_by(kind="subreddit")
        found = database.rows(sizes.where(documents.c.name.in_(subreddits)))
        drawn = random.choices(found, [row.comments for row in found], k=count) if found else []
        queries = [newest.filter_by(subreddit_key=row.name) for row in drawn]
    seqs = {random.choice(rows).seq for rows in map(database.rows, queries) if rows}
    return [row for row in _rows_with_parents(database, seqs) if not (row.flagged or row.answers)]


def count_flags(database: Database, subreddits: Collection[str]) -> list[FlagCounts]:
    """Count the flags of each subreddit that has any, in order of name."""
    c = comments.c
    counts = func.count(), func.count() - func.count(c.answers), func.max(_ARRIVAL)
    query = select(c.subreddit_key, *counts).where(c.flagged, in_subreddits(subreddits))
    rows = database.rows(query.group_by(c.subreddit_key))
    counted = [FlagCounts(key and shown_name(key), *rest) for key, *rest in rows]
    return sorted(counted, key=lambda counts: counts.subreddit or "")


def count_listed(
    database: Database, which: ColumnElement[bool], newest: int
) -> tuple[int, int, int]:
    """How many there are, how many have no answer, and how many arrived after `newest`."""
    unreviewed = func.count() - func.count(comments.c.answers)
    query = select(func.count(), unreviewed, func.count(case((newest < _ARRIVAL, 1))))
    [(total, waiting, newer)] = database.rows(query.where(which))
    return total, waiting, newer


def passed_over(connection: Connection, row: Row[Any]) -> ColumnElement[bool]:
    """The answered flags that "Newest first" skipped on its way to this one, in its subreddit."""
    place, written = tuple_(_WRITTEN, _ARRIVAL), row.created_utc or row.scored_at
    newer = select(_WRITTEN, _ARRIVAL).where(comments.c.flagged, place > (written, row.seq))
    newer = newer.where(comments.c.subreddit_key == row.subreddit_key)
    unanswered = newer.where(comments.c.answers.is_(None)).order_by(_WRITTEN, _ARRIVAL)
    if nearest := connection.execute(unanswered.limit(1)).first():
        newer = newer.where(place < tuple(nearest))
    return comments.c.seq.in_(newer.with_only_columns(_ARRIVAL).correlate(None))


def thread_titles(database: Database, rows: Sequence[Row[Any]]) -> dict[str, str]:
    """Find the thread's title for each of these comments that came with none, by comment id."""
    c = comments.c
    first = select(c.link_title, c.subreddit_key).where(c.link_title.is_not(None), unexpired())
    threads = {row.link_id for row in rows if row.link_id and not row.link_title}
    found = {
        name: database.first(first.filter_by(link_id=name).order_by(c.seq)) for name in threads
    }
    return {
        row.id: titled.link_title
        for row in rows
        if (titled := found.get(row.link_id)) and titled.subreddit_key == row.subreddit_key
    }


def recent_flags(
    database: Database, subreddits: Collection[str], before: int | None, limit: int
) -> Sequence[Row[Any]]:
    """One page of flags, newest first. `before` is the `seq` of the last one already seen."""
    query = select(_ARRIVAL).where(comments.c.flagged, in_subreddits(subreddits))
    if before is not None:
        query = query.where(before > _ARRIVAL)
    newest = database.rows(query.order_by(_ARRIVAL.desc()).limit(limit))
    return _rows_with_parents(database, [seq for [seq] in newest])


def with_ids(database: Database, ids: Collection[str]) -> list[Row[Any]]:
    return database.rows(with_parents().where(comments.c.id.in_(ids)))


def _rows_with_parents(database: Database, seqs: Collection[int]) -> list[Row[Any]]:
    """These comments in this order, each with its `parent_body` if we have that."""
    rows = {row.seq: row for row in database.rows(with_parents().where(comments.c.seq.in_(seqs)))}
    return [rows[seq] for seq in seqs if seq in rows]
