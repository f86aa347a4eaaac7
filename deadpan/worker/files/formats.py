"""A file's rows under our fields' names, whatever its format and its columns."""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from deadpan.errors import BadComment, UserError
from deadpan.messages.columns import OUR_NAMES, Columns
from deadpan.messages.fields import ColumnMap, field_name, paths_in, squashed
from deadpan.messages.json_objects import parse_object
from deadpan.messages.parsing import TEXT_FIELDS
from deadpan.worker.files.json_documents import PANDAS_FIX, is_document, is_nested, read_document
from deadpan.worker.files.lines import LineFile, check_decoded, is_blank, is_decoded
from deadpan.worker.files.rows import Row, Rows
from deadpan.worker.files.tables import as_header, holds_values, split_line, table_rows

log = logging.getLogger(__name__)
_OBJECTS_SAMPLED = 100
_CHARACTERS_SAMPLED = 1_000_000
_LINES_ABOVE_HEADER = 20
_TEXT_NAMES = set(map(squashed, Columns().names_for("text")))
_LIST_OF_OBJECTS = re.compile(r"\[ ?\{")
_SARC_IDS = re.compile(r"[\w ]+\|[\w ]+\|[01 ]+\s*")


def open_rows(
    file: LineFile, columns: Columns | None = None, subreddits: Sequence[str] = ()
) -> Rows:
    """Reads the file's start at once, so a file that we can't use is refused here.

    Given `subreddits`, rows that mention none of them may be left out.
    """
    columns = columns or Columns()
    found = _by_format(file, columns)
    rows = found.rows
    objects: list[dict[str, Any]] = []
    if file.size is None:  # A pipe's places must be noted now, before we read ahead.
        rows = (row._replace(place=file.place(row.line)) for row in found.rows)
    if found.header is None:
        sample, objects = _sample(rows)
        rows = chain(sample, rows)
        titles = [(key, key) for key in _keys(objects, file.name)]
    else:
        titles = [
            (title.strip(), _key(title, found.header)) for title in found.paths or found.header
        ]
    if not titles:
        return found._replace(rows=rows)
    mapping = ColumnMap(file.name, titles, columns)
    paths = (title for title, _ in titles if "." in title)
    nested = [path for path in paths if squashed(path.rpartition(".")[2]) in _TEXT_NAMES]
    if nested and not mapping.has_text:
        raise UserError(
            f"The text in {file.name} seems to be nested. Name each field by its path, as in "
            f"--column text={nested[0][:100]} --column author=user.name."
        )
    if found.header and not mapping.has_text:
        listed = ", ".join(repr(title[:30]) for title, _ in titles[:30])
        raise UserError(f"Which of {listed} in {file.name} is the text? Give --column text=NAME.")
    # Only in JSON Lines is a line sure to be a whole row.
    is_json_lines = found.unit == "line"
    if subreddits and is_json_lines and any(mapping.apply(row).get("subreddit") for row in objects):
        file.skim(subreddits)
    mapped = (
        Row(line, text, partial(_mapped, mapping, parse), original, place, size)
        for line, text, parse, original, place, size in rows
    )
    return found._replace(rows=mapped)


def _key(path: str, header: Sequence[str]) -> str:
    """Return the key under which a row's fields hold this column, or this part of one."""
    column, dot, inner = (path, "", "") if path in header else path.partition(".")
    return field_name(column) + dot + inner


def check_start(path: Path, columns: Columns) -> None:
    """Raise what `open_rows` would, but log nothing. A pipe is left unread."""
    if path.is_fifo():
        return
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with LineFile(path) as file:
            if file.size:
                open_rows(file, columns)
    finally:
        logging.disable(disabled)


def is_parquet(file: LineFile) -> bool:
    return file.head.startswith("PAR1")


def _by_format(file: LineFile, columns: Columns) -> Rows:
    _refuse_archives(file)
    if is_parquet(file):
        from deadpan.worker.files.parquet import read_parquet

        return read_parquet(file.raw, file.name, columns)
    if is_document(file.first_lines, file.name, columns):
        return read_document(file.pieces(), file.name, columns)
    others = [name for ours in OUR_NAMES for name in columns.names_for(ours)]
    return read_lines(file, file.name, columns.names_for("text"), others)


def _refuse_archives(file: LineFile) -> None:
    start = file.head.encode(errors="surrogateescape")
    if start.startswith(b"PK\3\4") and file.name.lower().endswith((".xlsx", ".ods")):
        raise UserError(f"{file.name} is a workbook: save its sheet as CSV, in UTF-8.")
    if start.startswith((b"PK\3\4", b"7z\xbc\xaf", b"Rar!\x1a")) or start[256:262] == b"\0ustar":
        raise UserError(f"{file.name} is an archive of files: unpack it first.")


def _sample(rows: Iterator[Row]) -> tuple[list[Row], list[dict[str, Any]]]:
    """JSON has no header, so its first rows stand for one. Gives them, and their objects."""
    sample, objects, length = [], [], 0
    for row in rows:
        sample.append(row)
        with suppress(BadComment):
            objects.append(row.parse())
        length += len(row.text or "") + row.size
        if len(sample) >= _OBJECTS_SAMPLED or length >= _CHARACTERS_SAMPLED:
            break
    return sample, objects


def _keys(objects: list[dict[str, Any]], name: str) -> list[str]:
    first_values = objects[0].values() if objects else ()
    if first_values and all(isinstance(value, dict) and "0" in value for value in first_values):
        raise UserError(f"Can't read {name}: {PANDAS_FIX}.")
    keys = list(dict.fromkeys(key for fields in objects for key in paths_in(fields)))
    texts = [[key for key in TEXT_FIELDS if fields.get(key) is not None] for fields in objects]
    if all(len(found) < 2 for found in texts) and any(texts):  # Rows differ, but none is in doubt.
        first = next(found[0] for found in texts if found)
        keys = [key for key in keys if key == first or key not in TEXT_FIELDS]
    return keys


def _mapped(mapping: ColumnMap, parse: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    return mapping.apply(parse())


def read_lines(
    lines: Iterable[str],
    name: str,
    text_columns: Collection[str],
    other_columns: Collection[str] = (),
) -> Rows:
    """Read JSON Lines, or a table that has one of `text_columns`. `other_columns` help find it."""
    text_names, other_names = set(map(squashed, text_columns)), set(map(squashed, other_columns))
    numbered = enumerate(lines, start=1)
    above: dict[int, str] = {}
    for number, line in numbered:
        if is_blank(line):
            continue
        if line.lstrip().startswith("{"):
            return Rows(_json_rows(chain(above.items(), [(number, line)], numbered)))
        if header := as_header(line, list(above.values()), text_names, other_names):
            if above:
                log.info(
                    "%s: the header is on line %d, and what is above is left out.", name, number
                )
            rows = table_rows((line for _, line in numbered), number, header, name)
            return Rows(rows, header.titles)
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
    fields = parse_object(line)
    if _LIST_OF_OBJECTS.search(line) and is_nested(fields, Columns()):
        raise UserError(
            "A line holds nested comments, and the first lines don't: move it to the top."
        )
    return fields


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
