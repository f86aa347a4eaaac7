"""A file as a source of the pipeline, resumed from where the last run stopped."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from msgspec.structs import replace

from deadpan.errors import BadComment, UserError
from deadpan.messages.columns import Columns
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.ids import has_platform
from deadpan.messages.parsing import parse_comment, parse_for_storage
from deadpan.worker.batch import MOST_CHARACTERS, Arrival, Batch
from deadpan.worker.files.comments import Fields, RowChecker, select_rows
from deadpan.worker.files.formats import open_rows
from deadpan.worker.files.lines import LineFile
from deadpan.worker.files.rows import Row
from deadpan.worker.filters import Filters
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store.positions import Checkpoint

_IDS_REMEMBERED = 100_000
_ROWS_THAT_NAME_A_FILE = 100
_MOST_ROWS_PASSED_OVER = 100_000  # Before the position moves, though the filters admit nothing.
_MOST_LINES_SKIMMED = 500_000


class FileSource:
    """A file that turns out to be damaged raises its error after the rows before it are done."""

    def __init__(
        self,
        file: LineFile,
        filters: Filters,
        columns: Columns,
        checkpoint: Checkpoint | None,
        lifecycle: Lifecycle,
        on_batch: Callable[[Batch], None],
        *,
        readmits: bool,
    ) -> None:
        """With `readmits`, comments that have expired are stored again."""
        self.readmits = readmits
        self._file, self._filters, self._checkpoint = file, filters, checkpoint
        self._lifecycle, self._on_batch, self._columns = lifecycle, on_batch, columns
        self._recent: dict[str, tuple[str, int]] = {}
        self.resumed_after, self.finished = checkpoint.read() if checkpoint else (0, False)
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
        last_line = self._line + _MOST_LINES_SKIMMED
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
                if full or passed_over >= _MOST_ROWS_PASSED_OVER or self._line >= last_line:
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
        if (checkpoint := self._checkpoint) and not self._damage:
            self._lifecycle.retry(
                "database", lambda: checkpoint.move(self._line, finished=self.finished)
            )

    def _read(self) -> Iterator[Arrival | Rejection | None]:
        """None stands for a row that an earlier run read, or that the filters leave out."""
        found = open_rows(self._file, self._columns, self._filters.names)
        checker = RowChecker(self._file.name, found.unit)
        source, first, start = _identify(found.rows)
        parse = parse_comment if has_platform(first) else partial(parse_for_storage, source=source)
        rows: Iterator[Row] = chain(start, found.rows)
        for row in rows:
            if row.line > self.resumed_after:
                rows = chain([row], rows)
                break
            yield None
        for row, parsed, _ in select_rows(rows, checker, self._filters, parse):
            if isinstance(parsed, Comment):
                self._refuse_reused_id(parsed, checker, row)
            if self._file.skimming:
                self.filtered_out += row.line - self._line - 1
            self._line = row.line
            if isinstance(parsed, BadComment):
                yield Rejection(checker.where(row), str(parsed))
            elif parsed:
                place = row.place or self._file.place(row.line)
                if not parsed.id:
                    parsed = replace(parsed, id=f"row_{_hash(source, parsed)}_{row.line}")
                yield Arrival(parsed, f"file:{place}", "backfill", readmitted=self.readmits)
            else:
                self.filtered_out += 1
                yield None

    def _refuse_reused_id(self, comment: Comment, checker: RowChecker, row: Row) -> None:
        """An edit changes a comment's text, but not its author as well."""
        if not (comment.id and (author := comment.author_key)):
            return
        if len(self._recent) >= _IDS_REMEMBERED:
            self._recent.clear()
        text = hash(comment.body)
        first_author, first_text = self._recent.setdefault(comment.id, (author, text))
        if first_author != author and first_text != text:
            raise UserError(
                f"{checker.where(row)}: ids repeat with other text and another author, so rows "
                "would be dropped as duplicates. Name a column of unique ids with --column "
                "id=NAME, or none with --column id=, in a new store or with --fresh."
            )


def _identify(rows: Iterator[Row]) -> tuple[str, Fields, list[Row]]:
    """Name a file after its first comment, which stays the same if the file grows or is moved.

    Returns the name, that comment's fields, and the rows that were read to find it.
    """
    read = []
    for row in islice(rows, _ROWS_THAT_NAME_A_FILE):
        read.append(row)
        with suppress(BadComment):
            fields = row.parse()
            comment = parse_comment(fields | {"created_utc": None})
            if not comment.textless:
                return f"file-{_hash(fields.get('created_utc'), comment)}", fields, read
    return f"file-{_hash([row.text for row in read], Comment(body=''))}", {}, read


def _hash(salt: object, comment: Comment) -> str:
    parts = salt, comment.id, comment.author, comment.subreddit, comment.created_utc, comment.body
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
