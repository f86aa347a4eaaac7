"""Records as a file of CSV, JSON Lines or Parquet, which appears whole or not at all."""

import csv
import io
import json
import logging
import re
import tempfile
import uuid
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from deadpan.errors import UserError

log = logging.getLogger(__name__)
Record = Mapping[str, Any]
SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
PAGE_SUFFIXES = (".html", ".htm")
_FIRST_BYTES = {".html": b"<", ".htm": b"<", ".jsonl": b"{", ".ndjson": b"{", ".parquet": b"PAR1"}
FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")
_INTEGERS_THAT_FIT = range(-(2**63), 2**63)


@dataclass(frozen=True)
class Layout:
    types: Mapping[str, type]
    """The columns in order, each holding `str`, `int`, `float` or `bool`, or else None."""
    titles: Mapping[str, str] = field(default_factory=dict)
    """What a CSV's header shows for a column, if that is not its name."""
    open_ended: bool = False
    """Whether records may bring other columns, which then go before these."""
    byte_order_mark: bool = False


def check_output(
    path: Path | None, inputs: Iterable[Path | None] = (), suffixes: Sequence[str] = SUFFIXES
) -> None:
    """Refuse, before any work is done, a file that we couldn't or mustn't write."""
    if not path:
        return
    sources = [Path("/dev/stdin") if str(source) == "-" else source for source in inputs if source]
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        raise UserError(f"{path} is an input, and we never overwrite one: give another name.")
    if path.suffix.lower() not in suffixes:
        raise UserError(f"Can't tell the format of {path}: end its name in {', '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise UserError(f"There is no folder {path.parent} for {path.name}: create it.")
    if path.suffix.lower() == ".parquet":
        import_module("deadpan.worker.files.parquet")
    if path.exists() and not _is_what_its_name_says(path):
        raise UserError(
            f"{path} exists, and is another kind of file: remove it, or give another name."
        )


def _is_what_its_name_says(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1024)
    suffix = path.suffix.lower()
    if suffix in _FIRST_BYTES:
        return not start or start.removeprefix(BOM_UTF8).lstrip().startswith(_FIRST_BYTES[suffix])
    return suffix not in SUFFIXES or b"\0" not in start


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the name `path` only if the block ends without an error."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("xb") as file:
            yield file
        partial.replace(path)
        log.info("Wrote %s.", path)
    finally:
        partial.unlink(missing_ok=True)


def write_page(path: Path, html: str) -> None:
    with replacing(path) as file:
        file.write(html.encode())


def write_records(path: Path, layout: Layout, records: Iterable[Record]) -> None:
    """The name's ending chooses the format."""
    suffix = path.suffix.lower()
    with replacing(path) as file:
        if suffix in (".jsonl", ".ndjson"):
            file.writelines(map(_json_line, records))
            return
        with _all_columns(layout, records) as (whole, remaining):
            if suffix == ".parquet":
                from deadpan.worker.files.parquet import write_parquet

                types = {_as_text(name): kind for name, kind in whole.types.items()}
                write_parquet(file, types, (_typed(record, whole) for record in remaining))
            else:
                _write_csv(file, whole, remaining, "\t" if suffix == ".tsv" else ",")


def _write_csv(file: BinaryIO, layout: Layout, records: Iterable[Record], separator: str) -> None:
    encoding = "utf-8-sig" if layout.byte_order_mark else "utf-8"
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        writer = csv.writer(text, delimiter=separator)
        writer.writerow(csv_cell(layout.titles.get(name, name)) for name in layout.types)
        writer.writerows(
            [csv_cell(record.get(name)) for name in layout.types] for record in records
        )
    finally:
        text.detach()


def csv_cell(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    text = _as_text(value)
    return f"'{text}" if FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = str(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _json_line(record: Record) -> bytes:
    line = json.dumps(record, ensure_ascii=False, default=str)
    return f"{line}\n".encode(errors="backslashreplace")


def _typed(record: Record, layout: Layout) -> Record:
    return {
        _as_text(name): _as_text(value) if kind is str else kind(value)
        for name, kind in layout.types.items()
        if (value := record.get(name)) is not None
    }


@contextmanager
def _all_columns(
    layout: Layout, records: Iterable[Record]
) -> Iterator[tuple[Layout, Iterable[Record]]]:
    """A table's header comes first, so open-ended records wait on disk until all are seen."""
    if not layout.open_ended:
        yield layout, records
        return
    kinds: dict[str, set[type]] = defaultdict(set)
    with tempfile.TemporaryFile() as waiting:
        for record in records:
            for name, value in record.items():
                too_large = type(value) is int and value not in _INTEGERS_THAT_FIT
                kinds[name].add(str if too_large else type(value))
            waiting.write(_json_line(record))
        waiting.seek(0)
        found = {name: _one_type(kinds[name]) for name in kinds if name not in layout.types}
        yield replace(layout, types={**found, **layout.types}), map(json.loads, waiting)


def _one_type(kinds: set[type]) -> type:
    kinds = kinds - {type(None)}
    if kinds == {int, float}:
        return float
    return kinds.pop() if kinds in ({int}, {float}, {bool}) else str
