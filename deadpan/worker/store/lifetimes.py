"""Each table declares what erasure and expiry do to it. This module carries that out."""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import Connection, Table, delete, update

from deadpan.worker.store import alert_tables, deliveries, tables
from deadpan.worker.store.bulk import one_of

TABLE_MODULES = (tables, alert_tables, deliveries)
"""Importing these declares every table."""


def lifetimes() -> dict[Table, tables.Lifetime]:
    """Raises `KeyError` for a table that has declared none."""
    return {table: table.info["lifetime"] for table in tables.metadata.tables.values()}


def erase_rows_naming(
    connection: Connection, column: Literal["comment_id", "author_key"], values: Collection[str]
) -> None:
    """In each table that declares this column, delete or clear the rows with these values."""
    for table, lifetime in lifetimes().items():
        if getattr(lifetime, column):
            cleared = lifetime.cleared
            statement = update(table).values(cleared) if cleared else delete(table)
            connection.execute(statement.where(one_of(connection, table.c[column], values)))


def delete_lapsed_rows(connection: Connection, now: int) -> int:
    """Returns how many there were."""
    return sum(
        connection.execute(delete(table).where(lifetime.lapsed(now))).rowcount
        for table, lifetime in lifetimes().items()
        if lifetime.lapsed
    )
