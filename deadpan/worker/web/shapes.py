"""What each route takes and gives. The OpenAPI description is made from these types."""

from typing import Annotated

import msgspec
from msgspec import Meta, field

from deadpan.messages.values import MAX_NAME, MAX_URL
from deadpan.messages.verdict import Verdict
from deadpan.worker.analysis.quality import Quality
from deadpan.worker.store.queue import FlagCounts, View
from deadpan.worker.store.reviews import Answer, Review

MOST_IN_A_BATCH = 200
MOST_IDS = 400
_TEXT = r"^[^\x00\ud800-\udfff]*$"
_LIST = r"With commas between. A comma within a name is written `\,`."
Name = Annotated[str, Meta(max_length=MAX_NAME, pattern=_TEXT)]
Id = Annotated[str, Meta(max_length=MAX_URL, pattern=_TEXT)]
Names = Annotated[str, Meta(max_length=20_000, pattern=_TEXT, description=_LIST)]
Number = Annotated[int, Meta(ge=0, le=2**62)]


class Nothing(msgspec.Struct):
    """A request with no fields."""


class Error(msgspec.Struct):
    error: str


class About(msgspec.Struct):
    reviewer: str | None
    subreddits: Annotated[
        list[str], Meta(description="Those that the caller may see; empty if all.")
    ]
    model: str
    reads_parent: bool


class ScoreRequest(msgspec.Struct):
    text: str
    parent: str | None = None
    author: Name | None = None
    subreddit: Name | None = None
    platform: Annotated[
        Name | None, Meta(description="Else a name's prefix, `lemmy` for NAME@HOST, or `reddit`.")
    ] = None


class BatchRequest(msgspec.Struct):
    comments: Annotated[list[ScoreRequest], Meta(max_length=MOST_IN_A_BATCH)]


class Verdicts(msgspec.Struct):
    verdicts: list[Verdict]


class FeedbackRequest(msgspec.Struct):
    comment_id: Id
    right: bool


class FlagsRequest(msgspec.Struct):
    subreddit: Name = ""
    before: Number | None = None


class Flag(msgspec.Struct):
    verdict: Verdict
    body: str
    right: bool | None


class Flags(msgspec.Struct):
    flags: list[Flag]
    before: int | None
    subreddits: list[str]


class QueueRequest(View):
    subreddits: Names = ""
    after: Annotated[str, Meta(pattern=r"^([012]_\d{1,12}(\.\d+)?_\d{1,18})?$")] = ""
    spot_check: bool = False
    newer_than: Annotated[
        Number | None, Meta(description="Flags that arrived after this `newest` come first.")
    ] = None


class Opinion(msgspec.Struct):
    """A language model's grade, from 0 for literal to 4 for clear sarcasm."""

    model: str
    grade: int
    hostile: bool


class Item(msgspec.Struct):
    verdict: Verdict
    body: str
    parent: Annotated[str | None, Meta(description="The comment that it answers.")]
    title: Annotated[str | None, Meta(description="The post's.")]
    parent_or_title: Annotated[str | None, Meta(description="Where its source didn't say which.")]
    is_reply: Annotated[bool, Meta(description="False if it is known to answer the post.")]
    reviews: list[Review]
    opinion: Opinion | None
    stamp: Annotated[int, Meta(description="It changes when any of these texts does.")]
    body_stamp: Annotated[int, Meta(description="To give with an answer.")]


class Listed(msgspec.Struct):
    """How many comments the chosen subreddits and menus list."""

    comments: int
    unreviewed: int


class Queue(msgspec.Struct):
    items: list[Item]
    after: Annotated[str | None, Meta(description="For the next page, if there is one.")]
    counts: Annotated[list[FlagCounts], Meta(description="For all that the caller may see.")]
    listed: Listed


class ChangesRequest(View):
    newest: Number
    subreddits: Names = ""
    comment_ids: Annotated[list[Id], Meta(max_length=MOST_IDS)] = field(default_factory=list)
    stamps: Annotated[dict[Id, int], Meta(description="Those of the items, by comment id.")] = (
        field(default_factory=dict)
    )


class Changes(msgspec.Struct):
    newer: Annotated[int, Meta(description="How many of those listed came after `newest`.")]
    reviews: Annotated[dict[str, list[Review]], Meta(description="An erased comment is left out.")]
    counts: list[FlagCounts]
    changed: Annotated[list[Item], Meta(description="Those whose stamp is not the one given.")]
    listed: Listed


class ReviewRequest(msgspec.Struct, forbid_unknown_fields=True):
    comment_id: Id
    answer: Annotated[Answer | None, Meta(description="Null takes the caller's answer back.")]
    reached_by: Annotated[
        View | None, Meta(description="How the queue was fetched. It decides what Results counts.")
    ] = None
    body_stamp: Annotated[
        int | None, Meta(description="The item's. If it has changed, the answer is outdated.")
    ] = None


class Reviews(msgspec.Struct):
    reviews: list[Review]


class QualityRequest(msgspec.Struct):
    subreddits: Names = ""
    precision: Annotated[float, Meta(gt=0, le=1)] = 0.7


class AlertShare(msgspec.Struct):
    """Of a subreddit's closed alerts, those that needed a moderator, with a 95% interval."""

    subreddit: str | None
    open: int
    needed: int
    closed: int
    share: float | None = None
    low: float | None = None
    high: float | None = None


class Results(msgspec.Struct):
    results: list[Quality]
    alerts: list[AlertShare]
    calibrate_options: Annotated[
        list[str], Meta(description="What `calibrate` needs to go by the same settings as we do.")
    ]
