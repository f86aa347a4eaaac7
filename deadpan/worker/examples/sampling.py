"""Random samples of a stream, in memory that depends only on the sample's size."""

import heapq

import msgspec

from deadpan.messages.comment import Comment

RANKS = 2**62
_GOLDEN_STEP = 0x278DDE6E5FD29F05  # Multiples of this spread evenly over the ranks.


class Candidate(msgspec.Struct, frozen=True, array_like=True):
    """A comment that might become an example."""

    number: int
    """Its place in the input. No two have the same."""
    comment: Comment
    source: int = 0
    """Which of the files it is from."""
    answer: bool | None = None
    """Whether a moderator found it sarcastic."""

    def rank(self, seed: int) -> int:
        """As good as random, below `RANKS`, and the same on every run."""
        return (self.number + seed * 7919 + 1) * _GOLDEN_STEP % RANKS


class Sample(msgspec.Struct):
    """Keeps the `size` candidates of lowest rank."""

    size: int
    heap: list[tuple[int, Candidate]] = []

    def would_keep(self, rank: int) -> bool:
        return len(self.heap) < self.size or (self.size > 0 and -rank > self.heap[0][0])

    def add(self, rank: int, candidate: Candidate) -> None:
        add = heapq.heappush if len(self.heap) < self.size else heapq.heappushpop
        add(self.heap, (-rank, candidate))

    def kept(self) -> list[Candidate]:
        """Lowest rank first. A comment that came twice is here once."""
        ordered = [candidate for _, candidate in sorted(self.heap, reverse=True)]
        return list({c.comment.id or c.number: c for c in ordered}.values())
