"""Erasing comments as they expire, a little at a time between batches."""

from collections.abc import Callable

from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Every
from deadpan.worker.settings import Settings
from deadpan.worker.store.database import Database
from deadpan.worker.store.erasure import SLICE, expire

_SECONDS_BETWEEN_LOOKS = 5


class Retention:
    def __init__(self, database: Database, settings: Settings, clock: Callable[[], float]) -> None:
        self._database, self._settings, self._clock = database, settings, clock
        self._look = Every(_SECONDS_BETWEEN_LOOKS, clock)
        self._behind = False

    def due(self) -> bool:
        return self._behind or self._look.due()

    def erase_some(self) -> None:
        """It asks the database even with retention off, which keeps `/readyz` true to it."""
        now, kept = int(self._clock()), self._settings.retention
        erased = expire(
            self._database,
            stored_before=now - int(kept.total_seconds()) if kept else 0,
            now=now,
            remember_until=now + int(self._settings.deduplication_period.total_seconds()),
        )
        metrics.ERASED.labels("expired").inc(erased)
        self._behind = erased == SLICE
