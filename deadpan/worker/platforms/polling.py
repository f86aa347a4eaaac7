"""What the feeds that poll a server have in common."""

import logging
import time
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec.structs import replace
from prometheus_client import Gauge

from deadpan.errors import Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.worker.platforms.metrics import SiteMetrics
from deadpan.worker.platforms.platform import Feed, Refused, Update
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.service.metrics import OUTAGES
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import newest_comments
from deadpan.worker.store.schema import ensure_schema

log = logging.getLogger(__name__)
Client = TypeVar("Client")
K = TypeVar("K")
V = TypeVar("V")
MOST_PAGES = 100
_MOST_REMEMBERED = 100_000


class Recent(OrderedDict[K, V]):
    """A dict of bounded size, which forgets its oldest keys."""

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        if len(self) > _MOST_REMEMBERED:
            self.popitem(last=False)


class Unreadable(set[str]):
    """The communities that a server won't show us. Each is logged once, and not at every poll."""

    def __init__(self, gauge: Gauge) -> None:
        self._gauge = gauge

    def note(self, name: str, problem: str | None) -> None:
        """Record the outcome of trying to read a community."""
        if problem and name not in self:
            log.error("%s Going on without it.", problem)
            self.add(name)
        elif not problem and name in self:
            log.info("%s can be read again.", name)
            self.remove(name)
        self._gauge.set(len(self))


class ChangeCheck(ABC, Generic[Client]):
    """Finds stored comments that were edited or deleted after they left the server's list.

    It walks the store from the newest comment to the oldest, rests, and starts again.
    """

    page_size = 5  # On most platforms, each comment takes a request.

    def __init__(self, client: Client, database: Database | None, rest: timedelta | None) -> None:
        """Without a database or a rest, the check is off."""
        self._client, self._database = client, database if rest else None
        self._rest = rest.total_seconds() if rest else 0
        self._before: int | None = None
        self._due = 0.0
        if self._database:
            self._scheduled(0)

    @abstractmethod
    def _prefixes(self) -> tuple[str, ...]:
        """Say how the ids or the links of this server's comments begin."""

    @abstractmethod
    def _changes(self, stored: Sequence[Comment]) -> Iterator[Comment]:
        """Ask the server about these comments, and yield the edits and the deletions."""

    def _scheduled(self, seconds: float) -> None:
        """This is called at the start and after each success, with the wait for the next page."""

    def check_some(self) -> list[Comment]:
        """Check one page, if one is due. A failure puts the check off, and is not raised."""
        changes: list[Comment] = []
        if not self._database or time.monotonic() < self._due:
            return changes
        try:
            if self._before is None:  # The database may have been away when we started.
                ensure_schema(self._database)
            prefixes = self._prefixes()
            page, before = newest_comments(self._database, prefixes, self._before, self.page_size)
            changes.extend(self._changes(page))
        except (Outage, Refused, UserError) as error:
            log.warning("Putting off the check for deleted comments. %s", error)
            pause = self._rest
        else:
            self._before, pause = before, self._rest if before is None else 0
            self._scheduled(pause)
        self._due = time.monotonic() + pause
        return changes


class SiteFeed(Feed):
    """Polls a site that lists each comment many times, and gives only what is new or changed."""

    server: str

    def __init__(
        self,
        host: str,
        metrics: SiteMetrics,
        interval: timedelta,
        changes: ChangeCheck[Any],
        lifecycle: Lifecycle,
    ) -> None:
        self.server, self._metrics, self._changes = host, metrics, changes
        self._interval, self._lifecycle = interval.total_seconds(), lifecycle
        self._retry = partial(lifecycle.retry, host)
        self._first = True
        self._unreadable = Unreadable(metrics.unreadable.labels(host))
        self._versions: Recent[str | None, int | None] = Recent()
        """By a comment's id, a hash of its text, or None if it is gone."""
        self._rejected: Recent[Rejection, None] = Recent()
        self._new_rejections: list[Rejection] = []
        metrics.last_poll.labels(host).set_to_current_time()
        # A series that starts at its first event hides that event from rate().
        for kind in ("comment", "deletion", "restoration"):
            metrics.comments.labels(host, kind)
        metrics.gaps.labels(host)
        OUTAGES.labels(host)

    @abstractmethod
    def _poll(self) -> tuple[list[Comment], Mapping[str, str]]:
        """Return all that is listed since the last poll, oldest first, and the new cursors."""

    def next_update(self) -> Update:
        if not self._first:
            self._lifecycle.wait(self._interval)
        self._new_rejections = []
        listed, cursors = self._poll()
        self._first = False
        if len(self._unreadable) < len(self.communities):
            self._metrics.last_poll.labels(self.server).set_to_current_time()
        comments = list(self._news_among(listed + self._changes.check_some()))
        for comment in comments:
            self._metrics.comments.labels(self.server, comment.type).inc()
        return Update(comments, cursors, self._new_rejections)

    def _news_among(self, messages: Sequence[Comment]) -> Iterator[Comment]:
        for message in messages:
            version = None if message.type == "deletion" else hash((message.body, message.official))
            is_known, earlier = message.id in self._versions, self._versions.get(message.id)
            self._versions[message.id] = version
            if not is_known or earlier != version:
                was_gone = is_known and earlier is None
                yield replace(message, type="restoration") if was_gone else message

    def _reject(self, where: str, cause: object) -> None:
        """Reject a comment once, though it is listed at every poll."""
        rejection = Rejection(where, str(cause), "live")
        if rejection not in self._rejected:
            self._rejected[rejection] = None
            self._new_rejections.append(rejection)

    def _note_gap(self, name: str) -> None:
        self._metrics.gaps.labels(self.server).inc()
        log.warning("%d pages of %s weren't enough: some may be missing.", MOST_PAGES, name)
