"""Reddit as a source of the pipeline, for `watch`."""

from deadpan.messages.comment import Comment
from deadpan.worker.batch import Arrival, Batch
from deadpan.worker.platforms.reddit.stream import CommentStream
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store.database import Database
from deadpan.worker.store.positions import Bookmark


class RedditSource:
    """Its position counts the polls that were finished.

    A poll cut short by a crash has the same origin next time, so its flags go out again. After a
    clean stop the origin is new, and what Reddit shows us twice is a duplicate.
    """

    def __init__(self, stream: CommentStream, database: Database, lifecycle: Lifecycle) -> None:
        self._stream, self._lifecycle = stream, lifecycle
        self._bookmark = Bookmark(database, f"reddit:{'+'.join(stream.subreddits)}")
        self._polls, _ = lifecycle.retry("database", self._bookmark.read)
        self._waiting: list[Comment] = []

    def poll(self, limit: int) -> Batch | None:
        if not self._waiting:
            if self._lifecycle.stopping.is_set():
                return None
            self._waiting = self._stream.poll()
        taken, self._waiting = self._waiting[:limit], self._waiting[limit:]
        origin = f"{self._bookmark.name}:{self._polls}"
        return Batch([Arrival(comment, origin, "live") for comment in taken])

    def advance(self) -> None:
        if not self._waiting:
            self._polls += 1
            self._lifecycle.retry("database", lambda: self._bookmark.move(self._polls))
