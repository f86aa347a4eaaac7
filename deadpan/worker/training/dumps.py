"""Files of raw comments as a source of examples."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import msgspec

from deadpan.errors import BadComment, UserError
from deadpan.messages.comment import Comment
from deadpan.messages.fields import Columns
from deadpan.messages.parsing import has_truth
from deadpan.worker.files.comments import RowChecker, select_rows
from deadpan.worker.files.formats import open_rows
from deadpan.worker.files.lines import LineFile, Row, file_progress
from deadpan.worker.filters import Filters
from deadpan.worker.service.lifecycle import Interval
from deadpan.worker.training.samples import Candidate
from deadpan.worker.training.selection import Selected, Selection, SelectionSettings, Step

log = logging.getLogger(__name__)
CHECKPOINT_SECONDS = 120
_LINES_A_FILE = 2**40
_ROWS_BETWEEN_UPDATES = 4096
_ROWS_SEARCHED_FOR_A_LABEL = 100
# A glance at a line of JSON, which spares parsing most of a dump: /s, \s, /sarcasm, or s/.
_MAY_BE_MARKED = re.compile(r"[/\\](?:(?i:s(?:arc|(?![a-z0-9]))|u002f)|(?<=[ n0][sS].)(?!\w))")


def has_labels(path: Path, columns: Columns) -> bool:
    """A pipe can't be looked at twice, and so is taken to have them."""
    if not path.is_file():
        return True
    with LineFile(path) as file:
        rows = open_rows(file, replace(columns, announce=False)).rows
        looked_at = list(islice(rows, _ROWS_SEARCHED_FOR_A_LABEL))
    for row in looked_at:
        with suppress(BadComment):
            if has_truth(fields := row.parse()) or "grade_sampled" in fields:
                return True
    return not looked_at


@dataclass(frozen=True)
class Dumps:
    paths: Sequence[Path]
    filters: Filters = field(default_factory=Filters)
    columns: Columns = field(default_factory=Columns)

    def choose(self, wanted: SelectionSettings, checkpoint: Path | None = None) -> Selected:
        """With a `checkpoint` file, an interrupted choice goes on from where it was."""
        for path in self.paths:
            if not path.is_file():
                raise UserError(
                    f"We read a dump three times, and {path} is no file: save it first."
                )
        log.info("There are no labels, so the authors' own markers (/s) stand for them.")
        choice = Selection.start(wanted)
        if checkpoint and checkpoint.exists():
            log.info("Going on with the examples that an earlier run chose.")
            choice = msgspec.msgpack.decode(checkpoint.read_bytes(), type=Selection)
        period = Interval(CHECKPOINT_SECONDS)
        period.due()

        def save(step_ended: bool) -> None:
            if checkpoint and (step_ended or period.due()):
                unfinished = checkpoint.with_suffix(".unfinished")
                unfinished.write_bytes(msgspec.msgpack.encode(choice))
                unfinished.replace(checkpoint)

        return choice.run(lambda step, after: self.read(step, after, choice.parents), save)

    def read(self, step: Step, after: int, parents: Iterable[str] = ()) -> Iterator[Candidate]:
        """Given the ids of the `parents` that are wanted, it may leave out other comments."""
        ids = set(map(_bare_id, parents))
        for source, path in enumerate(self.paths):
            start = source * _LINES_A_FILE
            if after < start + _LINES_A_FILE:
                for line, comment in self._comments(path, step, after - start, ids):
                    yield Candidate(start + line, comment, source)

    def _comments(
        self, path: Path, step: Step, after_line: int, ids: set[str]
    ) -> Iterator[tuple[int, Comment]]:
        # A parent may be older than --since.
        filters = Filters(self.filters.subreddits) if step == Step.PARENTS else self.filters
        rejected = 0
        with LineFile(path) as file, file_progress(file, step) as show_progress:
            found = open_rows(file, replace(self.columns, announce=step == Step.MARKED))
            glancing = step == Step.MARKED and found.header is None

            def worth_parsing() -> Iterator[Row]:
                for count, row in enumerate(found.rows):
                    if not count % _ROWS_BETWEEN_UPDATES:
                        show_progress()
                    unmarked = glancing and row.text and not _MAY_BE_MARKED.search(row.text)
                    # The first rows show the checker that this is a file of comments.
                    unwanted = ids and count > checker.ENOUGH_TO_JUDGE and not _may_be_one(row, ids)
                    if row.line > after_line and not (unmarked or unwanted):
                        yield row

            checker = RowChecker(file.name, found.unit)
            for row, comment, _ in select_rows(worth_parsing(), checker, filters):
                if isinstance(comment, BadComment):
                    rejected += 1
                elif comment and not comment.textless:
                    yield row.line, comment
        if rejected and step == Step.SINCERE:
            log.warning(
                "%s: %d bad rows were passed over. deadpan score names them.", path, rejected
            )


def _may_be_one(row: Row, ids: set[str]) -> bool:
    """Looking at the id alone costs a third of making a comment."""
    try:
        written = row.parse().get("id")
    except BadComment:
        return False
    return _bare_id(written) in ids if isinstance(written, str) else written is not None


def _bare_id(name: str) -> str:
    """What is the same in a file and in a `Comment`, on every platform."""
    return name.strip().rpartition(":")[2].removeprefix("t1_")
