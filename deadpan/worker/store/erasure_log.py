"""The log of erasures. It outlasts a restore of the database, so that they can be repeated."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from deadpan.errors import UserError
from deadpan.worker.config.settings import Settings, data_folder, make_folder_for
from deadpan.worker.store.bulk import upsert
from deadpan.worker.store.changes import written_after
from deadpan.worker.store.database import Database
from deadpan.worker.store.erasure import drop_parent_texts, erase_for_good
from deadpan.worker.store.queries import pages
from deadpan.worker.store.tables import comments, tombstones
from deadpan.worker.store.tombstones import Name, find_erased, find_named, find_tombstones


class Erasure(NamedTuple):
    """One tombstone that `forget` made."""

    digest: str
    at: int


def missing_erasures(database: Database, erasures: Sequence[Erasure]) -> list[Erasure]:
    """Those that the database knows nothing of. Of two for one digest, the later is given."""
    latest = {erasure.digest: erasure for erasure in sorted(erasures)}
    with database.reading() as connection:
        found = find_tombstones(connection, latest)
    held = {
        digest: tombstone.buried_at
        for digest, tombstone in found.items()
        if not tombstone.expires_at
    }
    return [erasure for erasure in latest.values() if held.get(erasure.digest, -1) < erasure.at]


def erase_again(database: Database, erasures: Sequence[Erasure], now: int) -> int:
    """Put back missing tombstones, then erase all that any tombstone covers. Returns how many.

    Tombstones are hashes, so this has to read every stored comment.
    """
    rows = [
        {"digest": digest, "buried_at": at, "expires_at": None}
        for digest, at in missing_erasures(database, erasures)
    ]
    with database.writing(exclusive=True) as connection:
        upsert(connection, tombstones, rows)

    c = comments.c
    quoting = c.parent_text.is_not(None).label("quoting")
    wanted: list[Any] = [c.seq, c.id, c.author_key, c.created_utc, c.parent_id, quoting]
    erased = 0
    for page in pages(database, select(*wanted)):
        with database.reading() as connection:
            covered = _covered(database, connection, page, now)
            quoted = {row.parent_id for row in page if row.quoting and row.parent_id}
            parents = find_erased(database, connection, quoted)
        if covered or parents:
            with database.writing(exclusive=True) as connection:
                erased += erase_for_good(database, connection, covered, now)
                drop_parent_texts(connection, parents)
    database.flush_erasures()
    return erased


def _covered(
    database: Database, connection: Connection, page: Sequence[Row[Any]], now: int
) -> set[str]:
    authors = {Name("author", row.author_key) for row in page if row.author_key}
    forgotten = find_named(database, connection, authors)
    return find_erased(database, connection, [row.id for row in page]) | {
        row.id
        for row in page
        if (tombstone := forgotten.get(Name("author", row.author_key)))
        if not written_after(row.created_utc, tombstone.buried_at, now)
    }


def erasure_log_of(database: Database, settings: Settings) -> Path:
    """By default each database has its own, which a backup of it shares."""
    return settings.erasure_log or data_folder() / f"erasures-{database.identity}.log"


def append_erasures(path: Path, erasures: Iterable[Erasure]) -> None:
    make_folder_for(path)
    with path.open("a", encoding="ascii") as file:
        file.writelines(f"{erasure.at} {erasure.digest}\n" for erasure in erasures)
        file.flush()
        os.fsync(file.fileno())


def read_erasures(path: Path) -> list[Erasure]:
    """Empty if nothing has been written to it yet."""
    if not path.exists():
        return []
    try:
        lines = [line.split() for line in path.read_text("ascii").splitlines() if line.strip()]
        return [Erasure(digest, int(at)) for at, digest in lines]
    except ValueError as error:
        raise UserError(f"{path} is not a log of erasures: check DEADPAN_ERASURE_LOG.") from error
