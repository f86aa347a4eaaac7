"""What every format's reader gives: rows that are parsed only on demand."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple


class Row(NamedTuple):
    line: int
    """Where the row starts, from 1. In a format that has no lines, it is the row's number."""
    text: str | None
    """The row as written, if it is text, for a filter to glance at before anything is parsed."""
    parse: Callable[[], dict[str, Any]]
    """Gives the fields, or raises `BadComment`."""
    original: Callable[[], Sequence[Any] | dict[str, Any]] = dict
    """Gives the row as the user has it: a table's cells, or an object. May raise `BadComment`."""
    place: str = ""
    """For a pipe, what `LineFile.place` gave when the row was read."""
    size: int = 0
    """About how many bytes it holds, where it has no `text`."""


class Rows(NamedTuple):
    rows: Iterator[Row]
    header: Sequence[str] | None = None
    """A table's column names, as written. JSON has none."""
    unit: str = "line"
    """What `Row.line` counts."""
    paths: Sequence[str] | None = None
    """The header, with the dotted paths into each column that holds records."""
