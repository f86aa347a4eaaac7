"""Reviewers' answers and a language model's grades, from the store, as examples."""

from pathlib import Path
from typing import Any

import msgspec
from xopen import xopen

from deadpan.model.utterance import UNSURE, Example
from deadpan.scoring.utterances import to_utterance
from deadpan.worker.config.settings import Settings
from deadpan.worker.filters import Filters
from deadpan.worker.store.grades import training_rows
from deadpan.worker.store.rows import to_comment
from deadpan.worker.store.schema import open_store
from deadpan.worker.training.datasets import UNLABELLED_ROWS, Answers, as_row


def stored_answers(settings: Settings, filters: Filters) -> Answers:
    with open_store(settings, create=False) as database:
        known, others = training_rows(database, filters, UNLABELLED_ROWS)
    answers = sum(row.feedback is not None for row in known)
    markers = sum(row.feedback is None and row.marker for row in known)
    counts = {"answers": answers, "grades": len(known) - answers - markers, "markers": markers}
    source = {"file": "the store", **counts}
    return Answers(list(map(_example, known)), list(map(_example, others)), [source])


def export_answers(settings: Settings, filters: Filters, out: Path | None) -> int:
    """Write each stored comment that has an answer or a grade. Returns how many there were."""
    with open_store(settings, create=False) as database:
        known, _ = training_rows(database, filters, 0)
    rows = [row for row in known if row.feedback is not None or row.grade is not None]
    with xopen(out or "-", "wb", threads=0) as file:
        for row in rows:
            graded_by = row.grader if row.feedback is None else "reviewers"
            fields = as_row(_example(row, by_marker=False)) | {"graded_by": graded_by}
            file.write(msgspec.json.encode(fields) + b"\n")
        file.flush()
    return len(rows)


def _example(row: Any, *, by_marker: bool = True) -> Example:
    """People's answer beats the author's marker, which beats a model's grade.

    An answer on a flag that a filter picked stands for no other comment, and so has no weight.
    """
    grade = 4 if row.marker and by_marker else row.grade
    grade = grade if row.feedback is None else 4 * row.feedback
    label = (grade or 0) > UNSURE
    utterance = to_utterance(to_comment(row), row.parent_body)
    weight = 0.0 if row.feedback is not None and row.representative is False else 1.0
    written, thread = row.created_utc, row.link_id
    return Example(utterance, label, written, grade, weight, row.id, thread, row.hostile)
