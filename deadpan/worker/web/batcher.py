"""Doing the work of several waiting threads in one pass, which costs little more than one's."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_MOST_ITEMS = 256
_MOST_PAUSES = 10


class RequestBatcher(Generic[T, R]):
    """`work` gives one result for each item.

    If the last pass served several threads, they will probably ask again. The next pass starts
    once as many have, or `pause` seconds go by with no newcomer, or after `_MOST_PAUSES` pauses.
    """

    def __init__(self, work: Callable[[Sequence[T]], Sequence[R]], pause: float = 0) -> None:
        self._work, self._pause = work, pause
        self._expected = 0
        """How many requests the next pass hopes for."""
        self._all_here = threading.Event()
        self._waiting: deque[tuple[Sequence[T], Future[list[R]]]] = deque()
        self._changed = threading.Condition()
        self._busy = False

    def run(self, items: Sequence[T]) -> list[R]:
        """Blocks until these items are done, by this thread or another."""
        ours: Future[list[R]] = Future()
        self._waiting.append((items, ours))
        if len(self._waiting) >= self._expected:
            self._all_here.set()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: ours.done() or not self._busy)
                if ours.done():
                    return ours.result()
                self._busy = True
            try:
                self._serve_waiting()
            finally:
                with self._changed:
                    self._busy = False
                    self._changed.notify_all()

    def _wait_for_batch(self) -> None:
        for _ in range(_MOST_PAUSES):
            before = len(self._waiting)
            if self._all_here.wait(self._pause) or len(self._waiting) == before:
                return

    def _serve_waiting(self) -> None:
        if self._pause and self._expected:
            self._wait_for_batch()
        requests: list[tuple[Sequence[T], Future[list[R]]]] = []
        everything: list[T] = []
        while self._waiting and len(everything) < _MOST_ITEMS:
            requests.append(self._waiting.popleft())
            everything += requests[-1][0]
        try:
            results = iter(self._work(everything))
        except Exception as error:
            for _, future in requests:
                future.set_exception(error)
            return
        self._all_here.clear()
        self._expected = len(self._waiting) + len(requests) if len(requests) > 1 else 0
        for items, future in requests:
            future.set_result([next(results) for _ in items])
