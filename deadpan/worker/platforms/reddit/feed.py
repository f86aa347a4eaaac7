"""Reddit as a feed: new comments, oldest first. Ids are opaque, and say nothing of order."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.messages.parsing import parse_comment
from deadpan.worker.batch import Outcome
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.platform import Update
from deadpan.worker.platforms.reddit import metrics
from deadpan.worker.platforms.reddit.client import PAGE, RedditClient, Unreadable
from deadpan.worker.platforms.reddit.deletions import DeletionCheck
from deadpan.worker.service.lifecycle import Interval, Lifecycle
from deadpan.worker.service.metrics import COMMENTS as ALL_COMMENTS
from deadpan.worker.store.database import Database

log = logging.getLogger(__name__)
_MOST_PAGES = 10  # Reddit's listings end at 1,000.
_IDS_REMEMBERED = 200_000
_SECONDS_BETWEEN_SURVEYS = 900
_SECONDS_WHILE_SHUT_OUT = 30
Things = dict[str, dict[str, Any]]


class CommentStream:
    """Asks for all subreddits in one listing, and now and then for each alone.

    A joint listing drops a private subreddit without a word; only the survey can name it.
    """

    def __init__(
        self,
        client: RedditClient,
        subreddits: Sequence[str],
        settings: Settings,
        lifecycle: Lifecycle,
        deletions: DeletionCheck | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.subreddits = sorted(subreddits)
        self._client, self._settings, self._lifecycle = client, settings, lifecycle
        self._deletions, self._clock = deletions, clock
        self._seen: dict[str, None] = {}
        self.unreadable: set[str] = set()
        self._survey = Interval(_SECONDS_BETWEEN_SURVEYS, lifecycle.clock)
        self._must_survey = False
        self.polled_at: float | None = None
        self.resumed_from: dict[str, float] = {}
        """When an earlier run last polled each subreddit."""
        self._busy = True
        metrics.LAST_POLL.set(clock())

    def check(self) -> None:
        for name in self.subreddits:
            try:
                self._client.newest([name])
            except Unreadable as error:
                raise UserError(
                    f"r/{name} is private, banned or unknown: check its name."
                ) from error

    def poll(self) -> list[Comment]:
        """Waits its turn, and waits out outages. Raises `Stopped` if told to stop meanwhile."""
        edits = self._deletions.check_some() if self._deletions and self.polled_at else []
        if not self._busy:
            self._lifecycle.wait(self._settings.reddit_poll_interval.total_seconds())
        things = self._lifecycle.retry("reddit", self._fetch)
        self._busy = len(things) > PAGE // 2
        self._seen |= dict.fromkeys(things)
        if len(self._seen) > _IDS_REMEMBERED:
            self._seen = dict.fromkeys(list(self._seen)[-_IDS_REMEMBERED // 2 :])

        comments = []
        for name, thing in things.items():
            try:
                comments.append(parse_comment(thing, escaped=False))
            except BadComment as cause:
                log.warning("Rejected Reddit's comment %s: %s.", name, cause)
                ALL_COMMENTS.labels("live", Outcome.REJECTED).inc()
        metrics.COMMENTS.inc(len(comments))
        return edits + sorted(comments, key=lambda comment: comment.created_utc or 0)

    def _fetch(self) -> Things:
        began = self._clock()
        self._must_survey |= self._survey.due()
        readable = [name for name in self.subreddits if name not in self.unreadable]
        things: Things = {}
        if readable and not self._must_survey:
            try:
                things = self._page_back(readable)
            except Unreadable:
                self._must_survey = True
        if self._must_survey:
            things = self._read_each()
            self._must_survey = False
        if len(self.unreadable) == len(self.subreddits):
            if self.polled_at is None:
                raise UserError("Reddit lets us read none of these subreddits: check their names.")
            self._must_survey = True
            raise Outage("Reddit lets us read none of our subreddits.", _SECONDS_WHILE_SHUT_OUT)
        self.polled_at = began
        metrics.LAST_POLL.set(self._clock())
        return things

    def _read_each(self) -> Things:
        things: Things = {}
        for name in self.subreddits:
            try:
                things |= self._page_back([name])
            except Unreadable:
                if name not in self.unreadable:
                    log.error("r/%s is private, banned or unknown. Going on without it.", name)
                self.unreadable.add(name)
            else:
                if name in self.unreadable:
                    log.info("r/%s can be read again.", name)
                self.unreadable.discard(name)
        metrics.UNREADABLE.set(len(self.unreadable))
        return things

    def _page_back(self, subreddits: Sequence[str]) -> Things:
        """Unseen comments, oldest first, back to one that we know or that was never ours live."""
        resumed = [self.resumed_from[name] for name in subreddits if name in self.resumed_from]
        last_poll = self.polled_at or min(resumed, default=None)
        horizon = (last_poll or self._clock()) - self._settings.max_live_age.total_seconds()
        fetched: Things = {}
        after = None
        for _ in range(_MOST_PAGES):
            things, after = self._client.newest(subreddits, after)
            page = {str(thing["id"]): thing for thing in things if thing.get("id")}
            fetched |= page
            # Only the page's last can say that we are caught up: old ones resurface higher up.
            oldest = next(reversed(page), None)
            caught_up = bool(oldest and (oldest in self._seen or _written(page[oldest]) < horizon))
            if caught_up or not after:
                break
        if last_poll and len(fetched) >= PAGE and not caught_up:
            metrics.GAPS.inc()
            log.warning("Reddit's listing ended before any comment we know: some may be missing.")
        return {name: thing for name, thing in reversed(fetched.items()) if name not in self._seen}


def _written(thing: dict[str, Any]) -> float:
    created = thing.get("created_utc")
    return created if isinstance(created, int | float) else 0


class RedditFeed:
    """Its cursor is the time of a poll."""

    server = "reddit"

    def __init__(self, stream: CommentStream) -> None:
        self._stream = stream
        self.name = f"reddit:{'+'.join(stream.subreddits)}"
        self.communities = [f"reddit:{name}" for name in stream.subreddits]

    @classmethod
    def open(
        cls,
        host: str,
        subreddits: Sequence[str],
        settings: Settings,
        lifecycle: Lifecycle,
        database: Database | None,
    ) -> Self:
        """Reddit is one site, so `host` is empty."""
        client, rest = RedditClient(settings), settings.reddit_deletion_check_interval
        deletions = DeletionCheck(client, database, rest) if database and rest else None
        return cls(CommentStream(client, subreddits, settings, lifecycle, deletions))

    def check(self) -> None:
        self._stream.check()

    def resume(self, community: str, cursor: str) -> None:
        self._stream.resumed_from[community.removeprefix("reddit:")] = float(cursor)

    def next_update(self) -> Update:
        comments, stream = self._stream.poll(), self._stream
        read = (name for name in stream.subreddits if name not in stream.unreadable)
        return Update(comments, {f"reddit:{name}": str(stream.polled_at) for name in read})
