"""Reviewers, and their answers."""

import hashlib
import secrets
import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import Connection, Row, delete, func, insert, select, update

from deadpan.errors import UserError
from deadpan.messages.names import network_of
from deadpan.messages.typed_names import join_names, split_names
from deadpan.model.utterance import comment_counts, document_keys
from deadpan.worker.store.bulk import one_of, upsert
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import add_counts, negated
from deadpan.worker.store.queue import View, passed_over
from deadpan.worker.store.tables import comments, reviewers, reviews

Answer = Literal["sarcastic", "sincere", "unsure"]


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
    row = {"token_sha256": _token_hash(token.encode()), "subreddits": join_names(subreddits)}
    with database.writing(exclusive=True) as connection:
        if connection.scalar(select(reviewers.c.name).where(reviewers.c.name == name)):
            raise UserError(f"{name} is a reviewer already. To change them, remove them first.")
        connection.execute(insert(reviewers).values(name=name, added_at=now, **row))
    return token


def remove_reviewer(database: Database, name: str) -> bool:
    """Returns whether there was one. Their answers stay."""
    with database.writing() as connection:
        return bool(connection.execute(delete(reviewers).where(reviewers.c.name == name)).rowcount)


# Built once, since every request asks.
_ALL_REVIEWERS = select(reviewers).order_by(reviewers.c.name)


def all_reviewers(database: Database) -> dict[str, Reviewer]:
    """The reviewers in order of name, keyed by the hashes of their tokens."""
    rows = database.rows(_ALL_REVIEWERS)
    return {
        row.token_sha256: Reviewer(row.name, tuple(split_names(row.subreddits)), row.added_at)
        for row in rows
    }


def holder_of(token: bytes, known: dict[str, Reviewer]) -> Reviewer | None:
    return known.get(_token_hash(token))


def _token_hash(token: bytes) -> str:
    return hashlib.sha256(token).hexdigest()


class Review(msgspec.Struct):
    reviewer: str | None
    """Null for the shared token."""
    answer: Answer
    answered_at: int | None
    answered_body: str | None = None
    """The text that was answered, if the comment has been edited since."""
    outdated: bool = False
    """Whether an edit changed the comment's words, so that this answer no longer counts."""


def body_stamp(body: str) -> int:
    return zlib.crc32(body.encode())


def record_answer(
    database: Database,
    ids: Collection[str],
    reviewer: Reviewer,
    answer: Answer | None,
    reached_by: View | None = None,
    seen: int | None = None,
) -> list[Review] | None:
    """Replace this reviewer's answer or, with None, take it back.

    `seen` is the `body_stamp` of the text that they read, which an edit may have replaced.
    Returns all of the comment's answers, or None if the reviewer can see no such comment.
    """
    with database.writing() as connection:
        query = select(comments).where(comments.c.id.in_(ids))
        row = connection.execute(query.with_for_update()).first()
        if not row or (reviewer.subreddits and row.subreddit_key not in reviewer.subreddits):
            return None
        theirs = {"comment_id": row.id, "reviewer": reviewer.name}
        if answer:
            review = {
                "answer": answer,
                "answered_at": int(time.time()),
                "reached_by": reached_by and str(reached_by),
                "answered_body": None,
                "outdated": seen not in (None, body_stamp(row.body)),
            }
            upsert(connection, reviews, [theirs | review])
            if not row.answers:
                _note_how_reached(connection, row, reached_by)
        else:
            connection.execute(delete(reviews).filter_by(**theirs))
        given = _reviews(connection, [row.id])[row.id]
        _settle(connection, row, given)
    return given


def record_feedback(
    database: Database, ids: Collection[str], right: bool, reviewer: Reviewer = ANYONE
) -> bool:
    """Say whether a comment's verdict was right. Returns whether the comment is stored."""
    flagged = database.scalar(select(comments.c.flagged).where(comments.c.id.in_(ids)))
    answer: Answer = "sarcastic" if flagged == right else "sincere"
    return flagged is not None and record_answer(database, ids, reviewer, answer) is not None


def stored_reviews(
    database: Database, ids: Collection[str], subreddits: Collection[str]
) -> dict[str, list[Review]]:
    """For each of `ids` that is still stored in these subreddits, its answers, oldest first."""
    with database.reading() as connection:
        # Filtered here, since SQLite would rather walk a subreddit's index than look up the ids.
        query = select(comments.c.id, comments.c.subreddit_key)
        rows = connection.execute(query.where(one_of(connection, comments.c.id, ids))).all()
        stored = [name for name, subreddit in rows if not subreddits or subreddit in subreddits]
        found = _reviews(connection, stored)
    return {name: found[name] for name in stored}


def feedback_counts(database: Database) -> dict[bool, int]:
    """How many stored flags were found right and wrong, bar those that a filter picked."""
    feedback = comments.c.feedback
    query = select(feedback, func.count()).where(feedback.is_not(None), comments.c.flagged)
    query = query.where(comments.c.representative.is_not(False))
    return {row[0]: row[1] for row in database.rows(query.group_by(feedback))}


def _note_how_reached(connection: Connection, row: Row[Any], view: View | None) -> None:
    """At a comment's first answer, note whether it can stand for those that have none.

    A spot check can, and so can a flag in order of time. That order skips the flags that a filter
    had picked before, which would leave it with the rest alone. So those become part of it.
    """
    is_in_order = row.flagged and view == View()
    representative = None if view is None else is_in_order or not row.flagged
    connection.execute(
        update(comments).filter_by(seq=row.seq).values(representative=representative)
    )
    if is_in_order:
        skipped = update(comments).where(passed_over(connection, row))
        connection.execute(skipped.filter_by(representative=False).values(representative=True))


def _settle(connection: Connection, row: Row[Any], given: list[Review]) -> None:
    """The majority's answer replaces what the comment counts as in its author's record."""
    answers = [review.answer for review in given if not review.outdated]
    lead = answers.count("sarcastic") - answers.count("sincere")
    feedback = lead > 0 if lead else None
    unanswered = row.marked_unanswered if row.answers else row.marked
    marked = unanswered if feedback is None else feedback
    values = {"feedback": feedback, "marked": marked, "marked_unanswered": unanswered}
    settled = update(comments).filter_by(seq=row.seq)
    connection.execute(settled.values(answers=len(given) or None, **values))
    before, after = comment_counts(row.marked), comment_counts(marked)
    change = after.plus(negated(before))
    keys = document_keys(row.author_key, row.subreddit_key, network_of(row.platform))
    add_counts(connection, dict.fromkeys(keys, change))


def _reviews(connection: Connection, ids: Collection[str]) -> dict[str, list[Review]]:
    query = select(reviews).where(one_of(connection, reviews.c.comment_id, ids))
    found = defaultdict(list)
    for row in sorted(connection.execute(query), key=lambda r: (r.answered_at or 0, r.reviewer)):
        said = row.reviewer or None, row.answer, row.answered_at
        found[row.comment_id].append(Review(*said, row.answered_body, bool(row.outdated)))
    return found
