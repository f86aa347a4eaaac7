"""Looking into the database that the settings name."""

import os

from sqlalchemy import text

from deadpan.worker.store.database import Database
from deadpan.worker.store.lifetimes import lifetimes


def query(sql):
    with Database(os.environ["DEADPAN_DATABASE_URL"]) as database, database.reading() as connection:
        return [tuple(row) for row in connection.execute(text(sql))]


def change(sql):
    with Database(os.environ["DEADPAN_DATABASE_URL"]) as database, database.writing() as connection:
        connection.execute(text(sql))


def count_comments():
    return query("SELECT count(*) FROM comments")[0][0]


def document_counts():
    rows = query("SELECT kind, name, comments, judged, marked FROM documents")
    return {(kind, name): tuple(counts) for kind, name, *counts in rows}


def everything_stored():
    """Every value of every table, as one lower-cased text."""
    return repr([query(f"SELECT * FROM {table.name}") for table in lifetimes()]).lower()
