"""A comment as the three APIs describe it, and as one of our messages."""

from typing import Any, Self
from urllib.parse import urlsplit

import msgspec

from deadpan.errors import BadComment
from deadpan.messages.comment import SCHEMA, Comment
from deadpan.messages.parsing import parse_comment
from deadpan.messages.times import parse_time
from deadpan.messages.values import MAX_URL


class CommentView(msgspec.Struct, frozen=True):
    number: int
    """The comment's id on the instance that we asked, and on no other."""
    ap_id: str
    """Its id everywhere."""
    body: str
    published: int
    edited: str | None
    gone: bool
    parent_number: int | None
    author: str
    by_bot: bool
    official: bool
    community: str
    private: bool
    post_id: str
    title: str
    flair: str

    @classmethod
    def read(cls, view: Any) -> Self:
        """Read the JSON of Lemmy 0.19, Lemmy 1.0 or PieFed. Raises `BadComment`."""
        try:
            comment, creator, post = view["comment"], view["creator"], view["post"]
            gone = bool(comment["deleted"] or comment["removed"] or creator["deleted"])
            ancestors = comment["path"].split(".")[1:-1]  # As in 0.GRANDPARENT.PARENT.ITSELF.
            fields = {
                "number": comment["id"],
                "ap_id": comment["ap_id"],
                "body": "" if gone else _either(comment, "content", "body"),
                "published": parse_time(_either(comment, "published", "published_at")),
                "edited": comment.get("updated") or comment.get("updated_at") or None,
                "gone": gone,
                "parent_number": int(ancestors[-1]) if ancestors else None,
                "author": _handle(creator),
                "by_bot": _either(creator, "bot_account", "bot"),
                "official": bool(comment.get("distinguished")),
                "community": _handle(view["community"]),
                "private": str(view["community"].get("visibility")).lower() == "private",
                "post_id": post["ap_id"][:MAX_URL],
                "title": _either(post, "name", "title"),
                "flair": " ".join(
                    [post.get("flair") or "", *map(_tag_name, view.get("tags") or ())]
                ),
            }
            found = msgspec.convert(fields, cls)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise BadComment(f"not a comment as we know them ({type(error).__name__})") from error
        if not found.ap_id.startswith(("https://", "http://")):
            raise BadComment("its ap_id is no web address")
        return found

    def as_message(
        self, platform: str, link: str, parent_id: str | None = None, parent_text: str | None = None
    ) -> Comment:
        """It passes the same checks as any other producer's."""
        fields = {"schema": SCHEMA, "id": self.ap_id, "platform": platform}
        if self.gone:
            return parse_comment(fields | {"type": "deletion"})
        return parse_comment(
            {
                **fields,
                "body": self.body,
                "author": self.author,
                "subreddit": self.community,
                "created_utc": self.published,
                "edited_utc": self.edited,
                "link_id": self.post_id,
                "link_title": self.title,
                "parent_id": parent_id,
                "parent_text": parent_text,
                "permalink": link,
                "official": self.official,
            }
        )


def _either(fields: Any, name: str, other_name: str) -> Any:
    return fields[name] if name in fields else fields[other_name]


def _handle(actor: Any) -> str:
    """`name@host`, where the host is the one that the person or the community belongs to."""
    host = urlsplit(_either(actor, "actor_id", "ap_id")).netloc
    return f"{_either(actor, 'name', 'user_name')}@{host}"


def _tag_name(tag: Any) -> str:
    return f"{tag.get('display_name') or ''} {tag['name']}"
