"""One row of a file, in whatever format."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from deadpan.errors import BadComment
from deadpan.messages.parsing import MAX_LINE

_UNDECODED = re.compile(r"[\udc80-\udcff]")


class Row(NamedTuple):
    line: int
    """Where the row starts, from 1. In a format that has no lines, it is the row's number."""
    text: str | None
    """The row as written, if it is text, for a filter to glance at before anything is parsed."""
    parse: Callable[[], dict[str, Any]]
    """Gives the fields, or raises `BadComment`."""
    own: Callable[[], Sequence[Any] | dict[str, Any]] = dict
    """Gives the row as the user has it: a table's cells, or an object. May raise `BadComment`."""
    place: str = ""
    """For a pipe, what `LineFile.place` gave when the row was read."""


class Rows(NamedTuple):
    rows: Iterator[Row]
    header: Sequence[str] | None = None
    """A table's column names, as written. JSON has none."""
    unit: str = "line"
    """What `Row.line` counts."""


def squashed(name: str) -> str:
    """A column's name without case, spaces or punctuation, so that its spellings are equal."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def is_blank(line: str) -> bool:
    """A line past the limit was cut, and anything may have followed its spaces."""
    return not line.strip() and len(line) <= MAX_LINE


def is_decoded(text: str) -> bool:
    return text.isascii() or not _UNDECODED.search(text)


def check_decoded(text: str) -> None:
    if not is_decoded(text):
        raise BadComment("not UTF-8; save the file as UTF-8")
