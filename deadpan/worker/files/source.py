"""A file as a source of the pipeline, resumed from where the last run stopped."""

from collections.abc import Callable, Iterator

import msgspec

from deadpan.errors import BadComment, UserError
from deadpan.messages.parsing import TEXT_FIELDS, parse_comment
from deadpan.worker.batch import MOST_CHARACTERS, Arrival, Batch, Rejection
from deadpan.worker.files.comments import RowChecker
from deadpan.worker.files.lines import LineFile
from deadpan.worker.files.rows import read_rows
from deadpan.worker.filters import Filters
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store.positions import Bookmark

_MOST_ROWS_PASSED_OVER = 100_000  # Before the position moves, though the filters admit nothing.


class FileSource:
    """A file that turns out to be damaged raises its error after the rows before it are done."""

    def __init__(
        self,
        file: LineFile,
        filters: Filters,
        bookmark: Bookmark | None,
        lifecycle: Lifecycle,
        on_batch: Callable[[Batch], None] = lambda batch: None,
    ) -> None:
        self._file, self._filters, self._bookmark = file, filters, bookmark
        self._lifecycle, self._on_batch = lifecycle, on_batch
        self.resumed_after, self.finished = bookmark.read() if bookmark else (0, False)
        self.filtered_out = 0
        self._line = self.resumed_after
        self._damage: UserError | None = None
        self._inputs = self._read()

    def poll(self, limit: int) -> Batch | None:
        if self._damage:
            raise self._damage
        if self.finished or self._lifecycle.stopping.is_set():
            return None
        batch, characters, passed_over = Batch(), 0, 0
        try:
            for found in self._inputs:
                if isinstance(found, Arrival):
                    batch.arrivals.append(found)
                    characters += len(found.comment.body)
                elif found:
                    batch.rejections.append(found)
                else:
                    passed_over += 1
                full = len(batch) >= limit or characters >= MOST_CHARACTERS
                if full or passed_over >= _MOST_ROWS_PASSED_OVER:
                    break
            else:
                self.finished = True
        except UserError as damage:
            self._damage = damage
        if not batch:
            self.advance()
        self._on_batch(batch)
        return batch

    def advance(self) -> None:
        # Short of the damage, so that the next run meets it too and doesn't pass for a success.
        if (bookmark := self._bookmark) and not self._damage:
            self._lifecycle.retry(
                "database", lambda: bookmark.move(self._line, finished=self.finished)
            )

    def _read(self) -> Iterator[Arrival | Rejection | None]:
        """None stands for a row that an earlier run read, or that the filters leave out."""
        checker = RowChecker(self._file.name)
        for row in read_rows(self._file, self._file.name, TEXT_FIELDS):
            if row.line <= self.resumed_after:
                yield None
                continue
            parsed = None if self._filters.rule_out(row.text) else checker.parse(row, parse_comment)
            self._line = row.line
            if isinstance(parsed, BadComment):
                yield Rejection(f"{self._file.name}, line {row.line}", str(parsed))
            elif parsed and self._filters.admit(parsed):
                place = self._file.place(row.line)
                if not parsed.id:
                    parsed = msgspec.structs.replace(parsed, id=f"row_{place.replace(':', '_')}")
                yield Arrival(parsed, f"file:{place}", "backfill")
            else:
                self.filtered_out += 1
                yield None
        checker.finish()
