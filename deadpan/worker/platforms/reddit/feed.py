"""Reddit as a feed: new comments, oldest first. Ids are opaque, and say nothing of order."""

import logging
import time
from collections.abc import Sequence
from typing import Any

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.parsing import parse_comment
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms import metrics
from deadpan.worker.platforms.platform import Feed, Refused, Update
from deadpan.worker.platforms.polling import Recent, Unreadable
from deadpan.worker.platforms.reddit.client import PAGE, RedditClient
from deadpan.worker.platforms.reddit.deletions import RedditCheck
from deadpan.worker.service.lifecycle import Interval, Lifecycle
from deadpan.worker.store.database import Database

log = logging.getLogger(__name__)
_MOST_PAGES = 10  # Reddit's listings end at 1,000.
_SECONDS_BETWEEN_SURVEYS = 900
_SECONDS_WHILE_SHUT_OUT = 30
Things = dict[str, dict[str, Any]]


class RedditFeed(Feed):
    """Asks for all subreddits in one listing, and now and then for each alone.

    A joint listing drops a private subreddit without a word; only the survey can name it. Each
    subreddit's cursor is the time of its last poll.
    """

    server = "reddit"

    def __init__(
        self,
        host: str,
        subreddits: Sequence[str],
        settings: Settings,
        lifecycle: Lifecycle,
        database: Database | None = None,
    ) -> None:
        """Reddit is one site, so `host` is empty."""
        self._subreddits = sorted(subreddits)
        self.name = f"reddit:{'+'.join(self._subreddits)}"
        self.communities = [f"reddit:{name}" for name in self._subreddits]
        self._client, self._settings, self._lifecycle = RedditClient(settings), settings, lifecycle
        self._changes = RedditCheck(self._client, database, settings.reddit_deletion_check_interval)
        self._seen: Recent[str, None] = Recent()
        self._unreadable = Unreadable(metrics.REDDIT_UNREADABLE)
        self._survey = Interval(_SECONDS_BETWEEN_SURVEYS, lifecycle.clock)
        self._must_survey, self._busy = False, True
        self._polled_at: float | None = None
        self._resumed_from: dict[str, float] = {}
        """When an earlier run last polled each subreddit."""
        metrics.REDDIT_LAST_POLL.set_to_current_time()

    def check(self) -> None:
        for name in self._subreddits:
            try:
                self._client.newest([name])
            except Refused as error:
                raise UserError(
                    f"r/{name} is private, banned or unknown: check its name."
                ) from error

    def resume(self, community: str, cursor: str) -> None:
        self._resumed_from[community.removeprefix("reddit:")] = float(cursor)

    def next_update(self) -> Update:
        changes = self._changes.check_some() if self._polled_at else []
        if not self._busy:
            self._lifecycle.wait(self._settings.reddit_poll_interval.total_seconds())
        things = self._lifecycle.retry("reddit", self._fetch)
        self._busy = len(things) > PAGE // 2
        comments, rejections = [], []
        for name, thing in things.items():
            self._seen[name] = None
            try:
                comments.append(parse_comment(thing, escaped=False))
            except BadComment as cause:
                rejections.append(Rejection(f"Reddit's comment {name}", str(cause), "live"))
        metrics.REDDIT_COMMENTS.inc(len(comments))
        comments.sort(key=lambda comment: comment.created_utc or 0)
        cursors = {f"reddit:{name}": str(self._polled_at) for name in self._readable()}
        return Update(changes + comments, cursors, rejections)

    def _readable(self) -> list[str]:
        return [name for name in self._subreddits if name not in self._unreadable]

    def _fetch(self) -> Things:
        began = time.time()
        self._must_survey |= self._survey.due()
        things: Things = {}
        if not self._must_survey:
            try:
                things = self._page_back(self._readable())
            except Refused:
                self._must_survey = True
        if self._must_survey:
            things = self._read_each()
            self._must_survey = False
        if not self._readable():
            if self._polled_at is None:
                raise UserError("Reddit lets us read none of these subreddits: check their names.")
            self._must_survey = True
            raise Outage("Reddit lets us read none of our subreddits.", _SECONDS_WHILE_SHUT_OUT)
        self._polled_at = began
        metrics.REDDIT_LAST_POLL.set_to_current_time()
        return things

    def _read_each(self) -> Things:
        things: Things = {}
        for name in self._subreddits:
            try:
                things |= self._page_back([name])
            except Refused:
                self._unreadable.note(name, f"r/{name} is private, banned or unknown.")
            else:
                self._unreadable.note(name, None)
        return things

    def _page_back(self, subreddits: Sequence[str]) -> Things:
        """Read back to a comment that we know, or that is too old to be live. Return new ones."""
        resumed = [self._resumed_from[name] for name in subreddits if name in self._resumed_from]
        last_poll = self._polled_at or min(resumed, default=None)
        horizon = (last_poll or time.time()) - self._settings.max_live_age.total_seconds()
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
            metrics.REDDIT_GAPS.inc()
            log.warning("Reddit's listing ended before any comment we know: some may be missing.")
        return {name: thing for name, thing in reversed(fetched.items()) if name not in self._seen}


def _written(thing: dict[str, Any]) -> float:
    created = thing.get("created_utc")
    return created if isinstance(created, int | float) else 0
