"""`score`: verdicts on typed texts, or on the rows of a file."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from deadpan.errors import BadComment, UserError
from deadpan.messages.columns import Columns
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.parsing import parse_comment
from deadpan.messages.verdict import ScoredComment
from deadpan.worker.analysis.scored_file import (
    ADDED,
    OpenFile,
    ScoredRow,
    added_columns,
    open_file,
    write_table,
)
from deadpan.worker.batch import Sink
from deadpan.worker.config.detector import load_detector
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.files.comments import read_labelled
from deadpan.worker.files.rows import Row
from deadpan.worker.filters import Filters

log = logging.getLogger(__name__)


def score_texts(
    rows: Sequence[dict[str, Any]],
    history: Path | None,
    columns: Columns,
    settings: Settings,
    policies: Policies,
    sink: Sink,
) -> None:
    """Score each row as if it were alone. `columns` describes the history."""
    try:
        comments = [parse_comment(row, escaped=False) for row in rows]
    except BadComment as cause:
        raise UserError(f"Can't score that --text: {cause}.") from cause
    earlier = read_labelled(history, columns) if history else ()
    for batch in load_detector(settings, policies).score_batches(comments, earlier, apart=True):
        sink.send(batch, [])


def score_file(
    path: Path | None,
    history: Path | None,
    columns: Columns,
    settings: Settings,
    policies: Policies,
    out: Path | Sink,
) -> None:
    """Write the user's table with scores added, or else send the verdicts to a sink."""
    earlier = read_labelled(history, replace(columns, required=False)) if history else ()
    with open_file(path, columns, Filters(), needs_dates=not isinstance(out, Path)) as opened:
        batches = opened.score(settings, policies, earlier)
        if isinstance(out, Path):
            _write(out, opened, chain.from_iterable(batches))
        else:
            _send(out, opened, batches)


def _send(sink: Sink, opened: OpenFile, batches: Iterable[list[ScoredRow]]) -> None:
    rejected = 0
    for batch in batches:
        verdicts, rejections = [], []
        for row, comment, verdict, note in batch:
            if verdict and isinstance(comment, Comment):
                verdicts.append(ScoredComment(verdict, comment.body))
            else:
                rejections.append(Rejection(opened.checker.where(row), note))
        sink.send(verdicts, rejections)
        rejected += len(rejections)
    if rejected:
        log.warning("%d rows have no verdict. Match the others by line, or use --out.", rejected)


def _write(out: Path, opened: OpenFile, results: Iterable[ScoredRow]) -> None:
    """Write each row as it came, with the columns of `ADDED`."""
    states: Counter[str] = Counter()

    def with_scores(result: ScoredRow) -> tuple[Row, dict[str, Any]]:
        state = result.state
        verdict = result.verdict if state == "scored" else None
        states.update([state, *(["flagged"] if verdict and verdict.flagged else [])])
        note = ": ".join(filter(None, [state if state != "scored" else "", result.note]))
        return result.row, added_columns(verdict, note or None)

    write_table(out, opened, ADDED, map(with_scores, results))
    flagged = states.pop("flagged", 0)
    counts = [f"{states.pop('scored', 0):,} scored ({flagged:,} flagged)"]
    counts += [f"{count:,} {state}" for state, count in states.items()]
    log.info("Rows: %s.", ", ".join(counts))
