"""Statements about thousands of rows, each sent as one value.

With a parameter for each cell, building the statement takes several times as long as running it.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from operator import is_not, itemgetter
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Column, ColumnElement, Connection, Row, Table, Text, func

Rows = Sequence[dict[str, Any]]
"""All of the rows have the same keys, and at least two of their values are not null."""
_is_given = partial(is_not, None)
_AS_ARRAY = "ARRAY(SELECT json_array_elements_text(CAST(:values AS json))::{type})"
_NEWEST_OF_EACH = {
    "sqlite": """
        SELECT {key} AS listed, {columns} FROM (SELECT value FROM json_each(:values))
        CROSS JOIN {table} WHERE seq IN (
            SELECT seq FROM {table} WHERE {key} = value ORDER BY seq DESC LIMIT :count
        ) ORDER BY seq
    """,
    # The range and the hidden limit keep Postgres to the index. Given `=` it may walk the whole
    # table backwards, and given the limit it may sort all of a value's rows.
    "postgresql": """
        SELECT value AS listed, {columns} FROM unnest({array}) AS value, LATERAL (
            SELECT * FROM {table} WHERE {key} BETWEEN value AND value
            ORDER BY {key} DESC, seq DESC LIMIT (SELECT :count)
        ) AS newest ORDER BY seq
    """,
}


def one_of(
    connection: Connection, column: ColumnElement[Any], values: Collection[str] | Collection[int]
) -> ColumnElement[bool]:
    """The condition `column IN values`."""
    listed = sa.bindparam("values", _json(list(values)), Text, unique=True)
    if connection.dialect.name == "sqlite":
        return column.in_(sa.text("SELECT value FROM json_each(:values)").bindparams(listed))
    each = sa.text(f"ANY({_AS_ARRAY.format(type=column.type)})")
    return column.bool_op("=")(each.bindparams(listed))


def mapped(
    connection: Connection, column: ColumnElement[int], mapping: Mapping[int, int]
) -> ColumnElement[int]:
    """The expression `mapping[column]`."""
    pairs, key = sa.bindparam(None, _json(mapping), Text), column.cast(Text)
    if connection.dialect.name == "sqlite":
        return func.json_extract(pairs, "$." + key)
    return func.jsonb_extract_path_text(func.jsonb(pairs), key).cast(column.type)


def newest_of_each(
    connection: Connection, key: Column[Any], values: Collection[Any], count: int, *columns: str
) -> dict[Any, list[Row[Any]]]:
    """For each value, the last `count` rows that have it as their `key`, oldest first."""
    array = _AS_ARRAY.format(type=key.type)
    query = _NEWEST_OF_EACH[connection.dialect.name].format(
        table=key.table.name, key=key.name, array=array, columns=", ".join(columns)
    )
    found = defaultdict(list)
    for row in connection.execute(sa.text(query), {"values": _json([*values]), "count": count}):
        found[row[0]].append(row)
    return found


def upsert(
    connection: Connection,
    table: Table,
    rows: Rows,
    add: Collection[str] = (),
    *,
    only_if_higher: str | None = None,
) -> None:
    """Write rows in order. An existing row is replaced or, given `add`, gains in those columns.

    With `only_if_higher`, it is left alone unless the new row is higher in that column.
    """
    if not rows:
        return
    key = table.primary_key.columns.keys()
    changes = [f"{name} = {table.name}.{name} + excluded.{name}" for name in add] or [
        f"{name} = excluded.{name}" for name in rows[0] if name not in key
    ]
    action = f"({', '.join(key)}) DO UPDATE SET {', '.join(changes)}"
    if only_if_higher:
        action += f" WHERE excluded.{only_if_higher} > {table.name}.{only_if_higher}"
    _insert(connection, table, rows, list(rows[0]), action)


def insert_new(connection: Connection, table: Table, rows: Rows) -> int:
    """Insert, in order, the rows that aren't there yet. Returns how many those were."""
    if not rows:
        return 0
    # Python binds a null several times as slowly as a number, and many columns have nothing else.
    columns = [name for name in rows[0] if any(map(_is_given, map(itemgetter(name), rows)))]
    return _insert(connection, table, rows, columns, "DO NOTHING")


def _insert(
    connection: Connection, table: Table, rows: Rows, columns: Sequence[str], on_conflict: str
) -> int:
    names = ", ".join(columns)
    values: Any
    if connection.dialect.name == "sqlite":
        source = f"VALUES ({', '.join('?' * len(columns))})"
        values = list(map(itemgetter(*columns), rows))
    else:
        for name in [name for name, value in rows[0].items() if isinstance(value, bytes)]:
            rows = [row | {name: rf"\x{row[name].hex()}"} for row in rows]
        source = f"SELECT {names} FROM json_populate_recordset(NULL::{table.name}, %s::json)"
        values = (_json(rows),)
    statement = f"INSERT INTO {table.name} ({names}) {source} ON CONFLICT {on_conflict}"
    return connection.exec_driver_sql(statement, values).rowcount


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
