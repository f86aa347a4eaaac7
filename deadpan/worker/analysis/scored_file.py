"""Scoring every row of a file in order, and giving the user's table back with more columns."""

import logging
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, starmap
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from deadpan.errors import BadComment, UserError
from deadpan.messages.columns import Columns
from deadpan.messages.comment import Comment
from deadpan.messages.verdict import Verdict
from deadpan.model.utterance import Utterance
from deadpan.worker.batch import in_groups
from deadpan.worker.config.detector import load_detector
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.files.comments import Parsed, RowChecker, select_rows
from deadpan.worker.files.formats import is_parquet, open_rows
from deadpan.worker.files.lines import STANDARD_INPUT, LineFile, file_progress
from deadpan.worker.files.rows import Row
from deadpan.worker.files.writer import Layout, Record, replacing, write_records
from deadpan.worker.filters import Filters

log = logging.getLogger(__name__)
ADDED = {
    "sarcasm_score": float,
    "sarcasm_flagged": bool,
    "sarcasm_note": str,
    "sarcasm_probability": float,
    "sarcasm_model": str,
    "hostility_probability": float,
}


class ScoredRow(NamedTuple):
    row: Row
    comment: Comment | BadComment
    verdict: Verdict | None
    """None if the row was rejected."""
    note: str

    @property
    def state(self) -> str:
        if isinstance(self.comment, BadComment):
            return "rejected"
        if self.comment.textless:
            return "deleted" if self.comment.deleted else "hidden"
        return "scored" if self.comment.body.strip() else "empty"


@dataclass
class OpenFile:
    file: LineFile
    header: Sequence[str] | None
    checker: RowChecker
    rows: Iterator[Parsed]
    _cleanup: ExitStack

    def peek(self) -> Parsed | None:
        """Return the next row without using it up."""
        if first := next(self.rows, None):
            self.rows = chain([first], self.rows)
        return first

    def score(
        self,
        settings: Settings,
        policies: Policies,
        history: Iterable[tuple[Comment, bool | None]] = (),
    ) -> Iterator[list[ScoredRow]]:
        """Load the model, and yield batches with one result for each row that the filters admit."""
        detector = load_detector(settings, policies)
        from deadpan.worker.store.schema import throwaway_store
        from deadpan.worker.store.scratch import ScratchContext  # It imports torch.

        show_progress = self._cleanup.enter_context(file_progress(self.file))
        context = ScratchContext(self._cleanup.enter_context(throwaway_store()), detector)
        for earlier in in_groups(history, settings.batch_size, lambda pair: len(pair[0].body)):
            context.remember(earlier)
        admitted = (parsed for parsed in self.rows if parsed.comment is not None)
        for batch in in_groups(admitted, settings.batch_size, _length):
            comments = [parsed.comment for parsed in batch if isinstance(parsed.comment, Comment)]
            yield list(_with_verdicts(batch, iter(context.score(comments))))
            show_progress()


@contextmanager
def open_file(
    path: Path | None, columns: Columns, filters: Filters, *, needs_dates: bool
) -> Iterator[OpenFile]:
    """Open a file, or standard input if there is no path. An unusable file is refused at once."""
    with LineFile(path or STANDARD_INPUT) as file, ExitStack() as cleanup:
        found = open_rows(file, columns)
        checker = RowChecker(file.name, found.unit, needs_dates=needs_dates)
        # So that SIGTERM, like Ctrl-C, lets us remove what we were writing.
        if threading.current_thread() is threading.main_thread():
            usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
            cleanup.callback(signal.signal, signal.SIGTERM, usual)
        yield OpenFile(
            file, found.header, checker, select_rows(found.rows, checker, filters), cleanup
        )


def _with_verdicts(
    batch: Sequence[Parsed], scored: Iterator[tuple[Verdict, Utterance]]
) -> Iterator[ScoredRow]:
    for row, comment, note in batch:
        if isinstance(comment, BadComment):
            yield ScoredRow(row, comment, None, str(comment))
        elif comment:
            verdict, utterance = next(scored)
            if not (utterance.joins or comment.textless):
                note = note or "an earlier row has the same id"
            yield ScoredRow(row, comment, msgspec.structs.replace(verdict, line=row.line), note)


def added_columns(verdict: Verdict | None, note: str | None) -> dict[str, Any]:
    """Give a row's values for the columns of `ADDED`. A row with no verdict has only a note."""
    if not verdict:
        return dict.fromkeys(ADDED) | {"sarcasm_note": note}
    values = verdict.score, verdict.flagged, note, verdict.probability, verdict.model
    return dict(zip(ADDED, (*values, verdict.hostility), strict=True))


def write_table(
    out: Path,
    opened: OpenFile,
    added: Mapping[str, type],
    rows: Iterable[tuple[Row, dict[str, Any]]],
    renaming: str = "",
) -> None:
    """Write each row as it came, followed by its values for the `added` columns.

    A column of the file that has one of those names gets the prefix `renaming`, or is refused.
    """
    file, header = opened.file, opened.header

    def free(name: str) -> str:
        if name in added and not renaming:
            raise UserError(f"{file.name} already has a column {name}: remove or rename it.")
        return renaming + name if renaming and name.lower() in added else name

    titles = list(map(free, header or ()))
    names = _unique(titles)

    def record(row: Row, values: dict[str, Any]) -> Record:
        cells, surplus = _cells(row, names)
        if surplus and "sarcasm_note" in values:
            values["sarcasm_note"] = ": ".join(filter(None, [values["sarcasm_note"], surplus]))
        elif surplus:
            log.warning("%s doesn't fit the table: %s.", opened.checker.where(row), surplus)
        return (cells if header else {free(name): cells[name] for name in cells}) | values

    records = starmap(record, rows)
    if header and is_parquet(file) and out.suffix.lower() == ".parquet":
        from deadpan.worker.files.parquet import copy_parquet

        with replacing(out) as output:
            copy_parquet(file.path, output, titles, added, records)
    else:
        types = {**dict.fromkeys(names, str), **added}
        shown = dict(zip(names, titles, strict=True))
        write_records(out, Layout(types, shown, header is None, file.has_byte_order_mark), records)


def _length(parsed: Parsed) -> int:
    body = parsed.comment.body if isinstance(parsed.comment, Comment) else ""
    return parsed.row.size or len(parsed.row.text or body)


def _unique(titles: Sequence[str]) -> list[str]:
    """A header may have blanks and repeats, which the keys of a record can't."""
    names: list[str] = []
    for number, title in enumerate(titles, start=1):
        name = title or f"column_{number}"
        while name in names or (name != title and name in titles):
            name = f"{name}_{number}"
        names.append(name)
    return names


def _cells(row: Row, names: Sequence[str]) -> tuple[dict[str, Any], str]:
    """Return the row's original values by column, and a note with whatever fits no column."""
    try:
        values = row.original()
    except BadComment:
        return {}, f"line {row.line} reads {(row.text or '').strip()[:1000]!r}"
    if isinstance(values, dict):
        return values, ""
    surplus = [cell for cell in values[len(names) :] if cell.strip()]
    cells = dict.fromkeys(names) | dict(zip(names, values, strict=False))
    return cells, f"the cells left over are {surplus!r}" if surplus else ""
