"""Which threads are held out from training: the newest or, without dates, some at random."""

import zlib
from collections.abc import Sequence
from typing import Self

import msgspec

from deadpan.messages.comment import Comment

Place = tuple[int, int]
"""A thread's time, or 0, and then its hash."""


class Split(msgspec.Struct):
    """It remembers only the threads that hold a marker. Any other comment goes by its own time."""

    everything: bool = False
    by_thread: bool = True
    """False where the markers lie in so few threads that each comment must count as its own."""
    marked_threads: dict[str, bool] = {}
    first_dated: Place | None = None
    first_undated: Place | None = None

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
        places: dict[str, Place] = {}
        for comment in sorted(marked, key=lambda c: (not c.created_utc, c.created_utc or 0)):
            thread = self.thread(comment)
            places.setdefault(thread, _place(thread, comment.created_utc))
        ordered = sorted(places[self.thread(comment)] for comment in marked)
        self.first_dated = _first_of_the_last([place for place in ordered if place[0]], share)
        self.first_undated = _first_of_the_last([place for place in ordered if not place[0]], share)
        self.marked_threads = {name: self._is_past_the_cut(at) for name, at in places.items()}

    def _is_past_the_cut(self, place: Place) -> bool:
        first = self.first_dated if place[0] else self.first_undated
        return first is not None and place >= first


def _place(thread: str, created_utc: int | None) -> Place:
    return created_utc or 0, zlib.crc32(thread.encode())


def _first_of_the_last(ordered: Sequence[Place], share: float) -> Place | None:
    count = round(share * len(ordered))
    return ordered[-count] if count else None
