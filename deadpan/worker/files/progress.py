"""How much of a file has been read: a bar on a terminal, and elsewhere a line each minute."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from deadpan.worker.files.lines import LineFile
from deadpan.worker.output import printable
from deadpan.worker.service.lifecycle import Every

log = logging.getLogger(__name__)


@contextmanager
def file_progress(file: LineFile, purpose: str = "") -> Iterator[Callable[[], None]]:
    """Gives a function to call now and then. `purpose` tells one reading from another."""
    title = ", ".join(filter(None, [purpose, printable(Path(file.name).name)]))
    console = Console(stderr=True)
    if not console.is_terminal:
        minute = Every(60)
        minute.due()

        def log_progress() -> None:
            if file.size and minute.due():
                log.info("%s: %.0f%% read.", title, 100 * file.bytes_read / file.size)

        yield log_progress
        return
    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(title, total=file.size)
        yield lambda: bar.update(task, completed=file.bytes_read)
