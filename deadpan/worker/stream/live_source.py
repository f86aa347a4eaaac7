"""The one read loop: any number of feeds as one source, for `watch` and `ingest` alike."""

import logging
import queue
import threading
import uuid
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple, Self, TypeVar

from deadpan.errors import DeadpanError, Outage, UserError
from deadpan.messages.columns import Columns
from deadpan.messages.dead_letter import Rejection
from deadpan.worker.batch import MOST_CHARACTERS, Arrival, Batch
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.pipe import PipeFeed
from deadpan.worker.platforms.platform import Feed, Update
from deadpan.worker.platforms.registry import open_feeds
from deadpan.worker.service.lifecycle import Interval, Lifecycle, Stopped
from deadpan.worker.store.database import Database
from deadpan.worker.store.positions import Checkpoint

log = logging.getLogger(__name__)
T = TypeVar("T")
_IDLE_SECONDS = 0.2
_UPDATES_READ_AHEAD = 4  # From a pipe, each is 64 KB and at most one longer line.
_SECONDS_BETWEEN_IDLE_SAVES = 60


class LiveInputs(NamedTuple):
    """What `watch` or `ingest` is to read."""

    keys: Sequence[str]
    """The communities to follow on their platforms."""
    piped_columns: Columns | None
    """None unless standard input is to be read."""
    piped_platform: str | None

    def open(
        self, settings: Settings, lifecycle: Lifecycle, database: Database | None
    ) -> list[Feed]:
        feeds = open_feeds(self.keys, settings, lifecycle, database)
        for feed in feeds:
            lifecycle.depend_on(feed.server or feed.name)
        if columns := self.piped_columns:
            feeds.append(
                PipeFeed(lifecycle.stopping, columns=columns, platform=self.piped_platform)
            )
        return feeds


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
        self._pipes = sum(not feed.server for feed in feeds)
        self._lines_taken = self._lines_done = self._lines_in_batch = 0
        lifecycle.loss = self._loss
        self._database_away_until = 0.0
        self._waiting: deque[Arrival | Rejection] = deque()
        self._unsaved: tuple[_FeedState, Mapping[str, str]] | None = None
        """The cursors to save once all that is waiting has been handled."""
        self._run, self._numbers = uuid.uuid4().hex[:12], count()
        for feed in feeds:
            checkpoint = Checkpoint(database, feed.name) if database and feed.server else None
            followed = _FeedState(feed, checkpoint, Interval(_SECONDS_BETWEEN_IDLE_SAVES))
            if checkpoint:
                followed.polls, _ = self._with_database(checkpoint.read) or (0, False)
                for community in feed.communities:
                    if cursor := self._with_database(partial(checkpoint.read_cursor, community)):
                        feed.resume(community, cursor)
            threading.Thread(target=self._follow, args=[followed], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """A pipe can't be read twice, so leaving its lines unfinished is an error."""
        self._lifecycle.stopping.set()
        while self._pipes:
            self._receive(*self._updates.get(), keep=False)
        if loss := self._loss():
            if isinstance(error, DeadpanError | None):
                raise UserError(f"{error or ''} {loss}".strip()) from error
            log.error("%s", loss)

    def poll(self, limit: int) -> Batch | None:
        self._lifecycle.moved()
        stopping = self._lifecycle.stopping.is_set()
        self._gather(limit, wait=not stopping or bool(self._pipes))
        if not self._waiting and ((stopping and not self._pipes) or not self._running):
            return None
        batch, characters = Batch(), 0
        while self._waiting and len(batch) < limit and characters < MOST_CHARACTERS:
            if isinstance(found := self._waiting.popleft(), Arrival):
                batch.arrivals.append(found)
                characters += len(found.comment.body)
            else:
                batch.rejections.append(found)
        self._lines_in_batch = sum(arrival.origin.startswith("pipe:") for arrival in batch.arrivals)
        return batch

    def advance(self) -> None:
        self._lines_done += self._lines_in_batch
        self._lines_in_batch = 0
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
            self._receive(followed, update)

    def _receive(
        self, followed: _FeedState, update: Update | Exception | None, *, keep: bool = True
    ) -> None:
        if not isinstance(update, Update):
            self._running -= 1
            self._pipes -= not followed.feed.server
        if keep and isinstance(update, Exception):
            raise update
        if keep and isinstance(update, Update):
            self._take(followed, update)

    def _loss(self) -> str | None:
        if not (lines := self._lines_taken - self._lines_done):
            return None
        return f"The last {lines:,} comments from standard input are unfinished: send them again."

    def _take(self, followed: _FeedState, update: Update) -> None:
        checkpoint, cursors = followed.checkpoint, update.cursors
        for comment in update.comments:
            once = f"{followed.feed.name.partition(':')[0]}:{self._run}:{next(self._numbers)}"
            origin = f"{checkpoint.name}:{followed.polls}" if checkpoint else once
            self._waiting.append(Arrival(comment, origin, "live"))
        self._waiting.extend(update.rejections)
        if checkpoint and (update.comments or update.rejections):
            self._unsaved = followed, cursors
        elif cursors and followed.idle_save.due():
            self._save(followed, cursors)

    def _save(self, followed: _FeedState, cursors: Mapping[str, str]) -> None:
        followed.polls += 1
        if checkpoint := followed.checkpoint:
            self._with_database(lambda: checkpoint.move(followed.polls, by_community=cursors))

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
        feed, stopping = followed.feed, self._lifecycle.stopping
        try:
            while not (feed.server and stopping.is_set()) and (update := feed.next_update()):
                if not feed.server:
                    self._lines_taken += len(update.comments)
                self._updates.put((followed, update))
        except Stopped:
            pass
        except Exception as error:  # The main thread raises it.
            ending = error
        self._updates.put((followed, ending))
