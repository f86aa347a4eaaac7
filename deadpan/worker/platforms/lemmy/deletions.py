"""Finding stored comments that have since been edited, deleted or removed on an instance."""

import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.worker.platforms.lemmy.client import Declined, LemmyClient
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.platforms.polling import ChangeCheck
from deadpan.worker.store.database import Database

_TIMES_NOT_FOUND = 3


class _Missing(NamedTuple):
    stored: Comment
    times: int
    ask_again_at: float


class LemmyCheck(ChangeCheck[LemmyClient]):
    """An instance says "not found" for a comment that an admin has purged.

    But it also says so when its database fails or a community goes private. So we believe it only
    after several such answers, a rest apart, while it shows us the community's other comments.
    """

    def __init__(self, client: LemmyClient, database: Database | None, rest: timedelta | None):
        super().__init__(client, database, rest)
        self._missing: dict[str | None, _Missing] = {}

    def _prefixes(self) -> tuple[str, ...]:
        """Earlier releases stored links to the address at which we ask."""
        return self._client.link(""), f"{self._client.url}/comment/"

    def _changes(self, stored: Sequence[Comment]) -> Iterator[Comment]:
        due = [m.stored for m in self._missing.values() if m.ask_again_at <= time.monotonic()]
        try:
            for comment in due[: self.page_size] + [c for c in stored if c.id not in self._missing]:
                link = comment.permalink or ""
                number = link.rpartition("/")[2]
                is_ours = link.startswith(self._prefixes()) and number.isdecimal()
                if is_ours and (change := self._check(comment, int(number))):
                    yield change
        except (Outage, UserError):
            self._missing.clear()
            raise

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
        """Say whether the community is listed without this comment, and a listed one is found."""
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
