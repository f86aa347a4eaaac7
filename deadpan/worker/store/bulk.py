"""Statements about thousands of rows, each sent as one value.

With a parameter for each cell, building the statement takes several times as long as running it.
"""

from collections.abc import Collection, Sequence
from functools import partial
from operator import is_not, itemgetter
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Table, Text, any_, bindparam, func, select, text
from sqlalchemy import column as named_column

Rows = Sequence[dict[str, Any]]
"""All with the same keys, of which there are at least two."""
_is_given = partial(is_not, None)


def one_of(
    connection: Connection, column: ColumnElement[Any], values: Collection[str] | Collection[int]
) -> ColumnElement[bool]:
    """`column IN values`."""
    return _in_list(connection.dialect.name, column, bindparam(None, as_list(values), Text))


def one_of_parameter(dialect: str, column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """`one_of`, for a statement that is built once. `as_list` makes the parameter's value."""
    return _in_list(dialect, column, bindparam(name, type_=Text))


def as_list(values: Collection[str] | Collection[int]) -> str:
    return _json(list(values))


def upsert(
    connection: Connection,
    table: Table,
    rows: Rows,
    add: Collection[str] = (),
    *,
    only_if_higher: str | None = None,
) -> None:
    """In order. A row that is there already is replaced or, given `add`, gains in those columns.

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
    _insert(connection, table, rows, action)


def insert_new(connection: Connection, table: Table, rows: Rows) -> set[str]:
    """In order, into a table with a `seq` and a unique `id`. Returns the ids that were new."""
    if not rows:
        return set()
    if connection.dialect.name != "sqlite":
        return set(_insert(connection, table, rows, "(id) DO NOTHING RETURNING id").scalars())
    # Python binds a null several times as slowly as a number, and many columns have nothing else.
    names = [name for name in rows[0] if any(map(_is_given, map(itemgetter(name), rows)))]
    last = connection.scalar(select(func.max(table.c.seq))) or 0  # We are SQLite's one writer.
    if (erased := connection.scalar(text("SELECT erased_seq FROM installation")) or 0) > last:
        rows = [row | {"seq": seq} for seq, row in enumerate(rows, erased + 1)]
        names.append("seq")
    _insert(connection, table, rows, "(id) DO NOTHING", names)
    return set(connection.scalars(select(table.c.id).where(table.c.seq > last)).all())


def insert_if_absent(connection: Connection, table: Table, row: dict[str, Any]) -> bool:
    """Returns whether the row was inserted."""
    return bool(_insert(connection, table, [row], "DO NOTHING").rowcount)


def _in_list(
    dialect: str, column: ColumnElement[Any], listed: ColumnElement[str]
) -> ColumnElement[bool]:
    if dialect == "sqlite":
        return column.in_(select(named_column("value")).select_from(func.json_each(listed)))
    each = select(func.json_array_elements_text(func.json(listed)).cast(column.type))
    return column == any_(func.array(each.scalar_subquery()))


def _insert(
    connection: Connection, table: Table, rows: Rows, on_conflict: str, columns: Sequence[str] = ()
) -> Any:
    columns = columns or list(rows[0])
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
    return connection.exec_driver_sql(statement, values)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
