"""The time by which comments expire. A clock that leaps ahead must not erase a store."""

import logging
import time
from collections.abc import Callable

from deadpan.messages.times import SECONDS_A_DAY, iso_time
from deadpan.worker.batch import CLOCK_SKEW_SECONDS

log = logging.getLogger(__name__)
SECONDS_TO_BELIEVE = 3600


class SteadyClock:
    """Follows the wall clock, but believes a leap ahead only once that has lasted for an hour."""

    def __init__(
        self, wall: Callable[[], float], monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self._wall, self._monotonic = wall, monotonic
        self._offset = wall() - monotonic()
        self.leap_at: int | None = None
        """What the wall clock said when we first saw the leap that is in doubt."""

    def resume(self, believed: int | None, leap_at: int | None) -> None:
        """Go on from an earlier process's time. A pause of over a day looks like a leap."""
        if believed is not None and self._wall() > believed + SECONDS_A_DAY:
            self._offset, self.leap_at = believed - self._monotonic(), leap_at

    def now(self) -> int:
        wall, ticks = self._wall(), self._monotonic()
        if self.leap_at is not None and wall >= self.leap_at + SECONDS_TO_BELIEVE:
            self._offset = self.leap_at + SECONDS_TO_BELIEVE - ticks
            self.leap_at = None
        steady = ticks + self._offset
        if wall <= steady + CLOCK_SKEW_SECONDS:
            self._offset, self.leap_at = max(self._offset, wall - ticks), None
            return int(wall)
        if self.leap_at is None or wall < self.leap_at:
            self.leap_at = int(wall)
            log.warning(
                "The clock says %s UTC, and last said %s. In case it is wrong, what expired in "
                "between stays hidden for an hour before it is erased.",
                iso_time(int(wall)),
                iso_time(int(steady)),
            )
        return int(steady)
