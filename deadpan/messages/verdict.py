"""A verdict is what we think of one comment. A flag is a verdict with `flagged` true."""

import math
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

from deadpan.features.text.tone import Tone
from deadpan.messages.comment import SCHEMA
from deadpan.messages.names import REDDIT, name_key

Source = Literal["live", "backfill", "adhoc"]
SCORE_STEPS = 1000
"""Scores are counted, and kept past their comments, in steps of one part in this many."""


class KnownContext(msgspec.Struct, frozen=True):
    """What was known when the comment was scored."""

    author_comments: Annotated[int, Meta(description="The author's earlier comments.")]
    subreddit_comments: Annotated[int, Meta(description="The subreddit's earlier comments.")]
    parent: Annotated[bool, Meta(description="Whether we had the parent comment or the title.")]


class EvidenceSpan(msgspec.Struct, frozen=True):
    """A phrase that raised the score."""

    start: Annotated[int, Meta(description="The first code point in the body, from 0.")]
    end: Annotated[int, Meta(description="One past the last.")]
    weight: Annotated[
        float, Meta(description="How far the log-odds fall when the phrase is removed.")
    ]


class Evidence(msgspec.Struct, frozen=True):
    """Where a score came from. The four numbers after `spans` add up to its log-odds."""

    body_sha256: Annotated[
        str, Meta(description="Of the body as scored, in UTF-8. After an edit, spans won't fit.")
    ]
    spans: Annotated[
        list[EvidenceSpan],
        Meta(description="Up to three phrases that raised the score, the strongest first."),
    ]
    text: Annotated[float, Meta(description="The log-odds from the text alone.")]
    author: Annotated[float, Meta(description="Added by the author's past comments and markers.")]
    subreddit: Annotated[float, Meta(description="Added by the subreddit's past comments.")]
    conversation: Annotated[
        float, Meta(description="Added by what it answers, and by an exchange of replies.")
    ] = 0.0


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """A message on the flags topic, or a line of output. What the input lacks is null."""

    schema: Annotated[int, Meta(description="The version of this format.")] = SCHEMA
    comment_id: Annotated[str | None, Meta(description="The comment's id; the message's key.")]
    subreddit: Annotated[str | None, Meta(description="As the input spelt it.")]
    author: Annotated[str | None, Meta(description="As the input spelt it, without `u/`.")]
    link_id: Annotated[str | None, Meta(description="The post's id.")]
    parent_id: Annotated[str | None, Meta(description="The id of what it answers.")]
    permalink: Annotated[str | None, Meta(description="A link to the comment.")]
    created_utc: Annotated[int | None, Meta(description="When it was written, in seconds.")]
    scored_at: Annotated[int, Meta(description="When it was scored, in seconds.")]
    source: Annotated[Source, Meta(description="`adhoc` comes from `score` and `serve`.")]
    model: Annotated[str, Meta(description="The bundle's name and the start of its hash.")]
    score: Annotated[
        float, Meta(description="How sarcastic it looks, from 0 to 1. It is not a probability.")
    ]
    threshold: Annotated[float, Meta(description="The threshold in force for this subreddit.")]
    marker: Annotated[bool, Meta(description="The author closed a statement with `/s`.")]
    flagged: Annotated[
        bool, Meta(description="Its score reached the threshold, or the policy flags its tone.")
    ]
    actionable: Annotated[
        bool, Meta(description="Flagged, live and not in shadow mode. Bots act on this alone.")
    ]
    reason: Annotated[
        str,
        Meta(description="Why it was flagged or not, in at most 100 characters.", max_length=100),
    ]
    context: Annotated[KnownContext, Meta(description="What was known when it was scored.")]
    evidence: Annotated[
        Evidence | None, Meta(description="Present on flags, and on all that `serve` scores.")
    ] = None
    tone: Annotated[
        Tone | None,
        Meta(
            description="What the author signalled: `sarcasm` is a marker, `mocking` alternating "
            'case, `joke` `/j` or `/hj`, and `serious` `/srs`, `/gen` or "not /s".'
        ),
    ] = None
    line: Annotated[
        int | None,
        Meta(description="Where its row starts in a file, from 1. In JSON or Parquet, its number."),
    ] = None
    platform: Annotated[
        str, Meta(description="Where the comment was read. A Reddit bot must skip the others.")
    ] = REDDIT
    probability: Annotated[
        float | None,
        Meta(
            description="The chance that a reader would call it sarcastic, leaving any marker "
            "aside. Null from a bundle that was not calibrated on grades."
        ),
    ] = None
    hostility: Annotated[
        float | None,
        Meta(
            description="The chance that it mocks, belittles or insults someone in the "
            "conversation, sarcastically or not. Null from a bundle that was not trained for it."
        ),
    ] = None

    @property
    def subreddit_key(self) -> str | None:
        return self.subreddit and name_key(self.platform, self.subreddit)

    @property
    def cause(self) -> Literal["score", "marker", "mocking"]:
        """What raised this flag. A high score comes first."""
        if self.score >= self.threshold:
            return "score"
        return "marker" if self.marker else "mocking"


class ScoredComment(NamedTuple):
    """A verdict, with the text that a person needs beside it."""

    verdict: Verdict
    body: str


def score_step(score: float) -> int:
    """The score in whole steps, rounded down."""
    return math.floor(score * SCORE_STEPS + 1e-6)
