"""Finding stored comments that have since been edited, deleted or removed on an instance."""

import logging
import time
from datetime import timedelta
from typing import NamedTuple

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.worker.platforms.lemmy.client import Declined, LemmyClient
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import newest_comments

log = logging.getLogger(__name__)
_COMMENTS_A_POLL = 5  # Each takes a request.
_TIMES_NOT_FOUND = 3


class _Missing(NamedTuple):
    stored: Comment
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
        self._missing: dict[str | None, _Missing] = {}

    def check_some(self) -> dict[int, Comment]:
        """Edits and deletions, by the comment's number. A failure never holds up new comments."""
        now = time.monotonic()
        if now < self._resting_until:
            return {}
        changes = {}
        due = [missing.stored for missing in self._missing.values() if missing.ask_again_at <= now]
        try:
            # Earlier releases stored links to the address that we ask at.
            prefixes = self._client.link(""), f"{self._client.url}/comment/"
            page, before = newest_comments(self._database, prefixes, self._before, _COMMENTS_A_POLL)
            for stored in due[:_COMMENTS_A_POLL] + [c for c in page if c.id not in self._missing]:
                number = (stored.permalink or "").rpartition("/")[2]
                is_ours = (stored.permalink or "").startswith(prefixes) and number.isdecimal()
                if is_ours and (change := self._check(stored, int(number))):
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

    def _check(self, stored: Comment, number: int) -> Comment | None:
        earlier = self._missing.pop(stored.id, None)
        try:
            view = self._client.comment(number)
            changed = view.gone or view.body != stored.body or view.official > stored.official
            if view.ap_id == stored.id and changed:
                return view.as_message(self._client.api.platform, self._client.link(number))
        except Declined as error:
            if error.not_found and self._shows_others(stored.subreddit or "", number):
                times = earlier.times + 1 if earlier else 1
                if times == _TIMES_NOT_FOUND:
                    return Comment.deletion(stored.id or "", self._client.api.platform)
                self._missing[stored.id] = _Missing(stored, times, time.monotonic() + self._rest)
        except (Refused, BadComment):
            pass
        return None

    def _shows_others(self, community: str, number: int) -> bool:
        """Whether the community is listed without this comment, and a listed one is found."""
        try:
            found = self._client.community(community)
            listed = self._client.newest(found.number, None).views
            if found.restriction and not listed:
                return False
            if others := [view for view in listed if not view.gone]:
                self._client.comment(others[0].number)
        except Refused:
            return False
        return all(view.number != number for view in listed)
