"""Finding stored comments that have since been edited or deleted on Reddit."""

import logging
import time
from collections.abc import Iterator, Sequence

from deadpan.errors import BadComment
from deadpan.messages.comment import Comment
from deadpan.messages.parsing import parse_comment
from deadpan.worker.platforms.metrics import DELETION_CHECK_DUE
from deadpan.worker.platforms.polling import ChangeCheck
from deadpan.worker.platforms.reddit.client import PAGE, RedditClient
from deadpan.worker.service.metrics import ERASED
from deadpan.worker.store.erasure import forget_author

log = logging.getLogger(__name__)
_REQUESTS_KEPT_FOR_POLLING = 200


class RedditCheck(ChangeCheck[RedditClient]):
    page_size = PAGE

    def check_some(self) -> list[Comment]:
        """The last of Reddit's quota is kept for new comments."""
        left = self._client.requests_left
        return super().check_some() if left is None or left >= _REQUESTS_KEPT_FOR_POLLING else []

    def _prefixes(self) -> tuple[str, ...]:
        return ("t1_",)

    def _scheduled(self, seconds: float) -> None:
        DELETION_CHECK_DUE.set(time.time() + seconds)

    def _changes(self, stored: Sequence[Comment]) -> Iterator[Comment]:
        """A comment missing from the answer may only be private now, so it stays."""
        by_id, nameless = {comment.id or "": comment for comment in stored}, set()
        for thing in self._client.look_up(list(by_id)) if by_id else ():
            try:
                current = parse_comment(thing, escaped=False)
            except BadComment:
                continue
            name = current.id or ""
            ours = by_id.get(name)
            if not ours or current.hidden:
                continue
            if current.deleted:
                yield Comment.deletion(name)
            elif thing.get("author") == "[deleted]" and ours.author_key:
                # So it is when an account is deleted, but also under a notice that we don't know.
                yield Comment.deletion(name)
                nameless.add(ours.author_key)
            elif current.author_key == ours.author_key and _has_changed(ours, current):
                yield current
        for author in nameless:
            if self._database and self._client.account_is_gone(author):
                erased = forget_author(self._database, author, int(time.time()))
                ERASED.labels("deleted").inc(erased)
                log.info("Erased %d comments of an account that was deleted on Reddit.", erased)


def _has_changed(ours: Comment, current: Comment) -> bool:
    """Moderators approve a comment, or mark it as official, after it has been posted."""
    newly_exempt = current.official > ours.official or current.approved > ours.approved
    return current.body != ours.body or newly_exempt
