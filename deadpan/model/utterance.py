"""A comment as the model sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from deadpan.features.text.cleaning import Cleaned
from deadpan.features.users.documents import EVERYONE, Counts, Key, TextProbabilities

UNSURE = 2
"""The grade of a comment that could as well be sarcastic as not. No figure counts such a one."""


class Mark(NamedTuple):
    """What a stored comment adds to its documents' counts, and to which documents."""

    author: str | None
    subreddit: str | None
    marked: bool | None
    network: str
    text_probabilities: TextProbabilities | None = None


@dataclass(frozen=True, slots=True)
class Utterance:
    cleaned: Cleaned
    author: str | None = None
    """Lower-cased, as is `subreddit`."""
    subreddit: str | None = None
    parent: str | None = None
    """The cleaned text that this answers."""
    marked: bool | None = None
    """What this adds to its author's record, once it has been scored; None adds nothing."""
    joins: bool = True
    """Whether it joins the documents at all. A deleted or repeated comment doesn't."""
    network: str = ""
    """Whose base rate of markers applies. It is empty for Reddit."""
    is_reply: bool | None = None
    """Whether it answers a comment, and not the post. None if its source doesn't say."""
    trades_replies: bool = False
    """Whether it answers someone else's answer to its own author."""
    text_probabilities: TextProbabilities | None = None
    """A scorer fills in these two, if its bundle makes use of history."""
    parent_probabilities: TextProbabilities | None = None

    @property
    def keys(self) -> list[Key]:
        return document_keys(self.author, self.subreddit, self.network)

    @property
    def counts(self) -> Counts:
        return comment_counts(self.marked, self.text_probabilities)


@dataclass(frozen=True, slots=True)
class Example:
    """An utterance whose truth is known, from its author's marker or from a reader's grade."""

    utterance: Utterance
    label: bool
    created_utc: int | None = None
    grade: int | None = None
    """From 0 to 4. The label is true above `UNSURE`."""
    weight: float = 1.0
    """How many comments this one stands for. With 0 it teaches, and counts in no figure."""
    id: str | None = None
    thread: str | None = None
    hostile: bool | None = None
    """Whether it mocks, belittles or insults someone in the conversation. None if unknown."""

    def as_history(self) -> Utterance:
        """With its label counting as a marker would. A grade is a reader's, so it doesn't count."""
        return replace(self.utterance, marked=self.label) if self.grade is None else self.utterance


def document_keys(author: str | None, subreddit: str | None, network: str) -> list[Key]:
    """The documents that a comment belongs to. The first is that of its whole network."""
    keys = [Key("all", network) if network else EVERYONE]
    if author:
        keys.append(Key("user", author))
    if subreddit:
        keys.append(Key("subreddit", subreddit))
    return keys


def comment_counts(
    marked: bool | None, text_probabilities: TextProbabilities | None = None
) -> Counts:
    sums = (1, *text_probabilities) if text_probabilities else (0, 0, 0)
    return Counts(1, int(marked is not None), int(bool(marked)), *sums)


def tally(comments: Iterable[Mark]) -> dict[Key, Counts]:
    """What comments add to each document's counts."""
    totals: dict[Key, Counts] = {}
    for author, subreddit, marked, network, text_probabilities in comments:
        counts = comment_counts(marked, text_probabilities)
        for key in document_keys(author, subreddit, network):
            totals[key] = totals[key].plus(counts) if key in totals else counts
    return totals
