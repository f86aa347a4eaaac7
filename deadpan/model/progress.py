"""Progress of long work: a bar on a terminal, a line now and then elsewhere."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

log = logging.getLogger(__name__)
T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 60


def progress(steps: Sequence[T], description: str) -> Iterator[T]:
    console = Console(stderr=True)
    if console.is_terminal:
        yield from track(steps, description, console=console)
        return
    last_line = time.monotonic()
    for done, step in enumerate(steps):
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            log.info("%s: %d of %d.", description, done, len(steps))
            last_line = time.monotonic()
        yield step


def in_batches(rows: Sequence[T], description: str, size: int = 1024) -> Iterator[Sequence[T]]:
    for start in progress(range(0, len(rows), size), description):
        yield rows[start : start + size]
