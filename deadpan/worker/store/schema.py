"""Opening the store: creating, checking and upgrading its schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import iter_modules
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, inspect, text

from deadpan.errors import UserError
from deadpan.migrations import versions
from deadpan.worker.config.settings import Settings
from deadpan.worker.store.database import Database

VERSION_TABLE = "deadpan_version"
REVISION = max(module.name[1:5] for module in iter_modules(versions.__path__))
"""The newest revision. Their files have names such as `r0007_probability`."""


def revision(database: Database) -> str | None:
    """The schema's revision, or None if we haven't set it up yet. This creates nothing."""
    if database.is_absent:
        return None
    with database.reading() as connection:
        return _revision(connection)


def ensure_schema(database: Database) -> None:
    """Set up an empty database. One with data is upgraded only when its operator says so."""
    found = revision(database)
    if found is None:
        migrate(database)
    elif found != REVISION:
        _refuse_newer(found, database)
        raise UserError(f"The database {database} has an older schema: run deadpan migrate.")


def migrate(database: Database) -> bool:
    """Upgrade in one transaction, one process at a time. Returns whether it was needed."""
    from alembic import command
    from alembic.config import Config

    with database.writing(exclusive=True, timeout=False) as connection:
        found = _revision(connection)
        _refuse_newer(found, database)
        config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", "deadpan:migrations")
        command.upgrade(config, "head")
    return found != REVISION


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.execute(text(f"SELECT version_num FROM {VERSION_TABLE}")).scalar()


def _refuse_newer(found: str | None, database: Database) -> None:
    if found and found > REVISION:
        raise UserError(f"The database {database} was made by a newer deadpan: upgrade this one.")


@contextmanager
def open_store(settings: Settings, *, create: bool = True) -> Iterator[Database]:
    with Database.from_settings(settings) as database:
        if not create and revision(database) is None:
            raise UserError(f"There is no store at {database}: check DEADPAN_DATABASE_URL.")
        ensure_schema(database)
        yield database


@contextmanager
def throwaway_store() -> Iterator[Database]:
    with (
        TemporaryDirectory(prefix="deadpan-") as folder,
        Database(f"sqlite:///{folder}/throwaway.db") as database,
    ):
        ensure_schema(database)
        yield database
