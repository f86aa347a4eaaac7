"""Finding stored posts that have since been edited or deleted on a forum."""

import re
from collections.abc import Iterator, Sequence

from deadpan.errors import BadComment
from deadpan.messages.comment import Comment
from deadpan.worker.platforms.discourse.client import DiscourseClient, NotFound
from deadpan.worker.platforms.discourse.posts import Position
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.platforms.polling import ChangeCheck


class DiscourseCheck(ChangeCheck[DiscourseClient]):
    def _prefixes(self) -> tuple[str, ...]:
        return (self._client.forum.prefix,)

    def _changes(self, stored: Sequence[Comment]) -> Iterator[Comment]:
        return filter(None, map(self._check, stored))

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
