"""Each table declares what erasure and expiry do to it. This module carries that out."""

from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, MetaData, Table, delete, update

from deadpan.worker.store.bulk import one_of

metadata = MetaData()
TABLE_MODULES = ("tables", "alert_tables", "deliveries")
"""The modules of this package that declare tables."""


class Lifetime(NamedTuple):
    note: str
    """How long a row lasts, in a sentence for the manual."""
    comment_id: str | None = None
    """The column of a comment's id. The row is deleted when that comment is erased or expires."""
    author_key: str | None = None
    """The column of an author's key. The row is deleted when that author is forgotten."""
    cleared: Mapping[str, object] | None = None
    """With these values, such a row is updated instead of deleted."""
    lapsed: Callable[[int], ColumnElement[bool]] | None = None
    """Given the time, the condition for rows that expiry deletes."""

    @property
    def info(self) -> dict[str, object]:
        """For `Table(..., info=...)`."""
        return {"lifetime": self}


def lifetimes() -> dict[Table, Lifetime]:
    """Raises `KeyError` for a table that has declared none."""
    for name in TABLE_MODULES:
        import_module(f"{__package__}.{name}")
    return {table: table.info["lifetime"] for table in metadata.tables.values()}


def erase_rows_of_comments(connection: Connection, ids: Collection[str]) -> None:
    for table, lifetime in lifetimes().items():
        if lifetime.comment_id:
            _erase(connection, table, one_of(connection, table.c[lifetime.comment_id], ids))


def erase_rows_of_author(connection: Connection, author_key: str) -> None:
    for table, lifetime in lifetimes().items():
        if lifetime.author_key:
            _erase(connection, table, table.c[lifetime.author_key] == author_key)


def delete_lapsed_rows(connection: Connection, now: int) -> int:
    """Returns how many there were."""
    return sum(
        connection.execute(delete(table).where(lifetime.lapsed(now))).rowcount
        for table, lifetime in lifetimes().items()
        if lifetime.lapsed
    )


def _erase(connection: Connection, table: Table, which: ColumnElement[bool]) -> None:
    cleared = table.info["lifetime"].cleared
    statement = update(table).values(cleared) if cleared else delete(table)
    connection.execute(statement.where(which))
