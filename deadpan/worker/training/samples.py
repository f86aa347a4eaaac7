"""Random samples of a stream, and the threads that are held out from training."""

import heapq
import zlib
from collections.abc import Sequence
from typing import Self

import msgspec

from deadpan.messages.comment import Comment

RANKS = 2**62
_GOLDEN_STEP = 0x278DDE6E5FD29F05  # Multiples of this spread evenly over the ranks.
ThreadPosition = tuple[int, int]
"""A thread's time, or 0, and then its hash."""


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


class Split(msgspec.Struct):
    """It remembers only the threads that hold a marker. Any other comment goes by its own time."""

    everything: bool = False
    by_thread: bool = True
    """False where the markers lie in so few threads that each comment must count as its own."""
    marked_threads: dict[str, bool] = {}
    first_dated: ThreadPosition | None = None
    first_undated: ThreadPosition | None = None

    @classmethod
    def of(cls, marked: Sequence[Comment], share: float) -> Self:
        """Hold out the threads of about `share` of the `marked` comments."""
        if share >= 1:
            return cls(everything=True)
        split = cls()
        split._cut(marked, share)
        if sum(map(split.holds_out, marked)) > 2 * share * len(marked):
            split = cls(by_thread=False)
            split._cut(marked, share)
        return split

    def thread(self, comment: Comment) -> str:
        """Where no thread is named, repeats of a text at least stay together."""
        return (self.by_thread and (comment.link_id or comment.parent_text)) or comment.body

    def holds_out(self, comment: Comment) -> bool:
        if self.everything:
            return True
        thread = self.thread(comment)
        if (known := self.marked_threads.get(thread)) is not None:
            return known
        return self._is_past_the_cut(_place(thread, comment.created_utc))

    def _cut(self, marked: Sequence[Comment], share: float) -> None:
        places: dict[str, ThreadPosition] = {}
        for comment in sorted(marked, key=lambda c: (not c.created_utc, c.created_utc or 0)):
            thread = self.thread(comment)
            places.setdefault(thread, _place(thread, comment.created_utc))
        ordered = sorted(places[self.thread(comment)] for comment in marked)
        self.first_dated = _first_of_the_last([place for place in ordered if place[0]], share)
        self.first_undated = _first_of_the_last([place for place in ordered if not place[0]], share)
        self.marked_threads = {name: self._is_past_the_cut(at) for name, at in places.items()}

    def _is_past_the_cut(self, place: ThreadPosition) -> bool:
        first = self.first_dated if place[0] else self.first_undated
        return first is not None and place >= first


def _place(thread: str, created_utc: int | None) -> ThreadPosition:
    return created_utc or 0, zlib.crc32(thread.encode())


def _first_of_the_last(ordered: Sequence[ThreadPosition], share: float) -> ThreadPosition | None:
    count = round(share * len(ordered))
    return ordered[-count] if count else None
