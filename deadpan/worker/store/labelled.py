"""Stored comments whose truth we know, as SARC would label them.

Markers are read from the text again, since an earlier release may have missed or misread them.
"""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Row, or_, select

from deadpan.features.cleaning import clean, hints_at_tone
from deadpan.model.utterance import Example
from deadpan.scoring.utterances import to_utterance
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.reading import matching, pages, with_parents
from deadpan.worker.store.rows import to_comment
from deadpan.worker.store.tables import comments


def stored_examples(database: Database, filters: Filters) -> Iterator[list[Example]]:
    """Pages of examples, in stored order. It reads the comments twice."""
    marking_authors = _marking_authors(database)
    for rows in pages(database, with_parents().where(*matching(filters))):
        yield [
            Example(to_utterance(to_comment(row), row.parent_body), label, row.created_utc)
            for row in rows
            if (label := _label(row, marking_authors)) is not None
        ]


def _marking_authors(database: Database) -> set[str]:
    """The keys of the authors who have used a marker, in any subreddit and at any time."""
    has_slash = or_(*(comments.c.body.contains(slash, autoescape=True) for slash in "/\\"))
    query = select(comments.c.seq, comments.c.author_key, comments.c.body).where(has_slash)
    return {
        row.author_key
        for rows in pages(database, query)
        for row in rows
        if row.author_key and clean(row.body).marker
    }


def _label(row: Row[Any], marking_authors: Collection[str]) -> bool | None:
    """A missing marker means sincerity only from an author who uses one.

    A moderator's answer labels a comment whoever wrote it. But a comment with a marker, another
    tone or talk of one is never a sincere example.
    """
    if row.feedback:
        return True
    if hints_at_tone(row.body):
        return True if row.feedback is None and clean(row.body).marker else None
    if row.feedback is False or (row.marked is not None and row.author_key in marking_authors):
        return False
    return None
