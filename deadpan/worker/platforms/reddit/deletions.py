"""Finding stored comments that have since been deleted on Reddit, and erasing them."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

from deadpan.errors import BadComment, Outage
from deadpan.messages.parsing import parse_comment
from deadpan.worker.platforms.reddit.client import PAGE, RedditClient, Unreadable
from deadpan.worker.service import metrics
from deadpan.worker.store.database import Database
from deadpan.worker.store.erasure import forget_author, forget_comments
from deadpan.worker.store.reading import newest_ids
from deadpan.worker.store.schema import ensure_schema

log = logging.getLogger(__name__)
_REQUESTS_KEPT_FOR_POLLING = 200


class DeletionWatch:
    """Walks the store from its newest comment to its oldest, rests, and starts again."""

    def __init__(
        self,
        client: RedditClient,
        database: Database,
        rest: timedelta,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._client, self._database, self._rest, self._clock = client, database, rest, clock
        self._before: int | None = None
        self._resting_until = 0.0
        metrics.DELETION_CHECK_DUE.set(clock())

    def check_some(self) -> None:
        """One page, if the quota can spare it. A failure never holds up new comments."""
        left = self._client.requests_left
        if self._clock() < self._resting_until or (
            left is not None and left < _REQUESTS_KEPT_FOR_POLLING
        ):
            return
        rested_at = self._clock() + self._rest.total_seconds()
        try:
            more = self._check_page()
        except (Outage, Unreadable) as error:
            log.warning("Putting off the check for deleted comments. %s", error)
            self._resting_until = rested_at
        else:
            self._resting_until = self._clock() if more else rested_at
            metrics.DELETION_CHECK_DUE.set(self._resting_until)

    def _check_page(self) -> bool:
        if self._before is None:
            ensure_schema(self._database)
        rows = newest_ids(self._database, "t1_", self._before, PAGE)
        if rows:
            self._erase_deleted({row.id: row.author_key for row in rows})
        self._before = rows[-1].seq if len(rows) == PAGE else None
        return self._before is not None

    def _erase_deleted(self, authors: dict[str, str | None]) -> None:
        """A comment missing from the answer may only be private now, so it stays."""
        deleted, nameless = [], set()
        for thing in self._client.look_up(list(authors)):
            try:
                current = parse_comment(thing, escaped=False)
            except BadComment:
                continue
            if current.id not in authors or current.hidden:
                continue
            if current.deleted:
                deleted.append(current.id)
            elif thing.get("author") == "[deleted]" and (author := authors[current.id]):
                # So it is when an account is deleted, but also under a notice that we don't know.
                deleted.append(current.id)
                nameless.add(author)
        departed = [author for author in nameless if self._client.account_is_gone(author)]
        now = int(self._clock())
        erased = forget_comments(self._database, deleted, now) if deleted else 0
        erased += sum(forget_author(self._database, author, now) for author in departed)
        if erased:
            metrics.ERASED.labels("deleted").inc(erased)
            log.info("Erased %d comments that were deleted on Reddit.", erased)
