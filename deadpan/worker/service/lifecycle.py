"""A long-running command's patience, readiness and way of stopping."""

import logging
import os
import random
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

from deadpan.errors import DeadpanError, Outage
from deadpan.worker.service import metrics

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_WAIT = 0.25
LONGEST_WAIT = 15.0
STALE_AFTER = 20.0
STUCK_AFTER = 600.0
DRAIN_SECONDS = 25.0


class Stopped(DeadpanError):
    """We were told to stop while waiting. Nothing is lost: the position hasn't moved."""


class Lifecycle:
    """Ready means that work with each of `servers` went well lately, and that nothing holds us."""

    def __init__(
        self, servers: Iterable[str] = (), clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.clock = clock
        self.stopping = threading.Event()
        self._answered: dict[str, float | None] = dict.fromkeys(servers)
        self._held_by: str | None = None
        self._moved_at = clock()
        self._busy_with: str | None = None
        self.loss: Callable[[], str | None] = lambda: None
        """Says what would be lost if we stopped now, and None if it would all be read again."""

    def depend_on(self, server: str) -> None:
        """From now on, be ready only while work with this one goes well too."""
        self._answered = {server: None} | self._answered

    def answered(self, server: str) -> None:
        """Call it on evidence of progress: work that was done, or proof that none is waiting."""
        self.moved()
        if server in self._answered:
            self._answered[server] = self.clock()

    def moved(self) -> None:
        """Only the main loop's progress counts: a feed's thread goes on while that loop hangs."""
        if threading.current_thread() is threading.main_thread():
            self._moved_at = self.clock()

    def problem(self) -> str | None:
        """Why we aren't ready, if we aren't."""
        if self.stopping.is_set():
            return "stopping"
        now = self.clock()
        silent = [s for s, at in self._answered.items() if at is None or now - at > STALE_AFTER]
        blocking = self._busy_with
        if silent and blocking and (blocking in silent or blocking not in self._answered):
            silent = [blocking]  # The others are silent only because we aren't asking them.
        return self._held_by or (f"waiting for {' and '.join(silent)}" if silent else None)

    def stuck(self) -> bool:
        """Waiting out an outage isn't being stuck; one call that never returns is."""
        return self.clock() - self._moved_at > STUCK_AFTER

    def wait(self, seconds: float, held_by: str | None = None) -> None:
        """Sleep, unready if `held_by` gives a reason. Raises `Stopped` if told to stop."""
        self.moved()
        self._held_by = held_by
        stopped = self.stopping.wait(seconds)
        self._held_by = None
        if stopped:
            raise Stopped

    def retry(self, server: str, work: Callable[[], T]) -> T:
        """Do `work`, trying again with back-off for as long as it raises `Outage`."""
        if threading.current_thread() is not threading.main_thread():
            return self._keep_trying(server, work)  # It keeps us from asking no other server.
        outer, self._busy_with = self._busy_with, server
        try:
            return self._keep_trying(server, work)
        finally:
            self._busy_with = outer

    def _keep_trying(self, server: str, work: Callable[[], T]) -> T:
        """We don't use tenacity, since its back-off never resets and `work` may last days."""
        pause = FIRST_WAIT
        while True:
            began = self.clock()
            try:
                result = work()
            except Outage as outage:
                if self.clock() - began > 4 * LONGEST_WAIT:
                    pause = FIRST_WAIT  # It had been working: this is a new outage.
                metrics.OUTAGES.labels(server).inc()
                if server in self._answered:
                    self._answered[server] = None
                seconds = max(pause * random.uniform(0.75, 1), outage.retry_after)
                log.warning("%s Trying again in %.3g s.", outage, seconds)
            else:
                self.answered(server)
                return result
            self.wait(seconds)
            pause = min(2 * pause, LONGEST_WAIT)

    @contextmanager
    def beside(self, parts: Sequence[Callable[[], None]], ended: threading.Event) -> Iterator[None]:
        """Run each part in a thread while the block runs. Then set `ended`, and wait for them.

        An error in a part, or in the block, stops the whole process, and is raised here.
        """

        def run(part: Callable[[], None]) -> None:
            with self._stopping_on_error(), suppress(Stopped):
                part()

        with ThreadPoolExecutor(len(parts)) as threads:
            running = [threads.submit(run, part) for part in parts]
            try:
                with self._stopping_on_error():
                    yield
            finally:
                ended.set()
                for future in running:
                    future.result()

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.stopping.set()
            raise

    def stop_on_signals(self) -> None:
        """The first SIGINT or SIGTERM finishes the batch in hand; a second stops at once."""

        def give_up() -> None:
            waiting = f", as we wait for {self._busy_with}" if self._busy_with else ""
            log.error("Stopping in mid-batch%s. %s", waiting, self.loss() or "Nothing is lost.")
            os._exit(1)

        def stop(number: int, frame: object) -> None:
            for name in (signal.SIGINT, signal.SIGTERM):
                signal.signal(name, signal.SIG_DFL)
            # From another thread: this one may have been interrupted inside the event's lock.
            threading.Thread(target=self.stopping.set).start()
            deadline = threading.Timer(DRAIN_SECONDS, give_up)
            deadline.daemon = True
            deadline.start()

        for name in (signal.SIGINT, signal.SIGTERM):
            signal.signal(name, stop)


class Interval:
    """True at once, and then at most once in each period."""

    def __init__(self, seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._seconds, self._clock = seconds, clock
        self._next = -float("inf")

    def due(self) -> bool:
        if self._clock() < self._next:
            return False
        self._next = self._clock() + self._seconds
        return True
