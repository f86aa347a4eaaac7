"""Lines as rows of named fields, whether the file is JSON Lines or a table."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from deadpan.errors import BadComment, UserError
from deadpan.messages.parsing import MAX_LINE, parse_object

_LINES_ABOVE_HEADER = 20
_SEPARATORS = ",;\t|"
_SARC_IDS = re.compile(r"[\w ]+\|[\w ]+\|[01 ]+\s*")
_UNDECODED = re.compile(r"[\udc80-\udcff]")


class Row(NamedTuple):
    line: int
    """Where the row starts, from 1."""
    text: str
    """The row as written, for a filter to glance at before anything is parsed."""
    parse: Callable[[], dict[str, Any]]
    """Gives the fields, or raises `BadComment`."""


def read_rows(lines: Iterable[str], name: str, text_columns: Collection[str]) -> Iterator[Row]:
    """Tell the format from the content. A table's header must name one of `text_columns`."""
    numbered = enumerate(lines, start=1)
    above: list[tuple[int, str]] = []
    for number, line in numbered:
        if line.lstrip().startswith("{"):
            return _json_rows(chain(above, [(number, line)], numbered))
        if header := _header(line, text_columns):
            return _table_rows((line for _, line in numbered), number, *header, name)
        if not _is_blank(line):
            above.append((number, line))
        if len(above) > _LINES_ABOVE_HEADER or line.strip() == "[":
            break
    if above:
        raise UserError(f"Can't read {name}: {_what_it_looks_like(above[0][1], text_columns)}.")
    return iter(())


def _is_blank(line: str) -> bool:
    """A line past the limit was cut, and anything may have followed its spaces."""
    return line.isspace() and len(line) <= MAX_LINE


def _json_rows(lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
    for number, line in lines:
        if not _is_blank(line):
            yield Row(number, line, partial(_json_fields, line))


def _json_fields(line: str) -> dict[str, Any]:
    _check_decoded(line)
    return parse_object(line)


def _header(line: str, text_columns: Collection[str]) -> tuple[list[str], str] | None:
    """The column names and the separator, if this line is a header."""
    if len(line) > 10_000:
        return None
    found = []
    for separator in _SEPARATORS:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        columns = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
        if any(column in text_columns for column in columns):
            found.append((columns, separator))
    return max(found, key=lambda header: len(header[0]), default=None)


def _table_rows(
    lines: Iterator[str], header_line: int, columns: list[str], separator: str, name: str
) -> Iterator[Row]:
    if twice := [column for column in columns if column and columns.count(column) > 1]:
        raise UserError(f"{name} has two columns named {twice[0]!r}: remove one.")
    csv.field_size_limit(MAX_LINE)
    line, length = header_line + 1, 0

    def within_the_limit(text: str) -> str:
        nonlocal length
        length += len(text)
        if length > MAX_LINE:
            raise UserError(
                f"{name}, line {line}: a row is longer than the limit of {MAX_LINE:,} characters. "
                "Check its quotes, or remove it."
            )
        return text

    reader = csv.reader(map(within_the_limit, lines), delimiter=separator, strict=True)
    try:
        for cells in reader:
            if (text := "".join(cells)).strip():
                yield Row(line, text, partial(_table_fields, columns, cells))
            line, length = header_line + reader.line_num + 1, 0
    except csv.Error as error:
        # After a stray quote, nothing says where the next row starts.
        raise UserError(
            f"{name}, line {line}: not CSV ({error}). Mend that row's quotes."
        ) from error


def _table_fields(columns: list[str], cells: list[str]) -> dict[str, Any]:
    _check_decoded("".join(cells))
    if any(cell.strip() for cell in cells[len(columns) :]):
        raise BadComment(f"{len(cells)} cells under {len(columns)} columns; quote the text")
    return dict(zip(columns, cells, strict=False))


def _check_decoded(text: str) -> None:
    if not text.isascii() and _UNDECODED.search(text):
        raise BadComment("not UTF-8; save the file as UTF-8")


def _what_it_looks_like(first_line: str, text_columns: Collection[str]) -> str:
    if _UNDECODED.search(first_line) or "\0" in first_line:
        return "it is not UTF-8 text. Save it as CSV or JSON Lines, in UTF-8"
    if first_line.lstrip().startswith("["):
        return "it looks like one JSON array. Write one object a line, as jq -c '.[]' does"
    if _SARC_IDS.fullmatch(first_line[:1000]):
        return "it looks like SARC's list of ids, which has no text. Use train-balanced-sarcasm.csv"
    names = " or ".join(text_columns)
    return f"it is neither JSON Lines nor a table with a header. Name the text's column {names}"
