"""How much of a backfill goes into a batch, so that live comments don't wait long behind it."""

import math
import time
from collections.abc import Callable

MOST_SECONDS = 0.3
QUIET_AFTER_SECONDS = 30
_FEWEST_BYTES = 3000
BYTES_BESIDE_LIVE = 12_000  # About 25 comments, which add less than a small batch costs anyway.


class Pace:
    """It counts bytes and not comments, since a long comment takes longer."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._bytes_a_second = 100_000.0
        self._live_at = -math.inf
        self._batch: tuple[float, int, bool] | None = None

    @property
    def backfill_bytes(self) -> float:
        """What takes `MOST_SECONDS` or, while live comments come, a small slice of that."""
        fitting = self._bytes_a_second * MOST_SECONDS
        is_quiet = self._clock() - self._live_at > QUIET_AFTER_SECONDS
        return fitting if is_quiet else min(fitting, BYTES_BESIDE_LIVE)

    def begin(self, size: int, *, has_live: bool, was_cut: bool) -> None:
        """A batch of `size` bytes is handed over. It `was_cut` if more backfill was in hand."""
        if has_live:
            self._live_at = self._clock()
        self._batch = (self._clock(), size, was_cut) if size else None

    def end(self) -> None:
        """The batch that was handed over, if any, is done."""
        if not self._batch:
            return
        (began, size, was_cut), self._batch = self._batch, None
        seconds = max(self._clock() - began, 1e-3)
        if was_cut or seconds > MOST_SECONDS:
            # The floor keeps a slow server's fixed cost for each batch from stopping a backfill.
            self._bytes_a_second = max(size / seconds, _FEWEST_BYTES / MOST_SECONDS)
