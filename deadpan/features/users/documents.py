"""A document is what one user, or one subreddit, has said so far."""

import math
import operator
from typing import Literal, NamedTuple

Kind = Literal["user", "subreddit", "all"]


class Key(NamedTuple):
    kind: Kind
    name: str


EVERYONE = Key("all", "")
"""The document of all Reddit's comments. It has counts, for the base rate, and no vector."""


PROBABILITY_STEPS = 10_000


class TextProbabilities(NamedTuple):
    """From a comment's words alone, in `PROBABILITY_STEPS`. Whole numbers add up without drift."""

    sarcasm: int
    hostility: int


class Counts(NamedTuple):
    comments: int = 0
    labelled: int = 0
    """Comments of which we know whether the author meant sarcasm."""
    marked: int = 0
    """Judged comments that were sarcastic."""
    scored: int = 0
    """Comments that have `TextProbabilities`. The next two are the sums of those."""
    text_sarcasm: int = 0
    text_hostility: int = 0

    def plus(self, other: "Counts") -> "Counts":
        return Counts._make(map(operator.add, self, other))


RECORD_PRIOR = 2.0
"""An author starts as if they had marked this many comments, at the base rate."""
RECORD_LIMIT = 1.5
"""Keeps a habit of marking from flagging all that its owner writes."""


def record(author: Counts, everyone: Counts) -> float:
    """How far an author's log-odds of sarcasm stand from everyone's; 0 with no evidence.

    One formula fits both a balanced training file and a live stream: where markers are rare, a
    comment without one says almost nothing.
    """
    base_odds = (everyone.marked + 1) / (everyone.labelled - everyone.marked + 100)
    unmarked = author.labelled - author.marked
    shift = math.log1p(author.marked / RECORD_PRIOR) - math.log1p(
        unmarked * base_odds / RECORD_PRIOR
    )
    return max(-RECORD_LIMIT, min(RECORD_LIMIT, shift))
