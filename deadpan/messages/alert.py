"""An alert says that one conversation is getting personal."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from deadpan.messages.comment import SCHEMA
from deadpan.messages.names import name_key

AlertOutcome = Literal["needed", "not_needed"]


class Alert(msgspec.Struct, frozen=True, kw_only=True):
    """A message on the alerts topic, or a line of `deadpan alerts`. It holds ids, and no text."""

    schema: Annotated[int, Meta(description="The version of this format.")] = SCHEMA
    id: Annotated[str, Meta(description="The alert's id; the message's key.")]
    platform: Annotated[str, Meta(description="Where the comments were read.")]
    subreddit: Annotated[str | None, Meta(description="As the input spelt it.")]
    link_id: Annotated[str | None, Meta(description="The post's id.")]
    permalink: Annotated[str | None, Meta(description="A link to the first hostile comment.")]
    comment_ids: Annotated[list[str], Meta(description="The conversation, in order of writing.")]
    hostile_comment_ids: Annotated[
        list[str], Meta(description="The comments that count toward the alert, in the same order.")
    ]
    people: Annotated[int, Meta(description="How many known authors wrote the comments.")]
    raised_at: Annotated[
        int, Meta(description="When the comment that raised it was written, in seconds.")
    ]
    updated_at: Annotated[int, Meta(description="When its last hostile comment was written.")]
    source: Annotated[
        Literal["live", "backfill"], Meta(description="A `backfill` alert is never sent.")
    ]
    actionable: Annotated[
        bool, Meta(description="Live and not in shadow mode. Bots act on this alone.")
    ]
    outcome: Annotated[
        AlertOutcome | None,
        Meta(description="How a moderator closed it. Null while it is open."),
    ] = None
    closed_by: Annotated[str | None, Meta(description="The reviewer, if they have a name.")] = None
    closed_at: Annotated[int | None, Meta(description="When it was closed, in seconds.")] = None

    @property
    def subreddit_key(self) -> str | None:
        return self.subreddit and name_key(self.platform, self.subreddit)
