"""The part of a document that its vector reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from deadpan.features.arrays import Integers, edges_of
from deadpan.features.text.tokens import END, token_codes


@dataclass(frozen=True)
class Window:
    """How much of a document its vector reads, and when the vector is made again."""

    comments: int
    tokens: int
    longest_wait: int
    """The most comments between two refreshes; until then a document must double."""

    def __post_init__(self) -> None:
        if min(self.comments, self.tokens, self.longest_wait) < 1:
            raise ValueError("a window's sizes must be at least 1")

    @property
    def reach(self) -> int:
        """How many of a document's newest comments its current vector may have read."""
        return self.comments + self.longest_wait

    def refresh_point(self, comments: int) -> int:
        """The length at which a document now `comments` long last had its vector made.

        It follows from the count alone, so batches, restarts and the clock can't move it.
        """
        if comments >= self.longest_wait:
            return comments - comments % self.longest_wait
        return 1 << (comments.bit_length() - 1) if comments else 0

    def enough_of(self, newest_first: Iterable[str]) -> list[str]:
        """Take cleaned comments until they fill the window, and return them oldest first."""
        taken, room = [], self.tokens
        for text in islice(newest_first, self.comments):
            taken.append(text)
            room -= text[-20 * self.tokens :].count(" ") + 1  # Each word is a token at least.
            if room <= 0:
                break
        return taken[::-1]

    def read(self, documents: Sequence[Sequence[str]]) -> list[list[Integers]]:
        """For each document, the token codes of the newest comments that fit, oldest first."""
        newest = [texts[-self.comments :] for texts in documents]
        # No run of tokens is this long in characters, bar junk; it bounds the work.
        codes = token_codes([text[-20 * self.tokens :] for texts in newest for text in texts])
        return [self._fitting(codes[first:last]) for first, last in pairwise(edges_of(newest))]

    def _fitting(self, comments: Sequence[Integers]) -> list[Integers]:
        kept, room = [], self.tokens
        for comment in reversed(comments):
            kept.append(comment[-room:])
            room -= len(comment) + 1
            if room <= 0:
                break
        return kept[::-1]


def joined(comments: Sequence[Sequence[str]]) -> list[str]:
    """One run of tokens, with `END` after each comment."""
    tokens: list[str] = []
    for comment in comments:
        tokens += comment
        tokens.append(END)
    return tokens
