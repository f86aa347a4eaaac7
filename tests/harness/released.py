"""The databases that releases filled. `tests/released` says how they were made."""

import sqlite3
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, text

from deadpan.worker.store.database import Database
from deadpan.worker.store.schema import VERSION_TABLE

FOLDER = Path(__file__).parents[1] / "released"


def old_rows(folder=FOLDER):
    """Each table's rows, as dictionaries."""
    with closing(sqlite3.connect(":memory:")) as old:
        old.executescript((folder / "store.sql").read_text())
        names = [
            name for (name,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        old.row_factory = sqlite3.Row
        return {
            name: list(map(dict, old.execute(f"SELECT * FROM {name}")))
            for name in names
            if name != VERSION_TABLE
        }


def restore(url, folder=FOLDER, revision="0001"):
    """Fill an empty database. Postgres gets the same rows, under the same revision."""
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as file:
            file.executescript((folder / "store.sql").read_text())
        return
    with Database(url) as database, database.engine.begin() as connection:
        config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", "deadpan:migrations")
        command.upgrade(config, revision)
        schema = MetaData()
        schema.reflect(connection)
        connection.execute(schema.tables["installation"].delete())
        for name, rows in old_rows(folder).items():
            if rows:
                connection.execute(schema.tables[name].insert(), rows)
        connection.execute(text("SELECT setval('comments_seq_seq', max(seq)) FROM comments"))
