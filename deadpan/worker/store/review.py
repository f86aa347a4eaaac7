"""Flags for a moderator to look over, and what the moderator made of them."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Row, func, select, update

from deadpan.features.documents import Counts
from deadpan.model.utterance import document_keys
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import add_counts
from deadpan.worker.store.tables import comments

_FLAGS_SURVEYED = 2000


def recent_flags(
    database: Database, subreddit_key: str | None, before: int | None, limit: int
) -> Sequence[Row[Any]]:
    """Newest first. `before` is the `seq` of the last one already seen."""
    query = select(comments).where(comments.c.flagged)
    if subreddit_key:
        query = query.where(comments.c.subreddit_key == subreddit_key)
    if before is not None:
        query = query.where(comments.c.seq < before)
    with database.reading() as connection:
        return connection.execute(query.order_by(comments.c.seq.desc()).limit(limit)).all()


def flagged_subreddits(database: Database) -> list[str]:
    """Those with a flag among the newest, by name."""
    newest = select(comments.c.subreddit_key).where(comments.c.flagged)
    newest = newest.order_by(comments.c.seq.desc()).limit(_FLAGS_SURVEYED)
    with database.reading() as connection:
        return sorted({name for name in connection.scalars(newest) if name})


def record_feedback(database: Database, ids: Collection[str], right: bool) -> bool:
    """Say whether a comment's verdict was right. Returns whether the comment is stored.

    The truth that follows replaces what the comment counted as in its author's record.
    """
    with database.writing() as connection:
        query = select(comments).where(comments.c.id.in_(ids))
        if not (row := connection.execute(query.with_for_update()).first()):
            return False
        sarcastic = row.flagged == right
        connection.execute(
            update(comments)
            .where(comments.c.seq == row.seq)
            .values(feedback=sarcastic, marked=sarcastic)
        )
        change = Counts(judged=int(row.marked is None), marked=sarcastic - bool(row.marked))
        keys = document_keys(row.author_key, row.subreddit_key)
        add_counts(connection, dict.fromkeys(keys, change))
    return True


def feedback_counts(database: Database) -> dict[bool, int]:
    """How many stored flags were found right, and how many wrong."""
    feedback = comments.c.feedback
    query = select(feedback, func.count()).where(feedback.is_not(None), comments.c.flagged)
    with database.reading() as connection:
        return {row[0]: row[1] for row in connection.execute(query.group_by(feedback))}
