"""Finding stored comments that have since been edited, deleted or removed on an instance."""

import logging
import time
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Row

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.worker.platforms.lemmy.client import Declined, LemmyClient
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.store.database import Database
from deadpan.worker.store.reading import newest_comments

log = logging.getLogger(__name__)
_COMMENTS_A_POLL = 5  # Each takes a request.
_TIMES_NOT_FOUND = 3


class _Missing(NamedTuple):
    row: Row[Any]
    times: int
    ask_again_at: float


class DeletionCheck:
    """Walks the store from its newest comment to its oldest, rests, and starts again.

    A comment that an admin has purged is "not found". But an instance also says that when its
    database fails or a community goes private, so we believe it only if it says so several times,
    a rest apart, while it shows us the community's other comments.
    """

    def __init__(self, client: LemmyClient, database: Database, rest: timedelta) -> None:
        self._client, self._database, self._rest = client, database, rest.total_seconds()
        self._before: int | None = None
        self._resting_until = 0.0
        self._missing: dict[str, _Missing] = {}

    def check_some(self) -> dict[int, Comment]:
        """Edits and deletions, by the comment's number. A failure never holds up new comments."""
        now, prefix = time.monotonic(), self._client.link("")
        if now < self._resting_until:
            return {}
        changes = {}
        due = [missing.row for missing in self._missing.values() if missing.ask_again_at <= now]
        try:
            rows, before = newest_comments(self._database, prefix, self._before, _COMMENTS_A_POLL)
            for row in due[:_COMMENTS_A_POLL] + [r for r in rows if r.id not in self._missing]:
                number = (row.permalink or "").removeprefix(prefix)
                if number.isdecimal() and (change := self._check(row, int(number))):
                    changes[int(number)] = change
        except (Outage, UserError) as error:
            log.warning("Putting off the check for deleted comments. %s", error)
            self._missing.clear()
            self._resting_until = time.monotonic() + self._rest
            return changes
        self._before = before
        if before is None:
            self._resting_until = time.monotonic() + self._rest
        return changes

    def _check(self, row: Row[Any], number: int) -> Comment | None:
        earlier = self._missing.pop(row.id, None)
        try:
            view = self._client.comment(number)
            if view.ap_id == row.id and (view.gone or view.body != row.body):
                return view.as_message(self._client.api.platform, row.permalink)
        except Declined as error:
            if error.not_found and self._shows_others(row.subreddit, number):
                times = earlier.times + 1 if earlier else 1
                if times == _TIMES_NOT_FOUND:
                    return Comment.deletion(row.id, self._client.api.platform)
                self._missing[row.id] = _Missing(row, times, time.monotonic() + self._rest)
        except (Refused, BadComment):
            pass
        return None

    def _shows_others(self, community: str, number: int) -> bool:
        """Whether the community is listed without this comment, and a listed one is found."""
        try:
            listed = self._client.newest(self._client.community_number(community), None).views
            if others := [view for view in listed if not view.gone]:
                self._client.comment(others[0].number)
        except Refused:
            return False
        return all(view.number != number for view in listed)
