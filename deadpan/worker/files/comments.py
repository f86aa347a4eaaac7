"""A file's rows as comments, with the bad ones reported and passed over."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from deadpan.errors import BadComment, UserError
from deadpan.messages.columns import Columns
from deadpan.messages.comment import Comment
from deadpan.messages.fields import DATE_IS_GUESSED
from deadpan.messages.labels import parse_grade, parse_hostile, parse_label, parse_sample_weight
from deadpan.messages.parsing import TEXT_FIELDS, BadTime, parse_comment
from deadpan.messages.times import AmbiguousDate
from deadpan.model.utterance import UNSURE, Example, Utterance
from deadpan.scoring.utterances import Threads
from deadpan.worker.files.formats import open_rows, read_lines
from deadpan.worker.files.lines import LineFile
from deadpan.worker.files.rows import Row
from deadpan.worker.filters import Filters

log = logging.getLogger(__name__)
T = TypeVar("T")
Fields = Mapping[str, Any]
_MOST_BAD_ROWS_AT_FIRST = 100


class RowChecker:
    """Parses the rows of one file, and gives up on a file that is mostly something else."""

    def __init__(self, name: str, unit: str = "line", *, needs_dates: bool = True) -> None:
        """Without `needs_dates`, a row whose date can't be read is kept, with no date."""
        self.name, self._unit, self._needs_dates = name, unit, needs_dates
        self.note = ""
        """What was amiss with the last row that was accepted."""
        self._accepted = self._undated = 0
        self._causes: Counter[str] = Counter()

    def where(self, row: Row) -> str:
        return f"{self.name}, {self._unit} {row.line}"

    def parse(self, row: Row, parse: Callable[[Fields], T]) -> T | BadComment:
        self.note = ""
        try:
            parsed = self._parse(row, parse)
        except BadComment as cause:
            self._causes[str(cause).partition(" (")[0]] += 1
            if self._causes.total() >= _MOST_BAD_ROWS_AT_FIRST:
                self._stop_if_mostly_bad()
            return cause
        self._accepted += 1
        return parsed

    def _parse(self, row: Row, parse: Callable[[Fields], T]) -> T:
        fields = row.parse()
        try:
            return parse(fields)
        except BadTime as cause:
            if isinstance(cause.__cause__, AmbiguousDate):
                raise UserError(
                    f"{self.where(row)}: {cause}, or do without them by --column created_utc=."
                ) from cause
            if self._needs_dates and not fields.get(DATE_IS_GUESSED):
                raise
            self.note = f"no date: {cause}"
            self._undated += 1
            if self._undated == 1:
                log.warning(
                    "%s has %s. Such rows are read without one.", self.where(row), self.note
                )
            return parse(fields | {"created_utc": None})

    def finish(self) -> None:
        if not self._accepted:
            self._stop_if_mostly_bad()

    def _stop_if_mostly_bad(self) -> None:
        rejected = self._causes.total()
        if rejected > self._accepted:
            cause = self._causes.most_common(1)[0][0]
            fix = "Give a file of comments, as docs/input.md describes"
            if cause == "no body":
                fix = "Name the text's column with --column text=NAME"
            if cause.endswith(" is not text"):
                field = cause.partition(" ")[0]
                fix = f"If it is nested, give its path, as in --column {field}={field}.name"
            if cause.startswith("no label"):
                fix = "To learn from a dump, replay it, run deadpan grade, and then train"
            if "row names" in cause:
                fix = "Save it with row.names=FALSE"
            if "submission" in cause:
                fix = "It looks like a dump of submissions (RS_); give one of comments (RC_)"
            raise UserError(
                f"Stopped reading {self.name}: {rejected} of {rejected + self._accepted} rows "
                f"were rejected, mostly as: {cause}. {fix}."
            )


def read_parsed(
    path: Path,
    parse: Callable[[Fields], T],
    text_columns: Sequence[str] = TEXT_FIELDS,
    columns: Columns | None = None,
) -> Iterator[T]:
    """Parse each row, and log bad ones. Giving `text_columns` turns the naming of columns off."""
    with LineFile(path) as file:
        of_comments = text_columns == TEXT_FIELDS
        found = (
            open_rows(file, columns) if of_comments else read_lines(file, file.name, text_columns)
        )
        checker = RowChecker(file.name, found.unit)
        for row in found.rows:
            parsed = checker.parse(row, parse)
            if isinstance(parsed, BadComment):
                log.warning("Rejected %s: %s.", checker.where(row), parsed)
            else:
                yield parsed
        checker.finish()


