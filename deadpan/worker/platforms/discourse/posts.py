"""A post as Discourse describes it, and as one of our messages."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from deadpan.messages.comment import SCHEMA, Comment
from deadpan.messages.parsing import parse_comment

DISCOURSE = "discourse"
_REGULAR = 1  # The others are a staff notice, a line such as "closed", and a whisper.


class Position(NamedTuple):
    """Our ids are made of this, and not of a post's id, since a reply names its parent so."""

    topic: int
    number: int


class Post(msgspec.Struct, frozen=True, kw_only=True):
    id: int
    topic_id: int
    post_number: int
    post_type: int
    created_at: datetime
    updated_at: datetime
    user_id: int | None = None
    username: str | None = None
    raw: str | None = None
    """None while flags hide the post."""
    reply_to_post_number: int | None = None
    deleted_at: str | None = None
    user_deleted: bool = False
    topic_title: str | None = None
    category_id: int | None = None
    """Only a list gives this and the title. A private message has no category."""

    @property
    def position(self) -> Position:
        return Position(self.topic_id, self.post_number)

    @property
    def parent(self) -> Position | None:
        """Discourse gives no number for a reply to the opening post."""
        if self.post_number == 1:
            return None
        return Position(self.topic_id, self.reply_to_post_number or 1)

    @property
    def gone(self) -> bool:
        return bool(self.deleted_at or self.user_deleted or not self.username)

    @property
    def is_conversation(self) -> bool:
        """The system's and its bots' accounts have negative ids."""
        return self.post_type == _REGULAR and (self.user_id or 0) >= 0


class Forum(NamedTuple):
    host: str
    address: str
    """Where people reach it."""

    @property
    def prefix(self) -> str:
        return f"{DISCOURSE}:{self.host}/"

    def comment_id(self, position: Position) -> str:
        return f"{self.prefix}{position.topic}/{position.number}"

    def deletion(self, position: Position) -> Comment:
        return Comment.deletion(self.comment_id(position), DISCOURSE)

    def message(self, post: Post, community: str | None, title: str | None) -> Comment:
        """It passes the same checks as any other producer's, and so may raise `BadComment`."""
        created, updated = int(post.created_at.timestamp()), int(post.updated_at.timestamp())
        return parse_comment(
            {
                "schema": SCHEMA,
                "platform": DISCOURSE,
                "id": self.comment_id(post.position),
                "body": post.raw,
                "author": f"{post.username}@{self.host}",
                "subreddit": community,
                "created_utc": created,
                "edited_utc": updated if updated > created else None,
                "link_id": f"{self.prefix}{post.topic_id}",
                "link_title": title,
                "parent_id": post.parent and self.comment_id(post.parent),
                "permalink": f"{self.address}/t/{post.topic_id}/{post.post_number}",
            }
        )
