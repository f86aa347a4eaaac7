"""The one read loop: any number of feeds as one source, for `watch` and `ingest` alike."""

import logging
import queue
import threading
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

from deadpan.errors import Outage, UserError
from deadpan.messages.dead_letter import Rejection
from deadpan.worker.batch import MOST_CHARACTERS, Arrival, Batch
from deadpan.worker.platforms.platform import Feed, Update
from deadpan.worker.service.lifecycle import Interval, Lifecycle, Stopped
from deadpan.worker.store.database import Database
from deadpan.worker.store.positions import Checkpoint

log = logging.getLogger(__name__)
T = TypeVar("T")
_IDLE_SECONDS = 0.2
_UPDATES_READ_AHEAD = 500
_SECONDS_BETWEEN_IDLE_SAVES = 60


@dataclass
class _FeedState:
    feed: Feed
    checkpoint: Checkpoint | None
    idle_save: Interval
    polls: int = 0
    """How many of its updates are done with."""


class LiveSource:
    """Each feed is polled in its own thread, so one platform's outage holds up no other.

    An update's origin is its number. One that a crash cut short has the same number next time, so
    its flags go out again. After a clean stop the number is new, and a repeat is a duplicate.
    """

    def __init__(
        self,
        feeds: Sequence[Feed],
        database: Database | None,
        lifecycle: Lifecycle,
        *,
        needs_database: bool = True,
    ) -> None:
        """Without a database, no cursor is kept. Unless it is needed, we go on while it is away."""
        self._lifecycle, self._needs_database = lifecycle, needs_database
        self._updates: queue.Queue[tuple[_FeedState, Update | Exception | None]]
        self._updates = queue.Queue(_UPDATES_READ_AHEAD)
        self._running = len(feeds)
        self._database_away_until = 0.0
        self._waiting: deque[Arrival | Rejection] = deque()
        self._unsaved: tuple[_FeedState, str] | None = None
        """The cursor to save once all that is waiting has been handled."""
        self._once = (f"once:{uuid.uuid4().hex[:12]}:{number}" for number in count())
        for feed in feeds:
            checkpoint = Checkpoint(database, feed.name) if database and feed.server else None
            followed = _FeedState(feed, checkpoint, Interval(_SECONDS_BETWEEN_IDLE_SAVES))
            if checkpoint:
                followed.polls, _ = self._with_database(checkpoint.read) or (0, False)
                if cursor := self._with_database(checkpoint.read_cursor):
                    feed.resume(cursor)
            threading.Thread(target=self._follow, args=[followed], daemon=True).start()

    def poll(self, limit: int) -> Batch | None:
        self._lifecycle.moved()
        stopping = self._lifecycle.stopping.is_set()
        self._gather(limit, wait=not stopping)
        if not self._waiting and (stopping or not self._running):
            return None
        batch, characters = Batch(), 0
        while self._waiting and len(batch) < limit and characters < MOST_CHARACTERS:
            if isinstance(found := self._waiting.popleft(), Arrival):
                batch.arrivals.append(found)
                characters += len(found.comment.body)
            else:
                batch.rejections.append(found)
        return batch

    def advance(self) -> None:
        if self._unsaved and not self._waiting:
            self._save(*self._unsaved)
            self._unsaved = None

    def _gather(self, limit: int, *, wait: bool) -> None:
        """Take what is there. An update with a cursor ends a batch, which so has one origin."""
        while self._running and not self._unsaved and len(self._waiting) < limit:
            try:
                followed, update = self._updates.get(wait and not self._waiting, _IDLE_SECONDS)
            except queue.Empty:
                return
            wait = False
            if isinstance(update, Exception):
                raise update
            if update is None:
                self._running -= 1
            else:
                self._take(followed, update)

    def _take(self, followed: _FeedState, update: Update) -> None:
        checkpoint, cursor = followed.checkpoint, update.cursor
        origin = f"{checkpoint.name}:{followed.polls}" if checkpoint else next(self._once)
        self._waiting.extend(Arrival(comment, origin, "live") for comment in update.comments)
        self._waiting.extend(update.rejections)
        if cursor and (update.comments or update.rejections):
            self._unsaved = followed, cursor
        elif cursor and followed.idle_save.due():
            self._save(followed, cursor)

    def _save(self, followed: _FeedState, cursor: str) -> None:
        followed.polls += 1
        if checkpoint := followed.checkpoint:
            self._with_database(lambda: checkpoint.move_cursor(cursor, followed.polls))

    def _with_database(self, work: Callable[[], T]) -> T | None:
        if self._needs_database:
            return self._lifecycle.retry("database", work)
        if self._lifecycle.clock() < self._database_away_until:
            return None
        try:
            return work()
        except (Outage, UserError) as error:
            log.warning("Going on without a saved cursor for now. %s", error)
            self._database_away_until = self._lifecycle.clock() + _SECONDS_BETWEEN_IDLE_SAVES
            return None

    def _follow(self, followed: _FeedState) -> None:
        ending: Exception | None = None
        try:
            while not self._lifecycle.stopping.is_set() and (update := followed.feed.next_update()):
                self._updates.put((followed, update))
        except Stopped:
            pass
        except Exception as error:  # The main thread raises it.
            ending = error
        self._updates.put((followed, ending))
