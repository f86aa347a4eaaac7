"""Context for one run over a file, kept in a throwaway store so that memory stays flat."""

from collections.abc import Sequence
from itertools import count

from deadpan.messages.comment import Comment
from deadpan.messages.verdict import Verdict
from deadpan.model.utterance import Mark, Utterance, tally
from deadpan.scoring.detector import Detector
from deadpan.worker.store.bulk import insert_new
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import Stamped, StoredDocuments, add_counts, keep_vectors
from deadpan.worker.store.states import read_threads
from deadpan.worker.store.tables import comments

# Nothing reads a verdict from this store, but the table wants one.
_NO_VERDICT = {
    column.name: column.type.python_type()
    for column in comments.columns
    if not column.nullable and not column.primary_key
}


class ScratchContext:
    """It gives the scores of `Detector.score_batches`, which keeps its context in memory."""

    def __init__(self, database: Database, detector: Detector) -> None:
        self._database, self._detector = database, detector
        self._numbers = count()

    def score(self, batch: Sequence[Comment]) -> list[tuple[Verdict, Utterance]]:
        """Each comment is scored with those before it, and then remembered."""
        with self._database.reading() as connection:
            documents = StoredDocuments(connection, self._detector.scorer.bundle.embedders_id)
            threads = read_threads(connection, batch)
            found = self._detector.score_with_context(batch, documents, threads)
        self._keep(batch, found.utterances, documents.stamp(found.snapshots))
        return list(zip(found.verdicts, found.utterances, strict=True))

    def remember(self, history: Sequence[tuple[Comment, bool | None]]) -> None:
        """A label counts as a marker would."""
        batch = [comment for comment, _ in history]
        with self._database.reading() as connection:
            threads = read_threads(connection, batch)
        utterances = [threads.follow_labelled(*labelled) for labelled in history]
        self._keep(batch, self._detector.scorer.with_text_probabilities(utterances), [])

    def _keep(
        self, batch: Sequence[Comment], utterances: Sequence[Utterance], vectors: Sequence[Stamped]
    ) -> None:
        joining = [pair for pair in zip(batch, utterances, strict=True) if pair[1].joins]
        rows = [
            _NO_VERDICT
            | {
                # No id that was read has a space before it.
                "id": comment.id or f" {next(self._numbers)}",
                "author_key": said.author,
                "subreddit_key": said.subreddit,
                "parent_id": comment.parent_id,
                "body": comment.body,
            }
            for comment, said in joining
        ]
        marks = [
            Mark(s.author, s.subreddit, s.marked, s.network, s.text_probabilities)
            for _, s in joining
        ]
        with self._database.writing() as connection:
            insert_new(connection, comments, rows)
            add_counts(connection, tally(marks))
            keep_vectors(connection, vectors)
