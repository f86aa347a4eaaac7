"""How long comments are kept. The database holds that, so every process goes by the same time."""

import logging
import time
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    bindparam,
    delete,
    func,
    literal_column,
    select,
    update,
)

from deadpan.features.users.documents import Kind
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
_SECONDS_A_SLICE = 0.2
_SMALLEST_SLICE = 250
_REST_FOR_EACH_SECOND = 4
# Added to a column, it keeps the database from walking that column's index.
_ZERO = literal_column("0", BigInteger)


def unexpired(table: Any = comments) -> ColumnElement[bool]:
    """The condition that hides a comment whose time is up, until it is erased."""
    now = bindparam(None, type_=BigInteger, callable_=lambda: int(time.time()))
    cutoff = select(func.coalesce(now - installation.c.retention, 0)).scalar_subquery()
    condition: ColumnElement[bool] = table.c.scored_at + _ZERO >= cutoff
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
    """Erases comments as they expire, in slices that are short enough for live ones to wait."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        reach: Mapping[Kind, int],
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`reach` says how many of a document's newest comments its vector may have read."""
        self._database, self._reach, self._clock = database, reach, clock
        self._remembered_for = int(settings.deduplication_period.total_seconds())
        self._look = Interval(_SECONDS_BETWEEN_LOOKS, clock)
        self._log_line = Interval(_SECONDS_BETWEEN_LOG_LINES, clock)
        self._behind, self._unlogged = False, 0
        self._size, self._resting_until = _SMALLEST_SLICE, 0.0

    def due(self, *, busy: bool = False) -> bool:
        """While comments are waiting, which is what `busy` says, it takes a fifth of the time."""
        if busy and time.monotonic() < self._resting_until:
            return False
        return self._behind or self._look.due()

    def erase_some(self) -> None:
        """It asks the database even with retention off, which keeps `/readyz` true to it."""
        began = time.monotonic()
        erased = self._erase_slice(int(self._clock()))
        seconds = time.monotonic() - began
        self._resting_until = time.monotonic() + _REST_FOR_EACH_SECOND * seconds
        self._behind = erased == self._size
        if self._behind:
            fitting = int(erased * _SECONDS_A_SLICE / seconds)
            self._size = max(_SMALLEST_SLICE, min(SLICE, fitting))
        metrics.ERASED.labels("expired").inc(erased)
        self._unlogged += erased
        if self._unlogged and self._log_line.due():
            log.info("Erased %d comments that had expired.", self._unlogged)
            self._unlogged = 0

    def _erase_slice(self, now: int) -> int:
        """Erase the oldest comments that are due, and as many tombstones past their time."""
        oldest = select(comments.c.seq, comments.c.scored_at).order_by(comments.c.seq)
        head = oldest.limit(self._size).subquery()
        cutoff = select(now - installation.c.retention).scalar_subquery()
        due = select(head.c.seq).where(head.c.scored_at < cutoff)
        lapsed = select(tombstones.c.digest).where(tombstones.c.expires_at < now).limit(SLICE)
        with self._database.reading() as connection:
            overdue = connection.scalar(select(cutoff - func.min(head.c.scored_at))) or 0
            metrics.EXPIRY_LAG.set(max(0, overdue))
            if overdue <= 0 and not connection.scalar(select(lapsed.exists())):
                return 0
        with self._database.writing(alone=True) as connection:
            ids = erase_rows(connection, comments.c.seq.in_(due), self._reach)
            add_tombstones(
                self._database, connection, "comment", ids, now, now + self._remembered_for
            )
            connection.execute(delete(tombstones).where(tombstones.c.digest.in_(lapsed)))
        return len(ids)