def read_labelled(
    path: Path, columns: Columns | None = None
) -> Iterator[tuple[Comment, bool | None]]:
    """Yield each row's comment, with its label if it has one."""
    return read_parsed(path, lambda row: (parse_comment(row), parse_label(row)), columns=columns)


def read_history(
    path: Path, threads: Threads, columns: Columns | None = None
) -> Iterator[Utterance]:
    """A row's label, where it has one, counts as a marker would."""
    return starmap(threads.follow_labelled, read_labelled(path, columns))


def read_examples(
    path: Path,
    threads: Threads | None = None,
    columns: Columns | None = None,
    filters: Filters | None = None,
) -> list[Example]:
    threads, filters = threads or Threads(), filters or Filters()
    examples = [
        Example(threads.follow([comment])[0], **truth)
        for comment, truth in filter(None, read_parsed(path, _labelled, columns=columns))
        if filters.admit(comment)
    ]
    if not examples and filters != Filters():
        raise UserError(f"No row of {path} matches -r, --since and --until: widen them.")
    if not examples:
        raise UserError(f"{path} has no rows: give a file of labelled comments.")
    return examples


def read_dump(path: Path, columns: Columns | None = None) -> list[Example]:
    """Read a raw dump in order of time, as a worker would see it. No label is read."""
    comments = [c for c in read_parsed(path, parse_comment, columns=columns) if not c.textless]
    comments.sort(key=lambda comment: comment.created_utc or 0)
    return [
        Example(utterance, False, id=comment.id, thread=comment.link_id)
        for comment, utterance in zip(comments, Threads().follow(comments), strict=True)
    ]


def parse_truth(fields: Fields) -> bool | None:
    """Say whether a row is sarcastic, by its label or else its grade. None means unknown."""
    if (label := parse_label(fields)) is not None:
        return label
    grade = parse_grade(fields)
    return None if grade is None or grade == UNSURE else grade > UNSURE


def _labelled(fields: Fields) -> tuple[Comment, dict[str, Any]] | None:
    """Return the comment and its `Example`'s fields, or None if `grade` passed the row over."""
    comment, label, hostile = parse_comment(fields), parse_label(fields), parse_hostile(fields)
    known = {"id": comment.id, "thread": comment.link_id, "created_utc": comment.created_utc}
    if label is not None:
        return comment, known | {"label": label, "hostile": hostile}
    grade = parse_grade(fields)
    if grade is None and "grade_sampled" in fields:
        return None
    if grade is None:
        raise BadComment(
            "no label; a label column holds 1 for sarcasm and 0 for none, or a grade column 0 to 4"
        )
    graded = {"label": grade > UNSURE, "grade": grade, "weight": parse_sample_weight(fields)}
    return comment, known | graded | {"hostile": hostile}


class Parsed(NamedTuple):
    row: Row
    comment: Comment | BadComment | None
    """None if the filters leave it out."""
    note: str = ""


def select_rows(
    rows: Iterator[Row],
    checker: RowChecker,
    filters: Filters,
    parse: Callable[[Fields], Comment] = parse_comment,
) -> Iterator[Parsed]:
    """Raises `UserError` at the end if no row had what a filter goes by."""
    any_comment = False
    lacks_subreddit = bool(filters.subreddits)
    lacks_date = filters.since is not None or filters.until is not None
    for row in rows:
        # Until we have seen a subreddit, a row that doesn't show ours may have none at all.
        if not lacks_subreddit and row.text is not None and filters.rule_out(row.text):
            yield Parsed(row, None)
            continue
        parsed = checker.parse(row, parse)
        if isinstance(parsed, BadComment):
            yield Parsed(row, parsed)
            continue
        any_comment = True
        lacks_subreddit = lacks_subreddit and not parsed.subreddit
        lacks_date = lacks_date and parsed.created_utc is None
        yield Parsed(row, parsed if filters.admit(parsed) else None, checker.note)
    checker.finish()
    if any_comment and lacks_subreddit:
        raise UserError(
            f"No row of {checker.name} names a subreddit: drop -r, or give --column subreddit=NAME."
        )
    if any_comment and lacks_date:
        raise UserError(
            f"No row of {checker.name} has a date: drop --since and --until, or give --column "
            "created_utc=NAME."
        )
