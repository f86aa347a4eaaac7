"""Progress of long work: a bar on a terminal, a line now and then elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

log = logging.getLogger(__name__)
T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 60


@contextmanager
def progress_bar(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call now and then, with how much of `total` is done."""
    console, last_line = Console(stderr=True), time.monotonic()

    def log_progress(done: int) -> None:
        nonlocal last_line
        if total and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            log.info("%s: %.0f%% done.", title, 100 * done / total)
            last_line = time.monotonic()

    if not console.is_terminal:
        yield log_progress
        return
    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)


def progress(steps: Sequence[T], title: str) -> Iterator[T]:
    with progress_bar(title, len(steps)) as show:
        for done, step in enumerate(steps):
            show(done)
            yield step


def in_batches(rows: Sequence[T], description: str, size: int = 1024) -> Iterator[Sequence[T]]:
    for start in progress(range(0, len(rows), size), description):
        yield rows[start : start + size]
