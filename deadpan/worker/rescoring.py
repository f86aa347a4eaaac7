"""Scoring stored comments again, with their context rebuilt in memory in stored order."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from deadpan.model.memory import MemoryDocuments
from deadpan.worker.filters import Filters
from deadpan.worker.judge import Judge
from deadpan.worker.store.database import Database
from deadpan.worker.store.reading import pages, with_parents
from deadpan.worker.store.rows import to_comment, to_judged
from deadpan.worker.utterances import to_utterance
from deadpan.worker.verdict import Verdict


class Change(NamedTuple):
    before: Verdict
    after: Verdict
    body: str

    @property
    def kind(self) -> Literal["added", "dropped", "none"]:
        if self.before.flagged == self.after.flagged:
            return "none"
        return "added" if self.after.flagged else "dropped"

    def as_message(self) -> dict[str, Any]:
        """The new verdict, with what it would change."""
        was = {
            name: getattr(self.before, name) for name in ("model", "score", "threshold", "flagged")
        }
        return {**msgspec.structs.asdict(self.after), "change": self.kind, "before": was}


def rescore_stored(database: Database, judge: Judge, filters: Filters) -> Iterator[list[Change]]:
    """The filters choose what is reported. Every stored comment still gives context."""
    documents = MemoryDocuments(judge.scorer.embedders)
    for rows in pages(database, with_parents()):
        comments = [to_comment(row) for row in rows]
        utterances = [
            replace(to_utterance(comment, row.parent_body), marked=row.marked)
            for comment, row in zip(comments, rows, strict=True)
        ]
        chosen = np.array([filters.admit(comment) for comment in comments])
        if not chosen.any():
            documents.add(utterances)
            continue
        scores = judge.scorer.score_and_remember(utterances, documents, chosen)
        yield [
            Change(
                to_judged(rows[row]).verdict,
                judge.verdict(comments[row], utterances[row], scores, row, "adhoc"),
                comments[row].body,
            )
            for row in np.flatnonzero(chosen).tolist()
        ]
