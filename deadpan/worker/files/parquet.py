"""Parquet in and out, a few thousand rows at a time. Importing this needs the `parquet` extra."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from deadpan.errors import UserError
from deadpan.messages.columns import Columns
from deadpan.messages.fields import field_name
from deadpan.messages.json_objects import MAX_LINE
from deadpan.worker.batch import in_groups
from deadpan.worker.files.json_documents import is_nested, read_items
from deadpan.worker.files.rows import Row, Rows

try:
    import pyarrow.dataset
    import pyarrow.parquet
except ImportError as missing:
    raise UserError(
        "Parquet needs pyarrow: run pip install '.[parquet]' in deadpan's folder."
    ) from missing

_ROWS_A_BATCH = 2000
_ROWS_SAMPLED = 100
_ROWS_A_GROUP = 20_000
_BYTES_A_BATCH = 128_000_000
_MOST_TIMES_PACKED = 100
_TYPES = {str: "string", int: "int64", float: "float64", bool: "bool"}


def read_parquet(file: BinaryIO, name: str, columns: Columns) -> Rows:
    try:
        table = _open(file)
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(
            f"Can't read {name} as Parquet ({error}): give a whole file, not packed or piped."
        ) from error
    header, rows = table.schema_arrow.names, _rows(table, name)
    first = list(islice(rows, _ROWS_SAMPLED))
    rows = chain(first, rows)
    if any(is_nested(row.parse(), columns) for row in first):
        return read_items(((row.parse(), row.size) for row in rows), name, columns)
    paths = table.schema_arrow.empty_table().flatten().flatten().column_names
    return Rows(rows, header, "row", paths)


def join_parts(folder: Path, out: Path) -> None:
    """Write a partitioned table to one file. A folder such as `subreddit=kites` gives a column."""
    try:
        parts = pyarrow.dataset.dataset(folder, format="parquet", partitioning="hive")
        with pyarrow.parquet.ParquetWriter(out, parts.schema) as writer:
            for batch in parts.to_batches(batch_size=_ROWS_A_BATCH, use_threads=False):
                writer.write_batch(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"Can't read {folder} as one Parquet table ({error}).") from error


def write_parquet(
    file: BinaryIO, types: Mapping[str, type], records: Iterable[Mapping[str, Any]]
) -> None:
    schema = pyarrow.schema(_fields(types))
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for group in in_groups(records, _ROWS_A_GROUP, _text_length):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))


def copy_parquet(
    source: Path,
    file: BinaryIO,
    names: Sequence[str],
    added: Mapping[str, type],
    records: Iterable[Mapping[str, Any]],
) -> None:
    """Copy `source`'s columns under `names`, with their types, and append the `added` ones."""
    table, new = _open(source), pyarrow.schema(_fields(added))
    remaining = ({name: record.get(name) for name in added} for record in records)
    kept = [field.with_name(name) for field, name in zip(table.schema_arrow, names, strict=True)]
    schema = pyarrow.schema([*kept, *new], table.schema_arrow.metadata)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for group in in_groups(_batches(table, source), _ROWS_A_GROUP, lambda batch: batch.nbytes):
            theirs = pyarrow.Table.from_batches(group)
            ours = pyarrow.Table.from_pylist(list(islice(remaining, len(theirs))), new)
            writer.write_table(pyarrow.table([*theirs.columns, *ours.columns], schema=schema))
    if next(remaining, None) is not None:
        raise UserError(f"{source} changed while it was read: run the command again.")


def _text_length(record: Mapping[str, Any]) -> int:
    return sum(len(value) for value in record.values() if isinstance(value, str))


def _open(source: BinaryIO | Path) -> Any:
    return pyarrow.parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)


def _fields(types: Mapping[str, type]) -> list[tuple[str, str]]:
    return [(name, _TYPES[kind]) for name, kind in types.items()]


def _batches(table: Any, name: object) -> Iterator[Any]:
    """Yield batches of few bytes. Dictionary encoding can repeat a huge cell in every row."""
    for number in range(table.num_row_groups):
        group = table.metadata.row_group(number)
        columns = [group.column(n) for n in range(group.num_columns)]
        unpacked = max((column.total_uncompressed_size for column in columns), default=0)
        packed = sum(column.total_compressed_size for column in columns)
        if unpacked > _BYTES_A_BATCH and unpacked > _MOST_TIMES_PACKED * packed:
            raise UserError(
                f"{name} unpacks to over {_MOST_TIMES_PACKED} times its size: look for huge cells."
            )
        rows = max(1, min(_ROWS_A_BATCH, _BYTES_A_BATCH // max(1, min(unpacked, 2 * MAX_LINE))))
        rows = 1 if unpacked > _MOST_TIMES_PACKED * packed else rows
        for batch in table.iter_batches(rows, [number], use_threads=False):
            if batch.nbytes > MAX_LINE * len(batch):
                raise UserError(
                    f"{name} has rows past the limit of {MAX_LINE:,} bytes: drop or cut its "
                    "largest column."
                )
            yield batch


def _rows(table: Any, name: str) -> Iterator[Row]:
    fields, number = list(map(field_name, table.schema_arrow.names)), 0
    try:
        for batch in _batches(table, name):
            size = batch.nbytes // max(1, len(batch))
            for values in zip(*map(_as_python, batch.columns), strict=True):
                number += 1
                yield Row(
                    number, None, partial(_named, fields, values), partial(list, values), size=size
                )
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"Can't read {name} after row {number:,} ({error}).") from error


def _as_python(column: Any) -> list[Any]:
    try:
        return list(column.cast(_as_in_json(column.type)).to_pylist())
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError):  # Bytes that are no text, say.
        return list(column.to_pylist())


def _as_in_json(kind: Any) -> Any:
    """Times, decimals and bytes become text, at any depth."""
    types = pyarrow.types
    if types.is_struct(kind):
        return pyarrow.struct([field.with_type(_as_in_json(field.type)) for field in kind])
    if types.is_list(kind) or types.is_large_list(kind):
        return pyarrow.large_list(_as_in_json(kind.value_type))
    if types.is_dictionary(kind):
        return _as_in_json(kind.value_type)
    is_time = types.is_timestamp(kind) or types.is_date(kind)
    is_bytes = types.is_binary(kind) or types.is_large_binary(kind)
    return pyarrow.large_string() if is_time or is_bytes or types.is_decimal(kind) else kind


def _named(fields: Sequence[str], values: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(fields, values, strict=True))
