"""Scoring stored comments again, with their context rebuilt in memory in stored order."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import Any, Literal, NamedTuple

import msgspec

from deadpan.messages.verdict import Verdict
from deadpan.model.documents import MemoryDocuments
from deadpan.scoring.detector import Detector
from deadpan.worker.analysis.scored_file import ADDED, added_columns
from deadpan.worker.config.detector import load_detector
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.files.writer import Layout, Record
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import pages, with_parents
from deadpan.worker.store.rows import to_comment, to_scored_comment
from deadpan.worker.store.schema import open_store
from deadpan.worker.store.states import read_threads

log = logging.getLogger(__name__)
_OF_COMMENT = {
    **dict.fromkeys(("platform", "subreddit", "author", "link_id", "parent_id"), str),
    "created_utc": int,
}
LAYOUT = Layout(
    {"id": str, **_OF_COMMENT, "body": str}
    | {"stored_model": str, "stored_score": float, "stored_flagged": bool}
    | ADDED
)


class Rescored(NamedTuple):
    before: Verdict
    after: Verdict
    body: str

    @property
    def kind(self) -> Literal["added", "dropped", "none"]:
        if self.before.flagged == self.after.flagged:
            return "none"
        return "added" if self.after.flagged else "dropped"

    def as_message(self) -> dict[str, Any]:
        """Return the new verdict, with what it would change."""
        names = "model", "score", "threshold", "flagged", "probability", "hostility"
        was = {name: getattr(self.before, name) for name in names}
        return {**msgspec.structs.asdict(self.after), "change": self.kind, "before": was}

    def as_record(self) -> Record:
        """Return a row of `LAYOUT`, which `summary` reads as it does a file that `score` wrote."""
        return {
            "id": self.after.comment_id,
            **{name: getattr(self.after, name) for name in _OF_COMMENT},
            "body": self.body,
            "stored_model": self.before.model,
            "stored_score": self.before.score,
            "stored_flagged": self.before.flagged,
            **added_columns(self.after, note=None),
        }


def rescore_and_count(
    settings: Settings, policies: Policies, filters: Filters
) -> Iterator[list[Rescored]]:
    """Yield the new verdicts a page at a time, and then log how many flags would change."""
    detector = load_detector(settings, policies)
    kinds: Counter[str] = Counter()
    with open_store(settings) as database:
        for page in rescore_stored(database, detector, filters):
            kinds.update(rescored.kind for rescored in page)
            yield page
    said = "Of %d comments, %s would flag %d that weren't, and drop %d flags. Nothing was changed."
    log.info(said, kinds.total(), detector.scorer.id, kinds["added"], kinds["dropped"])


def rescore_stored(
    database: Database, detector: Detector, filters: Filters
) -> Iterator[list[Rescored]]:
    """The filters choose what is reported. Every stored comment still gives context."""
    documents = MemoryDocuments(detector.scorer.embedders)
    for rows in pages(database, with_parents()):
        comments = [to_comment(row) for row in rows]
        with database.reading() as connection:
            threads = read_threads(connection, comments, before_seq=rows[0].seq)
        wanted = [filters.admit(comment) for comment in comments]
        marks = [row.marked for row in rows]
        scored = detector.score_with_context(
            comments, documents, threads, marks=marks, wanted=wanted
        )
        documents.add(scored.utterances)
        documents.keep(scored.snapshots)
        if scored.verdicts:
            yield [
                Rescored(to_scored_comment(row).verdict, verdict, row.body)
                for row, verdict in zip(compress(rows, wanted), scored.verdicts, strict=True)
            ]
