"""A file's rows, parsed and held against `--subreddit`, `--since` and `--until`."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from deadpan.errors import BadComment, UserError
from deadpan.messages.comment import Comment
from deadpan.messages.parsing import parse_comment
from deadpan.worker.files.comments import Fields, RowChecker
from deadpan.worker.files.row import Row
from deadpan.worker.filters import Filters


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
