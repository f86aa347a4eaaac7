"""A comment, from whichever source, once it has been checked."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import quote

import msgspec
from msgspec import Meta

from deadpan.messages.names import REDDIT, name_key, typed_key

SCHEMA = 1
_PERMALINK = re.compile(r"/comments/[^/]+/[^/]*/([^/?#]+)")
_ANOTHER_SITE = re.compile(r"https?://(?!([\w-]+\.)*reddit\.com/)")
# "[deleted]", "[ Removed by moderator ]" and their kin, some of which hold a Markdown link.
_REMOVAL_NOTICE = re.compile(
    r"\[\s*(deleted|removed)( by ([^\[\]\n]|\[[^\[\]]*\]\([^()]*\)){1,200})?\s*\]", re.IGNORECASE
)
# What a tool leaves at the end of the random words with which it overwrites a user's comments.
_OVERWRITTEN = re.compile(
    r"This post was mass deleted and anonymized with (\[Redact\]\(\S+\)|Redact)\W*$"
)
_LONGEST_NOTICE = 400
_NOBODY = frozenset({"", "[deleted]", "[removed]"})


class Comment(msgspec.Struct, frozen=True, kw_only=True):
    """A message on the comments and backfill topics."""

    schema: Annotated[int, Meta(description="The version of this format.")] = SCHEMA
    id: Annotated[
        str | None,
        Meta(
            description="Reddit's fullname, as in `t1_k3x9a1`; Lemmy's `ap_id`; or `PLATFORM:ID`."
        ),
    ] = None
    body: Annotated[str, Meta(description="Markdown, with HTML entities already unescaped.")]
    author: Annotated[str | None, Meta(description="Null for a deleted account.")] = None
    subreddit: Annotated[str | None, Meta(description="Without `r/`.")] = None
    link_id: Annotated[str | None, Meta(description="The post's id.")] = None
    parent_id: Annotated[str | None, Meta(description="The id of what it answers.")] = None
    created_utc: Annotated[int | None, Meta(description="Seconds since 1970.")] = None
    parent_text: Annotated[
        str | None, Meta(description="Read when the parent isn't stored: the post's title, say.")
    ] = None
    marker_cut: Annotated[
        bool, Meta(description="True for a data set's row, whose lack of `/s` tells nothing.")
    ] = False
    link_title: Annotated[str | None, Meta(description="The post's title, for reviewers.")] = None
    platform: Annotated[
        str, Meta(description="`reddit`, `lemmy`, `piefed`, `unknown`, or your own.")
    ] = REDDIT
    permalink: Annotated[
        str | None, Meta(description="An http or https link. For Reddit we can make one.")
    ] = None
    type: Annotated[
        Literal["comment", "deletion", "restoration"],
        Meta(
            description="A `deletion` erases the comment with this id, now or when it comes. A "
            "`restoration` is a whole comment that may come back after one."
        ),
    ] = "comment"
    edited_utc: Annotated[
        int | None, Meta(description="When it got this text, if that was after it was written.")
    ] = None
    observed_at: Annotated[
        float | None,
        Meta(
            description="When its source saw it in this state, in seconds with a fraction. It puts "
            "deletions and restorations in order. Unset, it is the time of arrival."
        ),
    ] = None
    official: Annotated[
        bool, Meta(description="A moderator or an admin wrote it as such. It is never flagged.")
    ] = False
    approved: Annotated[
        bool,
        Meta(
            description="Moderators have approved it, or set it to ignore reports. Its flag is "
            "not actionable."
        ),
    ] = False
    threaded: Annotated[
        bool, Meta(description="False where the source doesn't say what a comment answers.")
    ] = True

    @classmethod
    def deletion(cls, comment_id: str, platform: str = REDDIT) -> Self:
        return cls(id=comment_id, body="", platform=platform, type="deletion")

    @property
    def deleted(self) -> bool:
        """Whether it is a deletion, or its text is a notice of removal or a tool's filler."""
        if self.type == "deletion":
            return True
        if "]" not in self.body and "Redact" not in self.body:
            return False
        end = self.body[-_LONGEST_NOTICE:].strip()
        if len(self.body) <= _LONGEST_NOTICE and _REMOVAL_NOTICE.fullmatch(end):
            return True
        return "Redact" in end and bool(_OVERWRITTEN.search(end))

    @property
    def hidden(self) -> bool:
        """Reddit writes this for a reader whom the author has blocked. The comment still exists."""
        return self.body.strip() == "[unavailable]"

    @property
    def textless(self) -> bool:
        """Whether there is nothing of the author's to score."""
        return self.deleted or self.hidden

    @property
    def bare(self) -> bool:
        """Whether it says neither where nor when it was written, as an edit need not."""
        return self.subreddit is None and self.created_utc is None

    @property
    def author_key(self) -> str | None:
        name = self.author and author_or_none(self.author)
        return name and name_key(self.platform, name)

    @property
    def subreddit_key(self) -> str | None:
        return self.subreddit and name_key(self.platform, self.subreddit)

    @property
    def answered_id(self) -> str | None:
        """The id of the comment that it answers. None if it answers the post, or doesn't say."""
        parent = self.parent_id
        return None if not parent or parent == self.link_id or parent.startswith("t3_") else parent

    @property
    def link(self) -> str | None:
        return self.permalink or permalink(self.link_id, self.id)


def permalink(link_id: str | None, comment_id: str | None) -> str | None:
    if not link_id or not comment_id or not comment_id.startswith("t1_"):
        return None
    post, comment = link_id[3:], comment_id[3:]
    if not ((post + comment).isascii() and (post + comment).isalnum()):
        post, comment = quote(post, safe=""), quote(comment, safe="")
    return f"https://www.reddit.com/comments/{post}/_/{comment}/"


def subreddit_name(written: str) -> str:
    """`boardgames` from `r/boardgames` or `/r/boardgames/`."""
    return written.strip().strip("/").removeprefix("r/").removeprefix("R/")


def author_name(written: str) -> str:
    """`some_name` from `u/some_name` or `/u/some_name/`."""
    return written.strip().strip("/").removeprefix("u/").removeprefix("U/")


def typed_author_keys(written: str) -> set[str]:
    """What a typed name may be stored as. A file from Reddit may have an @ in a name, too."""
    name = author_name(written)
    return {typed_key(name), name.lower()}


def typed_subreddit_key(written: str) -> str:
    return typed_key(subreddit_name(written))


def author_or_none(written: str) -> str | None:
    """`author_name`, unless what is written stands for a deleted account."""
    name = author_name(written)
    return None if name in _NOBODY else name


def comment_ids(written: str) -> set[str]:
    """What a comment may be stored as, from its id, its fullname or its permalink."""
    link = None if _ANOTHER_SITE.match(written.strip()) else _PERMALINK.search(written)
    name = link[1] if link else written.strip()
    return {name, other_spelling(name)}


def other_spelling(comment_id: str) -> str:
    """The id with Reddit's prefix dropped or added. People and old tombstones use both."""
    return comment_id[3:] if comment_id.startswith("t1_") else f"t1_{comment_id}"
