"""A file's rows under our fields' names, whatever its format and its columns."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from deadpan.errors import BadComment, UserError
from deadpan.messages.parsing import TEXT_FIELDS
from deadpan.worker.files.columns import OUR_NAMES, ColumnMap, Columns
from deadpan.worker.files.json_documents import PANDAS_FIX, is_document, read_document
from deadpan.worker.files.lines import LineFile
from deadpan.worker.files.row import Row, Rows
from deadpan.worker.files.rows import read_lines
from deadpan.worker.files.tables import field_name

_OBJECTS_SAMPLED = 100
_CHARACTERS_SAMPLED = 1_000_000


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
        titles = [(title.strip(), field_name(title)) for title in found.header]
    if not titles:
        return found._replace(rows=rows)
    mapping = ColumnMap(file.name, titles, columns)
    if found.header and not mapping.has_text:
        listed = ", ".join(repr(title[:30]) for title, _ in titles[:30])
        raise UserError(f"Which of {listed} in {file.name} is the text? Give --column text=NAME.")
    # Only in JSON Lines is a line sure to be a whole row.
    in_lines = not (is_parquet(file) or is_document(file.head, file.name))
    if subreddits and in_lines and any(mapping.apply(row).get("subreddit") for row in objects):
        file.skim(subreddits)
    mapped = (
        Row(line, text, partial(_mapped, mapping, parse), own, place)
        for line, text, parse, own, place in rows
    )
    return found._replace(rows=mapped)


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

        return read_parquet(file.raw, file.name)
    if is_document(file.head, file.name):
        return read_document(file.pieces(), file.name)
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
        length += len(row.text or "")
        if len(sample) >= _OBJECTS_SAMPLED or length >= _CHARACTERS_SAMPLED:
            break
    return sample, objects


def _keys(objects: list[dict[str, Any]], name: str) -> list[str]:
    if objects and objects[0] and all(isinstance(value, dict) for value in objects[0].values()):
        raise UserError(f"Can't read {name}: {PANDAS_FIX}.")
    keys = list(dict.fromkeys(key for fields in objects for key in fields))
    texts = [[key for key in TEXT_FIELDS if fields.get(key) is not None] for fields in objects]
    if all(len(own) < 2 for own in texts) and any(texts):  # Rows differ, but none is in doubt.
        first = next(own[0] for own in texts if own)
        keys = [key for key in keys if key == first or key not in TEXT_FIELDS]
    return keys


def _mapped(mapping: ColumnMap, parse: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    return mapping.apply(parse())
