"""Finding stored posts that have since been edited or deleted on a forum."""

import logging
import re
import time
from datetime import timedelta

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.worker.platforms.discourse.client import DiscourseClient, NotFound
from deadpan.worker.platforms.discourse.posts import Position
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import newest_comments

log = logging.getLogger(__name__)
_POSTS_A_POLL = 5  # Each takes a request.


class DeletionCheck:
    """Walks the store from its newest post to its oldest, rests, and starts again."""

    def __init__(self, client: DiscourseClient, database: Database, rest: timedelta) -> None:
        self._client, self._database, self._rest = client, database, rest.total_seconds()
        self._before: int | None = None
        self._resting_until = 0.0

    def check_some(self) -> list[Comment]:
        """Edits and deletions. A failure never holds up new posts."""
        if time.monotonic() < self._resting_until:
            return []
        prefix = self._client.forum.prefix
        try:
            page, before = newest_comments(self._database, prefix, self._before, _POSTS_A_POLL)
            changes = [change for stored in page if (change := self._check(stored))]
        except (Outage, UserError) as error:
            log.warning("Putting off the check for deleted posts. %s", error)
            self._resting_until = time.monotonic() + self._rest
            return []
        self._before = before
        if before is None:
            self._resting_until = time.monotonic() + self._rest
        return changes

    def _check(self, stored: Comment) -> Comment | None:
        """A post that we may not see could be shown again, so it stays."""
        forum = self._client.forum
        numbers = re.fullmatch(r"(\d+)/(\d+)", (stored.id or "").removeprefix(forum.prefix))
        if not numbers:
            return None
        position = Position(int(numbers[1]), int(numbers[2]))
        try:
            post = self._client.post(position)
            if post.gone or not post.is_conversation:
                return forum.deletion(position)
            current = forum.message(post, stored.subreddit, stored.link_title)
        except NotFound:
            return forum.deletion(position)
        except (Refused, BadComment):
            return None
        return current if current.body != stored.body else None
