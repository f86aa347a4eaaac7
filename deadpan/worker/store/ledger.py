"""The SQLite file in which earlier releases noted their reports. Deliveries take its place."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from deadpan.errors import UserError
from deadpan.worker.config.settings import data_folder
from deadpan.worker.store.database import Database
from deadpan.worker.store.deliveries import add_reported


def carry_over_ledger(database: Database, path: Path | None = None) -> None:
    """Move its ids into the database, as keyed hashes, and wipe them from the file."""
    path = path or data_folder() / "reported.db"
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as ledger:
            ids = [name for [name] in ledger.execute("SELECT id FROM reported")]
            if ids:
                add_reported(database, ids, time.time())
                ledger.executemany("DELETE FROM reported WHERE id = ?", ([name] for name in ids))
            ledger.execute("VACUUM")
    except sqlite3.Error as error:
        raise UserError(f"Can't read the old ledger {path} ({error}): check --ledger.") from error
