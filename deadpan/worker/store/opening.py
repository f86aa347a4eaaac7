"""The database, ready for use by a command that doesn't wait out outages."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from deadpan.worker.settings import Settings
from deadpan.worker.store.database import Database
from deadpan.worker.store.schema import ensure_schema


@contextmanager
def open_store(settings: Settings) -> Iterator[Database]:
    with Database.from_settings(settings) as database:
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
