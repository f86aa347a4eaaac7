"""Finding stored comments that have since been edited or deleted on Reddit."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

from deadpan.errors import BadComment, Outage
from deadpan.messages.comment import Comment
from deadpan.messages.parsing import parse_comment
from deadpan.worker.platforms.reddit import metrics
from deadpan.worker.platforms.reddit.client import PAGE, RedditClient, Unreadable
from deadpan.worker.service.metrics import ERASED
from deadpan.worker.store.database import Database
from deadpan.worker.store.erasure import forget_author
from deadpan.worker.store.queries import newest_comments
from deadpan.worker.store.schema import ensure_schema

log = logging.getLogger(__name__)
_REQUESTS_KEPT_FOR_POLLING = 200


class DeletionCheck:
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

    def check_some(self) -> list[Comment]:
        """Check one page, if the quota can spare it. Returns its edits and deletions.

        A failure never holds up new comments.
        """
        left = self._client.requests_left
        if self._clock() < self._resting_until or (
            left is not None and left < _REQUESTS_KEPT_FOR_POLLING
        ):
            return []
        rested_at = self._clock() + self._rest.total_seconds()
        try:
            if self._before is None:
                ensure_schema(self._database)
            page, before = newest_comments(self._database, "t1_", self._before, PAGE)
            changes = self._compare({ours.id or "": ours for ours in page}) if page else []
        except (Outage, Unreadable) as error:
            log.warning("Putting off the check for deleted comments. %s", error)
            self._resting_until = rested_at
            return []
        self._before = before
        self._resting_until = rested_at if before is None else self._clock()
        metrics.DELETION_CHECK_DUE.set(self._resting_until)
        return changes

    def _compare(self, stored: dict[str, Comment]) -> list[Comment]:
        """A comment missing from the answer may only be private now, so it stays."""
        changes, nameless = [], set()
        for thing in self._client.look_up(list(stored)):
            try:
                current = parse_comment(thing, escaped=False)
            except BadComment:
                continue
            name = current.id or ""
            ours = stored.get(name)
            if not ours or current.hidden:
                continue
            if current.deleted:
                changes.append(Comment.deletion(name))
            elif thing.get("author") == "[deleted]" and ours.author_key:
                # So it is when an account is deleted, but also under a notice that we don't know.
                changes.append(Comment.deletion(name))
                nameless.add(ours.author_key)
            elif current.author_key == ours.author_key and _has_changed(ours, current):
                changes.append(current)
        departed = [author for author in nameless if self._client.account_is_gone(author)]
        now = int(self._clock())
        if erased := sum(forget_author(self._database, author, now) for author in departed):
            ERASED.labels("deleted").inc(erased)
            log.info("Erased %d comments of accounts that were deleted on Reddit.", erased)
        return changes


def _has_changed(ours: Comment, current: Comment) -> bool:
    """Moderators approve a comment, or mark it as official, after it has been posted."""
    newly_exempt = current.official > ours.official or current.approved > ours.approved
    return current.body != ours.body or newly_exempt
