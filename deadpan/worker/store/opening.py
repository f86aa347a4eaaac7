"""The database, ready for use by a command that doesn't wait out outages."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from deadpan.errors import UserError
from deadpan.worker.settings import Settings
from deadpan.worker.store.database import Database
from deadpan.worker.store.schema import ensure_schema, revision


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
