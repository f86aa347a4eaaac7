"""Grading rows of a file, and giving the user's table back with the grades."""

import heapq
import logging
import math
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from deadpan.errors import BadComment
from deadpan.messages.columns import Columns
from deadpan.messages.comment import Comment
from deadpan.messages.grade import Grade, Question
from deadpan.model.progress import progress
from deadpan.model.utterance import UNSURE
from deadpan.worker.analysis.scored_file import open_file, write_table
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.files.comments import parse_truth
from deadpan.worker.files.rows import Row
from deadpan.worker.filters import Filters
from deadpan.worker.grading.grader import Grader, Selection, random_sample

log = logging.getLogger(__name__)
ADDED = {"grade": int, "hostile": bool, "grade_sampled": bool}


class _Chosen(NamedTuple):
    priority: float
    line: int
    comment: Comment
    label: bool | None


def grade_file(
    grader: Grader, selection: Selection, path: Path, out: Path, columns: Columns
) -> None:
    """Read the file three times: to choose rows, to find their parents, and to copy it to `out`."""
    chosen = _choose(path, columns, selection, grader.settings)
    columns = replace(columns, announce=False)
    wanted = {c.comment.parent_id for c in chosen} - {None}
    parents = {}
    if wanted:
        with open_file(path, columns, Filters(), needs_dates=False) as opened:
            found = (p.comment for p in opened.rows if isinstance(p.comment, Comment))
            parents = {c.id: c.body for c in found if c.id in wanted and not c.textless}

    questions = [
        (c.line, Question.about(c.comment, parents.get(c.comment.parent_id))) for c in chosen
    ]
    grader.announce(question for _, question in questions)
    grades = dict(grader.grade(progress(questions, "Grading")))
    sampled = set(random_sample([c.line for c in chosen], grades) if selection.sample else ())

    def added(line: int) -> dict[str, object]:
        grade = grades.get(line)
        values = (grade.grade, grade.hostile, line in sampled) if grade else (None, None, None)
        return dict(zip(ADDED, values, strict=True))

    with open_file(path, columns, Filters(), needs_dates=False) as opened:
        rows = ((parsed.row, added(parsed.row.line)) for parsed in opened.rows)
        write_table(out, opened, ADDED, rows, renaming="original_")
    _log_agreement([(c.label, grades.get(c.line)) for c in chosen])


def _choose(
    path: Path, columns: Columns, selection: Selection, settings: Settings
) -> list[_Chosen]:
    """Choose the highest scores, or else rows at random. Every run chooses the same rows."""
    filters, top, sample, most = selection
    chance, rows_seen = random.Random(0), count()

    def candidates() -> Iterator[tuple[float, Row, object]]:
        with open_file(path, columns, filters, needs_dates=False) as opened:
            if top:
                for scored in chain.from_iterable(opened.score(settings, Policies(threshold=1))):
                    yield scored.verdict.score if scored.verdict else 0, scored.row, scored.comment
            else:
                yield from ((chance.random(), p.row, p.comment) for p in opened.rows)

    def gradable() -> Iterator[_Chosen]:
        for priority, row, comment in candidates():
            if isinstance(comment, Comment) and comment.body.strip() and not comment.textless:
                next(rows_seen)
                yield _Chosen(priority, row.line, comment, _label_of(row))

    chosen = heapq.nlargest(most, gradable(), key=lambda chosen: chosen.priority)
    total = next(rows_seen)
    size = math.ceil(top * total) if top else min(sample or total, total)
    if size > most:
        log.warning("Grading only %d of the %d rows. Raise --max-requests for more.", most, size)
    return chosen[:size]


def _label_of(row: Row) -> bool | None:
    with suppress(BadComment):
        return parse_truth(row.parse())
    return None


def _log_agreement(rows: list[tuple[bool | None, Grade | None]]) -> None:
    pairs = [
        (label, grade.grade > UNSURE)
        for label, grade in rows
        if label is not None and grade and grade.grade != UNSURE
    ]
    if pairs:
        log.info(
            "It agrees with the file's labels on %.0f%% of %d rows, leaving out grade 2. Of the %d "
            "that it calls sarcastic, %d are labelled so, and it misses %d.",
            100 * sum(label == said for label, said in pairs) / len(pairs),
            len(pairs),
            sum(said for _, said in pairs),
            pairs.count((True, True)),
            pairs.count((True, False)),
        )
