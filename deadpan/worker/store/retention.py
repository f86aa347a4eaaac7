"""How long comments are kept. The database holds that, so every process goes by the same time."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    bindparam,
    delete,
    func,
    select,
    update,
)

from deadpan.worker.config.settings import Settings, write_duration
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Interval
from deadpan.worker.store.database import Database
from deadpan.worker.store.erasure import SLICE, erase_rows
from deadpan.worker.store.tables import comments, installation, tombstones
from deadpan.worker.store.tombstones import add_tombstones

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 5
_SECONDS_BETWEEN_LOG_LINES = 600


def unexpired(table: Any = comments) -> ColumnElement[bool]:
    """The condition that hides a comment whose time is up, until it is erased."""
    now = bindparam(None, type_=BigInteger, callable_=lambda: int(time.time()))
    cutoff = select(func.coalesce(now - installation.c.retention, 0)).scalar_subquery()
    condition: ColumnElement[bool] = table.c.scored_at >= cutoff
    return condition


def stored_retention(database: Database) -> timedelta | None:
    with database.reading() as connection:
        seconds = connection.scalar(select(installation.c.retention))
    return None if seconds is None else timedelta(seconds=seconds)


def apply_retention_setting(database: Database, settings: Settings) -> None:
    """Change the database's retention if the settings give one, and say how much will go."""
    if "retention" not in settings.model_fields_set:
        return
    seconds = settings.retention and int(settings.retention.total_seconds())
    before = stored_retention(database)
    with database.writing(patient=True) as connection:
        other = installation.c.retention.is_distinct_from(seconds)
        if connection.execute(update(installation).where(other).values(retention=seconds)).rowcount:
            log.warning(
                "The retention of %s was %s and is now %s. %s stored comments are past it, and "
                "will be erased.",
                database,
                write_duration(before),
                write_duration(settings.retention),
                f"{connection.scalar(select(func.count()).where(~unexpired())):,}",
            )


class Expiry:
    """Erases comments as they expire, a slice at a time."""

    def __init__(
        self, database: Database, settings: Settings, clock: Callable[[], float] = time.time
    ) -> None:
        self._database, self._clock = database, clock
        self._remembered_for = int(settings.deduplication_period.total_seconds())
        self._look = Interval(_SECONDS_BETWEEN_LOOKS, clock)
        self._log_line = Interval(_SECONDS_BETWEEN_LOG_LINES, clock)
        self._behind = False
        self._unlogged = 0

    def due(self) -> bool:
        return self._behind or self._look.due()

    def erase_some(self) -> None:
        """It asks the database even with retention off, which keeps `/readyz` true to it."""
        erased = self._erase_slice(int(self._clock()))
        metrics.ERASED.labels("expired").inc(erased)
        self._behind = erased == SLICE
        self._unlogged += erased
        if self._unlogged and self._log_line.due():
            log.info("Erased %d comments that had expired.", self._unlogged)
            self._unlogged = 0

    def _erase_slice(self, now: int) -> int:
        """Erase up to `SLICE` of the oldest comments, and as many tombstones past their time."""
        oldest = select(comments.c.seq, comments.c.scored_at).order_by(comments.c.seq).limit(SLICE)
        head = oldest.subquery()
        cutoff = select(now - installation.c.retention).scalar_subquery()
        due = select(head.c.seq).where(head.c.scored_at < cutoff)
        lapsed = select(tombstones.c.digest).where(tombstones.c.expires_at < now).limit(SLICE)
        with self._database.reading() as connection:
            if not connection.scalar(select(due.exists() | lapsed.exists())):
                return 0
        with self._database.writing(alone=True) as connection:
            ids = erase_rows(connection, comments.c.seq.in_(due))
            add_tombstones(
                self._database, connection, "comment", ids, now, now + self._remembered_for
            )
            connection.execute(delete(tombstones).where(tombstones.c.digest.in_(lapsed)))
        return len(ids)
