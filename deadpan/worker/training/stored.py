"""Stored comments as a source of examples.

Markers are read from the text again, since an earlier release may have missed or misread them.
"""

from collections.abc import Iterator

from deadpan.model.utterance import Example
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import comments_with_answers
from deadpan.worker.training.samples import Candidate
from deadpan.worker.training.selection import Selection, SelectionSettings, Step


def stored_examples(
    database: Database, filters: Filters, wanted: SelectionSettings
) -> list[Example]:
    """Examples in stored order. A moderator's answer labels any comment."""

    def read(step: Step, after: int) -> Iterator[Candidate]:
        own = Filters(filters.subreddits) if step == Step.PARENTS else filters
        found = comments_with_answers(database, own, after, only_labelled=step == Step.MARKED)
        return (Candidate(seq, comment, answer=answer) for seq, comment, answer in found)

    return Selection.start(wanted).run(read).training
