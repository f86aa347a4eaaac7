"""Reddit as a feed."""

from collections.abc import Sequence
from typing import Self

from deadpan.worker.platforms.platform import Update
from deadpan.worker.platforms.reddit.client import RedditClient
from deadpan.worker.platforms.reddit.deletions import DeletionWatch
from deadpan.worker.platforms.reddit.stream import CommentStream
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.settings import Settings
from deadpan.worker.store.database import Database


class RedditFeed:
    """Its cursor is the time of a poll."""

    server = "reddit"

    def __init__(self, stream: CommentStream) -> None:
        self._stream = stream
        self.name = f"reddit:{'+'.join(stream.subreddits)}"

    @classmethod
    def open(
        cls,
        subreddits: Sequence[str],
        settings: Settings,
        lifecycle: Lifecycle,
        database: Database | None,
    ) -> Self:
        client, rest = RedditClient(settings), settings.reddit_deletion_check_interval
        deletions = DeletionWatch(client, database, rest) if database and rest else None
        return cls(CommentStream(client, subreddits, settings, lifecycle, deletions))

    def resume(self, cursor: str) -> None:
        self._stream.resumed_from = float(cursor)

    def next_update(self) -> Update:
        comments = self._stream.poll()
        return Update(comments, str(self._stream.polled_at))
