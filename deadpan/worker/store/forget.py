"""`forget`, and its log of erasures. The log outlasts a restore, so that they can be repeated."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, or_, select

from deadpan.errors import UserError
from deadpan.messages.comment import comment_ids, typed_author_keys
from deadpan.worker.config.settings import Settings, data_folder, make_folder_for
from deadpan.worker.store.bulk import upsert
from deadpan.worker.store.changes import written_after
from deadpan.worker.store.database import Database
from deadpan.worker.store.erasure import drop_parent_texts, forget_author, forget_comments
from deadpan.worker.store.ledger import carry_over_ledger
from deadpan.worker.store.positions import set_rewound_at
from deadpan.worker.store.queries import pages
from deadpan.worker.store.tables import comments, documents, tombstones
from deadpan.worker.store.tombstones import Name, digest_of, find_digests, find_erased, find_named

_SECONDS_FOR_READERS = 10


def forget(
    database: Database, log: Path, author: str | None, comment: str | None
) -> tuple[int, list[str]]:
    """Erase an author or a comment, as a person names it, and note that in the log.

    Returns how many comments were erased, and the keys of other authors who have the same name.
    """
    carry_over_ledger(database)
    now = int(time.time())
    keys = sorted(typed_author_keys(author)) if author else []
    ids = sorted(comment_ids(_id_behind(database, comment.strip()))) if comment else []
    digests = [digest_of(database, "author", key) for key in keys]
    digests += [digest_of(database, "comment", name) for name in ids[:1]]
    make_folder_for(log)
    with log.open("a", encoding="ascii") as file:
        file.writelines(f"{now} {digest}\n" for digest in digests)
        file.flush()
        os.fsync(file.fileno())
    erased = sum(forget_author(database, key, now) for key in keys)
    erased += forget_comments(database, ids, now) if ids else 0
    _wait_for_flush(database)
    return erased, _namesakes(database, keys[0]) if keys else []


def forget_again(database: Database, log: Path) -> int:
    """Put back missing tombstones, then erase all that any tombstone covers. Returns how many.

    Tombstones are hashes, so this has to read every stored comment.
    """
    missing = missing_erasures(database, log).items()
    rows = [{"digest": digest, "buried_at": at, "expires_at": None} for digest, at in missing]
    with database.writing(exclusive=True) as connection:
        upsert(connection, tombstones, rows)

    quoting = comments.c.parent_text.is_not(None).label("quoting")
    query = select(*comments.c["seq", "id", "author_key", "created_utc", "parent_id"], quoting)
    erased, now = 0, int(time.time())
    for page in pages(database, query):
        with database.reading() as connection:
            covered = _covered(database, connection, page, now)
            quoted = {row.parent_id for row in page if row.quoting and row.parent_id}
            parents = find_erased(database, connection, quoted)
        erased += forget_comments(database, covered, now) if covered else 0
        if parents:
            with database.writing(exclusive=True) as connection:
                drop_parent_texts(connection, parents)
    set_rewound_at(database, None)
    _wait_for_flush(database)
    return erased


def erasure_log_of(database: Database, settings: Settings) -> Path:
    """The log's path. By default each database has its own, which a backup of it shares."""
    return settings.erasure_log or data_folder() / f"erasures-{database.identity}.log"


def missing_erasures(database: Database, log: Path) -> dict[str, int]:
    """The log's tombstones that the database lacks: for each digest, when it was last made."""
    try:
        lines = log.read_text("ascii").splitlines() if log.exists() else []
        logged = sorted((int(at), digest) for at, digest in filter(None, map(str.split, lines)))
    except ValueError as error:
        raise UserError(f"{log} is not a log of erasures: check DEADPAN_ERASURE_LOG.") from error
    latest = {digest: at for at, digest in logged}
    with database.reading() as connection:
        found = find_digests(connection, latest)
    kept = {row.digest: row.buried_at for row in found if not row.expires_at}
    return {digest: at for digest, at in latest.items() if kept.get(digest, -1) < at}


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


def _id_behind(database: Database, written: str) -> str:
    """The id of the stored comment whose permalink this is, or else what was written."""
    if not written.startswith(("https://", "http://")) or written not in comment_ids(written):
        return written
    query = select(comments.c.id).filter_by(permalink=written).limit(1)
    return database.scalar(query, timeout=False) or written


def _namesakes(database: Database, author_key: str) -> list[str]:
    """The keys of a few stored authors who have this name, on any platform or instance."""
    name, stored = author_key.rpartition(":")[2].partition("@")[0], documents.c.name
    alike = or_(
        stored == name,
        stored.endswith(f":{name}", autoescape=True),
        stored.contains(f":{name}@", autoescape=True),
    )
    query = select(stored).where(documents.c.kind == "user", alike).order_by(stored).limit(5)
    return [row.name for row in database.rows(query, timeout=False)]


def _wait_for_flush(database: Database) -> None:
    deadline = time.monotonic() + _SECONDS_FOR_READERS
    while not database.flush_erasures():
        if time.monotonic() > deadline:
            raise UserError(
                f"The rows are deleted, but their text is still in the files of {database}, since "
                "another program is reading it, such as a backup. Run this command again when "
                "that has ended."
            )
        time.sleep(0.1)
