"""How long comments are kept. The database holds that, so every process goes by the same time."""

import logging
import time
from collections.abc import Callable, Mapping
from datetime import timedelta

from sqlalchemy import delete, func, select, update

from deadpan.features.users.documents import Kind
from deadpan.worker.config.settings import Settings
from deadpan.worker.config.values import write_duration
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Interval
from deadpan.worker.store.clock import SteadyClock
from deadpan.worker.store.database import Database
from deadpan.worker.store.erasure import SLICE, erase_rows
from deadpan.worker.store.lifetimes import delete_lapsed_rows, erase_rows_naming
from deadpan.worker.store.queries import unexpired
from deadpan.worker.store.tables import comments, installation, tombstones
from deadpan.worker.store.tombstones import Name, Tombstone, add_tombstones

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 5
_SECONDS_BETWEEN_SWEEPS = 600
_SECONDS_BETWEEN_LOG_LINES = 600
_SECONDS_A_SLICE = 0.2
_SMALLEST_SLICE = 250
_REST_FOR_EACH_SECOND = 4


def stored_retention(database: Database) -> timedelta | None:
    seconds = database.scalar(select(installation.c.retention))
    return None if seconds is None else timedelta(seconds=seconds)


def apply_retention_setting(database: Database, settings: Settings) -> None:
    """Change the database's retention if the settings give one, and say how much will go."""
    if "retention" not in settings.model_fields_set:
        return
    if (before := stored_retention(database)) == settings.retention:
        return
    seconds = settings.retention and int(settings.retention.total_seconds())
    database.write(update(installation).values(retention=seconds))
    due = database.scalar(select(func.count()).where(~unexpired()), timeout=False)
    log.warning(
        "The retention of %s was %s and is now %s. %s stored comments are past it, and will be "
        "erased.",
        database,
        write_duration(before),
        write_duration(settings.retention),
        f"{due:,}",
    )


class Expiry:
    """Erases comments as they expire, in slices that are short enough for live ones to wait."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        reach: Mapping[Kind, int],
        clock: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
        *,
        unattended: bool = True,
    ) -> None:
        """`reach` says how many of a document's newest comments its vector may have read.

        An `unattended` process may start under a wrong clock, so it checks the last one's time.
        """
        self._database, self._reach, self._unattended = database, reach, unattended
        self._clock = SteadyClock(clock, monotonic)
        self._remembered_for = int(settings.deduplication_period.total_seconds())
        self._look = Interval(_SECONDS_BETWEEN_LOOKS, monotonic)
        self._sweep = Interval(_SECONDS_BETWEEN_SWEEPS, monotonic)
        self._log_line = Interval(_SECONDS_BETWEEN_LOG_LINES, monotonic)
        self._behind, self._unlogged = False, 0
        self._size, self._resting_until = _SMALLEST_SLICE, 0.0
        self._flushed: int | None = None
        """The database's count of erasures when its log was last emptied."""

    def due(self, *, busy: bool = False) -> bool:
        """While comments are waiting, which is what `busy` says, it takes a fifth of the time."""
        if busy and time.monotonic() < self._resting_until:
            return False
        return self._behind or self._look.due()

    def erase_some(self) -> None:
        """It asks the database even with retention off, which keeps `/readyz` true to it."""
        began = time.monotonic()
        now = self._now()
        erased = self._erase_slice(now)
        if self._sweep.due():
            self._sweep_tables(now)
        seconds = time.monotonic() - began
        self._resting_until = time.monotonic() + _REST_FOR_EACH_SECOND * seconds
        self._behind = erased == self._size
        if self._behind:
            fitting = int(erased * _SECONDS_A_SLICE / seconds)
            self._size = max(_SMALLEST_SLICE, min(SLICE, fitting))
        else:
            self.flush()
        metrics.ERASED.labels("expired").inc(erased)
        self._unlogged += erased
        if self._unlogged and self._log_line.due():
            log.info("Erased %d comments that had expired.", self._unlogged)
            self._unlogged = 0

    def flush(self) -> None:
        """Clear from SQLite's files what any process has erased, unless a reader holds it."""
        count = self._database.scalar(select(installation.c.erasures))
        if count != self._flushed and self._database.flush_erasures():
            self._flushed = count

    def _now(self) -> int:
        if self._unattended:
            [last] = self._database.rows(select(*installation.c["clock_at", "leap_at"]))
            self._clock.resume(*last)
            self._unattended = False
        return self._clock.now()

    def _erase_slice(self, now: int) -> int:
        """Erase the oldest comments that are due, and as many tombstones past their time."""
        scored_at = comments.c.scored_at
        cutoff = select(now - installation.c.retention).scalar_subquery()
        due = select(comments.c.seq).where(scored_at < cutoff).order_by(scored_at).limit(self._size)
        oldest = select(func.min(scored_at)).scalar_subquery()
        lapsed = select(tombstones.c.digest).where(tombstones.c.expires_at < now).limit(SLICE)
        with self._database.reading() as connection:
            overdue = connection.scalar(select(cutoff - oldest)) or 0
            metrics.EXPIRY_LAG.set(max(0, overdue))
            if overdue <= 0 and not connection.scalar(select(lapsed.exists())):
                return 0
        with self._database.writing(exclusive=True) as connection:
            ids = erase_rows(connection, comments.c.seq.in_(due), self._reach)
            erase_rows_naming(connection, "comment_id", ids)
            expired = [Tombstone(Name("comment", name), now + self._remembered_for) for name in ids]
            add_tombstones(self._database, connection, expired, now)
            connection.execute(delete(tombstones).where(tombstones.c.digest.in_(lapsed)))
        return len(ids)

    def _sweep_tables(self, now: int) -> None:
        """Delete the rows of other tables whose time is up, and note the time that we went by."""
        times = {"clock_at": now, "leap_at": self._clock.leap_at}
        with self._database.writing() as connection:
            connection.execute(update(installation).values(times))
            if delete_lapsed_rows(connection, now):
                self._flushed = None
