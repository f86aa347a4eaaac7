"""Parquet in and out, a few thousand rows at a time. Importing this needs the `parquet` extra."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from deadpan.errors import UserError
from deadpan.worker.files.lines import Row, Rows
from deadpan.worker.files.tables import field_name

try:
    import pyarrow
    import pyarrow.parquet
except ImportError as missing:
    raise UserError(
        "Parquet needs pyarrow: run pip install '.[parquet]' in deadpan's folder."
    ) from missing

_ROWS_A_BATCH = 2000
_ROWS_A_GROUP = 20_000
_TYPES = {str: "string", int: "int64", float: "float64", bool: "bool"}
Record = Mapping[str, Any]


def read_parquet(file: BinaryIO, name: str) -> Rows:
    try:
        table = _open(file)
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(
            f"Can't read {name} as Parquet ({error}): give a whole file, not packed or piped."
        ) from error
    return Rows(_rows(table, name), table.schema_arrow.names, unit="row")


def write_parquet(file: BinaryIO, types: Mapping[str, type], records: Iterable[Record]) -> None:
    schema, remaining = pyarrow.schema(_fields(types)), iter(records)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while group := list(islice(remaining, _ROWS_A_GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))


def copy_parquet(
    source: Path,
    file: BinaryIO,
    names: Sequence[str],
    added: Mapping[str, type],
    records: Iterable[Record],
) -> None:
    """`source`'s columns with their types, under `names`, and then `records`' `added` ones."""
    table, new, remaining = _open(source), pyarrow.schema(_fields(added)), iter(records)
    own = [field.with_name(name) for field, name in zip(table.schema_arrow, names, strict=True)]
    schema = pyarrow.schema([*own, *new], table.schema_arrow.metadata)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for batch in table.iter_batches(_ROWS_A_GROUP):
            ours = pyarrow.RecordBatch.from_pylist(list(islice(remaining, len(batch))), new)
            writer.write_batch(pyarrow.record_batch([*batch.columns, *ours.columns], schema=schema))
    if next(remaining, None) is not None:
        raise UserError(f"{source} changed while it was read: run the command again.")


def _open(source: BinaryIO | Path) -> Any:
    return pyarrow.parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)


def _fields(types: Mapping[str, type]) -> list[tuple[str, str]]:
    return [(name, _TYPES[kind]) for name, kind in types.items()]


def _rows(table: Any, name: str) -> Iterator[Row]:
    fields, number = list(map(field_name, table.schema_arrow.names)), 0
    try:
        for batch in table.iter_batches(_ROWS_A_BATCH):
            for values in zip(*map(_as_python, batch.columns), strict=True):
                number += 1
                yield Row(number, None, partial(_named, fields, values), partial(list, values))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"Can't read {name} after row {number:,} ({error}).") from error


def _as_python(column: Any) -> list[Any]:
    """Times become text, since Python's own can't hold nanoseconds."""
    if pyarrow.types.is_timestamp(column.type) or pyarrow.types.is_date(column.type):
        column = column.cast("string")
    return list(column.to_pylist())


def _named(fields: Sequence[str], values: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(fields, values, strict=True))
