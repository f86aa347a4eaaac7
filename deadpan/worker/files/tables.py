"""CSV and its kin: knowing a header when we see one, and reading the rows under it.

The separator is the one that makes a header of known names. clevercsv, which goes by the rows,
finds none under a title, and splits one column of prose at its spaces.
"""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from deadpan.errors import BadComment, UserError
from deadpan.messages.fields import field_name, squashed
from deadpan.messages.json_objects import MAX_LINE
from deadpan.worker.files.lines import check_decoded
from deadpan.worker.files.rows import Row
from deadpan.worker.files.writer import FORMULA

_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 100_000
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
# A number, a date, a link or a user's name: what a row holds, and a header doesn't.
_VALUE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*|https?://\S+|/?u/\S+")


class Header(NamedTuple):
    titles: list[str]
    separator: str
    padded: bool
    """Whether a space follows each separator, and so belongs to no cell."""


def split_line(line: str, separator: str | None = None) -> Header:
    """Split a line into cells. By default, the separator is the one that gives the most."""
    if separator is None:
        return max((split_line(line, s) for s in _SEPARATORS), key=lambda found: len(found.titles))
    line = line[:_LONGEST_HEADER]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    padded = len(cells) > 1 and line.count(f"{separator} ") >= len(cells) - 1
    return Header(cells, separator, padded)


def as_header(
    line: str, above: Sequence[str], text_names: Collection[str], other_names: Collection[str]
) -> Header | None:
    """Return the line as a header if it names a column of text. Give the names squashed."""
    if "\0" in line:  # UTF-16, whose names would match once they are squashed.
        return None
    splits = [split_line(line, separator) for separator in _SEPARATORS]
    named = [s for s in splits if any(squashed(title) in text_names for title in s.titles)]
    if not named:
        return None
    header = max(named, key=lambda found: len(found.titles))
    names = [squashed(title) for title in header.titles]
    if sum(name in text_names or name in other_names for name in names) > 1:
        return header
    # One known word could as well be a comment that says "Comment", in a file with no header.
    filled = _filled(header)
    alike = [text for text in above if _filled(split_line(text, header.separator)) >= filled]
    under_rows = len(alike) > (2 if filled == 1 else 0)
    return None if under_rows or holds_values(header) else header


def holds_values(line: Header) -> bool:
    return any(_VALUE.fullmatch(cell.strip()) for cell in line.titles)


def table_rows(lines: Iterator[str], header_line: int, header: Header, name: str) -> Iterator[Row]:
    """Raises `UserError` where quotes leave it in doubt where the next row starts."""
    csv.field_size_limit(MAX_LINE)
    fields, line, length = list(map(field_name, header.titles)), header_line + 1, 0
    titles = [title.strip() for title in header.titles]
    written: list[str] = []

    def noted(text: str) -> str:
        nonlocal length
        length += len(text)
        if length > MAX_LINE:
            raise csv.Error(f"a row is longer than the limit of {MAX_LINE:,} characters")
        written.append(text)
        return text

    reader = csv.reader(
        map(noted, lines), delimiter=header.separator, skipinitialspace=header.padded, strict=True
    )
    try:
        for cells in reader:
            if len(written) > 1 and _swallows_rows(written, header):
                raise csv.Error(f"a quote joins {len(written)} lines that each look like a row")
            if (text := "".join(cells)).strip() and not _is_header_again(cells, titles):
                yield Row(line, text, partial(_fields, fields, cells), cells.copy)
            line, length = header_line + reader.line_num + 1, 0
            written.clear()
    except csv.Error as error:
        raise UserError(
            f"{name}, line {line}: not CSV ({error}). {_fix(written, header)}."
        ) from error


def _filled(line: Header) -> int:
    return sum(bool(cell.strip()) for cell in line.titles)


def _swallows_rows(written: Sequence[str], header: Header) -> bool:
    """Many tools write tabs and never quote. A comment that opens with a quote then runs on."""
    tabs = len(header.titles) - 1
    return header.separator == "\t" and sum(text.count("\t") == tabs for text in written) > 1


def _is_header_again(cells: Sequence[str], titles: Sequence[str]) -> bool:
    """A header is repeated where files were joined, or a scraper added to its output."""
    if len(titles) < 2 or len(cells) != len(titles) or cells[-1].strip() not in titles:
        return False
    again = [cell.strip('\N{BYTE ORDER MARK}" ') for cell in cells]
    if again != titles and sorted(again) == sorted(titles):
        raise csv.Error("the header comes again, with its columns in another order")
    return again == titles


def _fix(written: Sequence[str], header: Header) -> str:
    if any('\\"' in text for text in written):
        return 'Its quotes seem to be escaped with backslashes: save it with them doubled, as ""'
    if header.separator == "\t":
        return "If its cells are never quoted, save it as CSV with quotes, or as JSON Lines"
    return "Fix that row, and check its quotes"


def _fields(fields: list[str], cells: list[str]) -> dict[str, Any]:
    check_decoded("".join(cells))
    if any(cell.strip() for cell in cells[len(fields) :]):
        if len(cells) == len(fields) + 1 and cells[0].isdecimal() and cells[0] != "0":
            raise BadComment("one cell too many, as with R's row names or text that isn't quoted")
        raise BadComment(f"{len(cells)} cells under {len(fields)} columns; quote the text")
    label, *others = [cell.strip() for cell in cells if cell.strip()]
    if len(cells) > 1 and _TOTAL.fullmatch(label) and all(map(_VALUE.fullmatch, others)):
        raise BadComment("a row of totals")
    return {name: _unguarded(cell) for name, cell in zip(fields, cells, strict=False)}


def _unguarded(cell: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell
