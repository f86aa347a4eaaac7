"""Stored comments whose truth we know, as SARC would label them."""

from collections.abc import Iterator

from sqlalchemy import and_, or_, select

from deadpan.model.utterance import Example
from deadpan.scoring.utterances import to_utterance
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.reading import matching, pages, with_parents
from deadpan.worker.store.rows import to_comment
from deadpan.worker.store.tables import comments


def stored_examples(database: Database, filters: Filters) -> Iterator[list[Example]]:
    """A missing marker means sincerity only from an author who has used one.

    A moderator's feedback labels a comment whoever wrote it.
    """
    other = comments.alias("other")
    uses_marker = select(other.c.seq).where(
        other.c.author_key == comments.c.author_key, other.c.marker
    )
    known = or_(
        comments.c.marker,
        comments.c.feedback.is_not(None),
        and_(comments.c.marked.is_not(None), uses_marker.exists()),
    )
    for rows in pages(database, with_parents().where(known, *matching(filters))):
        yield [
            Example(to_utterance(to_comment(row), row.parent_body), row.marked, row.created_utc)
            for row in rows
        ]
