"""Flags that `watch` has stored and not yet printed."""

from collections.abc import Collection

from sqlalchemy import delete, select

from deadpan.messages.verdict import ScoredComment
from deadpan.worker.store.bulk import one_of
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import unexpired
from deadpan.worker.store.rows import to_scored_comment
from deadpan.worker.store.tables import comments, outbox


def unprinted_flags(database: Database, sources: Collection[str]) -> list[ScoredComment]:
    """The flags that an earlier run on any of these sources left in the outbox, oldest first."""
    query = select(comments, outbox.c.sources).join_from(
        outbox, comments, comments.c.id == outbox.c.comment_id
    )
    rows = database.rows(query.where(unexpired(), comments.c.flagged))
    ours = [row for row in rows if not set(row.sources.split()).isdisjoint(sources)]
    return list(map(to_scored_comment, sorted(ours, key=lambda row: row.seq)))


def mark_printed(database: Database, ids: Collection[str]) -> None:
    with database.writing() as connection:
        connection.execute(delete(outbox).where(one_of(connection, outbox.c.comment_id, ids)))
