"""Lines as rows of named fields, whether the file is JSON Lines or a table."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from deadpan.errors import UserError
from deadpan.messages.parsing import parse_object
from deadpan.worker.files.row import Row as Row
from deadpan.worker.files.row import Rows, check_decoded, is_blank, is_decoded, squashed
from deadpan.worker.files.tables import as_header, holds_values, split_line, table_rows

log = logging.getLogger(__name__)
_LINES_ABOVE_HEADER = 20
_SARC_IDS = re.compile(r"[\w ]+\|[\w ]+\|[01 ]+\s*")


def read_rows(lines: Iterable[str], name: str, text_columns: Collection[str]) -> Iterator[Row]:
    """Tell the format from the content. A table's header must name one of `text_columns`."""
    return read_lines(lines, name, text_columns).rows


def read_lines(
    lines: Iterable[str],
    name: str,
    text_columns: Collection[str],
    other_columns: Collection[str] = (),
) -> Rows:
    """`read_rows`, with the header. `other_columns` help to tell a header from a row."""
    text_names, other_names = set(map(squashed, text_columns)), set(map(squashed, other_columns))
    numbered = enumerate(lines, start=1)
    above: dict[int, str] = {}
    for number, line in numbered:
        if line.lstrip().startswith("{"):
            return Rows(_json_rows(chain(above.items(), [(number, line)], numbered)))
        if header := as_header(line, list(above.values()), text_names, other_names):
            if above:
                log.info(
                    "%s: the header is on line %d, and what is above is left out.", name, number
                )
            rows = table_rows((line for _, line in numbered), number, header, name)
            return Rows(rows, header.titles)
        if not is_blank(line):
            above[number] = line
        if len(above) > _LINES_ABOVE_HEADER:
            break
    if above:
        raise UserError(f"Can't read {name}: {_what_it_looks_like(list(above.values()))}.")
    return Rows(iter(()))


def _json_rows(lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
    for number, line in lines:
        if line != "\n" and not is_blank(line):  # Most lines of a skimmed dump are empty.
            fields = partial(_json_fields, line)
            yield Row(number, line, fields, fields)


def _json_fields(line: str) -> dict[str, Any]:
    check_decoded(line)
    return parse_object(line)


def _what_it_looks_like(lines: list[str]) -> str:
    if not is_decoded(lines[0]) or "\0" in lines[0]:
        return "it is not UTF-8 text. Save it as CSV or JSON Lines, in UTF-8"
    if _SARC_IDS.fullmatch(lines[0][:1000]):
        return "it looks like SARC's list of ids, which has no text. Use train-balanced-sarcasm.csv"
    splits = [split_line(line) for line in lines[:5]]
    widest = max(splits, key=lambda split: sum(map(bool, split.titles)))
    if holds_values(widest):
        return "it has no header. Give a table with a header, which names the text's column"
    titles = ", ".join(repr(title[:30]) for title in widest.titles[:20])
    return (
        f"none of {titles} is the text's column as we know it. Name that with --column text=NAME "
        "or, if it has no header, give a table with a header"
    )
