"""Stored comments as a source of examples.

Markers are read from the text again, since an earlier release may have missed or misread them.
"""

from collections.abc import Iterator
from functools import partial

import msgspec
from sqlalchemy import or_, select

from deadpan.model.utterance import Example
from deadpan.worker.examples.choosing import Choice, Step, Wanted
from deadpan.worker.examples.sampling import Candidate
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.reading import matching, pages
from deadpan.worker.store.rows import to_comment
from deadpan.worker.store.tables import comments


def stored_examples(
    database: Database, filters: Filters, wanted: Wanted | None = None
) -> Iterator[list[Example]]:
    """Pages of examples, in stored order. A moderator's answer labels any comment."""
    choice = Choice.start(wanted or Wanted(held_out_share=0))
    yield choice.run(partial(_candidates, database, filters)).training


def _candidates(
    database: Database, filters: Filters, step: Step, after: int
) -> Iterator[Candidate]:
    if step == Step.PARENTS:
        filters = Filters(filters.subreddits)
    query = select(comments).where(comments.c.seq > after, *matching(filters))
    if step == Step.MARKED:
        has_slash = (comments.c.body.contains(slash, autoescape=True) for slash in "/\\")
        query = query.where(or_(comments.c.feedback.is_not(None), *has_slash))
    for rows in pages(database, query):
        for row in rows:
            comment = msgspec.structs.replace(to_comment(row), marker_cut=row.marked is None)
            yield Candidate(row.seq, comment, answer=row.feedback)
