"""A comment as the model sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from deadpan.features.text.cleaning import Cleaned
from deadpan.features.users.documents import EVERYONE, Counts, Key

UNSURE = 2
"""The grade of a comment that could as well be sarcastic as not. No figure counts such a one."""

Mark = tuple[str | None, str | None, bool | None, str]
"""A comment's author, its subreddit, whether it is marked, and its network."""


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

    @property
    def keys(self) -> list[Key]:
        return document_keys(self.author, self.subreddit, self.network)

    @property
    def counts(self) -> Counts:
        return comment_counts(self.marked)


@dataclass(frozen=True, slots=True)
class Example:
    """An utterance whose truth is known, from its author's marker or from a reader's grade."""

    utterance: Utterance
    label: bool
    created_utc: int | None = None
    grade: int | None = None
    """From 0 to 4. The label is true above `UNSURE`."""
    weight: float = 1.0
    """How many comments this one stands for."""
    id: str | None = None
    thread: str | None = None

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


@cache
def comment_counts(marked: bool | None) -> Counts:
    return Counts(comments=1, judged=int(marked is not None), marked=int(bool(marked)))


def tally(comments: Iterable[Mark]) -> dict[Key, Counts]:
    """What comments add to each document's counts."""
    totals: dict[Key, Counts] = {}
    for author, subreddit, marked, network in comments:
        counts = comment_counts(marked)
        for key in document_keys(author, subreddit, network):
            totals[key] = totals[key].plus(counts) if key in totals else counts
    return totals
