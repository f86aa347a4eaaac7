"""A language model's grades of stored comments, and the record of the requests made to it."""

import math
import uuid
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Select, delete, func, literal, or_, select, update

from deadpan.messages.comment import Comment
from deadpan.messages.grade import Grade
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.worker.filters import Filters
from deadpan.worker.store.bulk import insert_new, one_of, upsert
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import matching, with_parents
from deadpan.worker.store.rows import to_comment
from deadpan.worker.store.tables import comments, cursors, grade_requests

WithParent = tuple[Comment, str | None]
_SCORES_THAT_SET_A_CUTOFF = 1_000_000
RANDOM_ORDER = comments.c.seq * literal(1_327_217_885, BigInteger) % literal(2**31, BigInteger)
"""Spreads comments evenly, and in the same way on every run."""


class Request(NamedTuple):
    asked_at: int
    finished: bool
    grade: Grade | None


def find_request(database: Database, digest: str) -> Request | None:
    if not (row := database.first(select(grade_requests).filter_by(digest=digest))):
        return None
    grade = None if row.grade is None else Grade(row.grade, row.hostile)
    return Request(row.asked_at, row.finished, grade)


def count_noted(database: Database, digests: Collection[str]) -> int:
    with database.reading() as connection:
        query = select(func.count()).where(one_of(connection, grade_requests.c.digest, digests))
        return connection.scalar(query) or 0


def count_day_to(database: Database, now: int) -> int:
    query = select(func.count()).where(grade_requests.c.asked_at > now - SECONDS_A_DAY)
    return database.scalar(query) or 0


def note_request(database: Database, digest: str, now: int) -> bool:
    """Note a request before it is made. Returns False if it was noted already."""
    with database.writing() as connection:
        row = {"digest": digest, "asked_at": now, "finished": False}
        return bool(insert_new(connection, grade_requests, [row]))


def finish_request(database: Database, digest: str, grade: Grade | None) -> None:
    values = {"grade": grade.grade, "hostile": grade.hostile} if grade else {}
    database.write(update(grade_requests).filter_by(digest=digest).values(finished=True, **values))


def delete_request(database: Database, digest: str) -> None:
    with database.writing() as connection:
        connection.execute(delete(grade_requests).filter_by(digest=digest))


def allow_retries(database: Database, digest: str | None = None) -> None:
    """Let requests that got no grade be made again. They still count toward the day's limit."""
    c = grade_requests.c
    spent = update(grade_requests).where(c.grade.is_(None), ~c.digest.contains(" "))
    spent = spent.filter_by(digest=digest) if digest else spent
    with database.writing() as connection:
        connection.execute(spent.values(digest=c.digest + f" {uuid.uuid4().hex[:8]}"))


def save_grade(database: Database, comment: Comment, model: str, grade: Grade) -> None:
    """It does nothing if the comment has been edited or erased meanwhile."""
    same = update(comments).filter_by(id=comment.id, body=comment.body)
    with database.writing() as connection:
        connection.execute(same.values(grader=model, grade=grade.grade, hostile=grade.hostile))


def mark_sampled(database: Database, ids: Collection[str]) -> None:
    with database.writing() as connection:
        drawn = one_of(connection, comments.c.id, ids), comments.c.grade.is_not(None)
        connection.execute(update(comments).where(*drawn).values(sampled=True))


def follow_from(database: Database, name: str) -> int:
    """The `seq` after which this follower has work left. A new one starts at the newest."""
    start = {"input": name, "cursor": str(newest_seq(database))}
    with database.writing() as connection:
        insert_new(connection, cursors, [start])
        return int(connection.execute(select(cursors.c.cursor).filter_by(input=name)).scalar_one())


def followed_to(database: Database, name: str, seq: int) -> None:
    with database.writing() as connection:
        upsert(connection, cursors, [{"input": name, "cursor": str(seq)}])


def newest_seq(database: Database) -> int:
    return database.scalar(select(func.max(comments.c.seq))) or 0


def score_at_share(database: Database, filters: Filters, share: float) -> float:
    """The lowest score in the top `share` of the newest comments that match, or 0 with none."""
    newest = select(comments.c.score).where(*matching(filters)).order_by(comments.c.seq.desc())
    scores = newest.limit(_SCORES_THAT_SET_A_CUTOFF).subquery()
    total = database.scalar(select(func.count()).select_from(scores), timeout=False) or 0
    place = max(0, math.ceil(share * total) - 1)
    query = select(scores.c.score).order_by(scores.c.score.desc()).offset(place).limit(1)
    return database.scalar(query, timeout=False) or 0.0


def ungraded_comments(
    database: Database,
    filters: Filters,
    model: str,
    cutoff: float,
    limit: int,
    seqs: range | None = None,
) -> list[WithParent]:
    """Flags, and other comments that score `cutoff` or over, the highest first."""
    c = comments.c
    query = with_parents().where(*matching(filters), c.grader.is_distinct_from(model))
    if seqs is not None:
        query = query.where(c.seq >= seqs.start, c.seq < seqs.stop)
    query = query.where(or_(c.flagged, c.score >= cutoff))
    return _fetch(database, query.order_by(c.flagged.desc(), c.score.desc()).limit(limit))


def random_comments(database: Database, filters: Filters, count: int) -> list[WithParent]:
    query = with_parents().where(*matching(filters)).order_by(RANDOM_ORDER)
    return _fetch(database, query.limit(count))


def training_rows(database: Database, filters: Filters, others: int) -> tuple[list[Any], list[Any]]:
    """The rows that have an answer, a grade or a marker, and up to `others` random others."""
    c = comments.c
    labelled = or_(c.feedback.is_not(None), c.grade.is_not(None), c.marker)
    query = with_parents().where(*matching(filters))
    rest = query.where(~labelled).order_by(RANDOM_ORDER).limit(others)
    known = database.rows(query.where(labelled).order_by(c.seq), timeout=False)
    return known, database.rows(rest, timeout=False)


def _fetch(database: Database, query: Select[Any]) -> list[WithParent]:
    return [(to_comment(row), row.parent_body) for row in database.rows(query, timeout=False)]
