"""Finding stored comments that have since been deleted or removed on an instance."""

import logging
import time
from datetime import timedelta

from deadpan.errors import Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.worker.platforms.lemmy.client import Declined, LemmyClient
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.store.database import Database
from deadpan.worker.store.reading import newest_links

log = logging.getLogger(__name__)
_COMMENTS_A_POLL = 5  # Each takes a request.


class DeletionCheck:
    """Walks the store from its newest comment to its oldest, rests, and starts again."""

    def __init__(self, client: LemmyClient, database: Database, rest: timedelta) -> None:
        self._client, self._database, self._rest = client, database, rest.total_seconds()
        self._before: int | None = None
        self._resting_until = 0.0

    def check_some(self) -> list[Comment]:
        """Gives a deletion for each that is gone. A failure never holds up new comments."""
        if time.monotonic() < self._resting_until:
            return []
        prefix, deletions = self._client.link(""), []
        try:
            links, before = newest_links(self._database, prefix, self._before, _COMMENTS_A_POLL)
            for ap_id, link in links:
                if self._is_gone(ap_id, link.removeprefix(prefix)):
                    deletions.append(Comment.deletion(ap_id, self._client.api.platform))
        except (Outage, UserError) as error:
            log.warning("Putting off the check for deleted comments. %s", error)
            self._resting_until = time.monotonic() + self._rest
            return deletions
        self._before = before
        if before is None:
            self._resting_until = time.monotonic() + self._rest
        return deletions

    def _is_gone(self, ap_id: str, number: str) -> bool:
        """One that an admin has purged is not found at all."""
        try:
            view = self._client.comment(number)
        except Refused as error:
            return isinstance(error, Declined) and error.not_found
        return view.gone and view.ap_id == ap_id
