"""What a language model is asked about a comment, and what it answers."""

import re
from typing import Literal, Self

import msgspec

from deadpan.messages.comment import Comment

_MENTION = re.compile(r"(?<!\w)(/?u/|@)[\w-]+(@[\w.-]+\w)?", re.IGNORECASE)
_LONGEST_COMMENT, _LONGEST_PARENT = 6000, 1500


class Question(msgspec.Struct, frozen=True):
    """All that is sent. It has no author, and no name that a text mentions as u/NAME or @NAME."""

    community: str | None
    title: str | None
    parent: str | None
    comment: str

    @classmethod
    def about(cls, comment: Comment, parent_body: str | None) -> Self:
        title, parent = comment.link_title, parent_body or comment.parent_text
        return cls(
            comment.subreddit,
            title and _without_names(title),
            _without_names(parent[:_LONGEST_PARENT]) if parent and parent != title else None,
            _without_names(comment.body[:_LONGEST_COMMENT]),
        )


class Grade(msgspec.Struct, frozen=True):
    grade: Literal[0, 1, 2, 3, 4]
    hostile: bool


def _without_names(text: str) -> str:
    return _MENTION.sub("@someone", text)
