"""Standard output: JSON Lines for a program, a table for a person."""

import csv
import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from itertools import starmap

import msgspec
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from deadpan.messages.dead_letter import Rejection
from deadpan.messages.names import shown_name
from deadpan.messages.verdict import ScoredComment, Verdict
from deadpan.worker.batch import log_rejections
from deadpan.worker.files.writer import csv_cell
from deadpan.worker.service.logs import printable

_SHOWN_CHARACTERS = 300
VERDICT_WIDTHS = {"Score": 5, "Flag": 5, "Hostile": 7}
_CAUSES = {"score": "score", "marker": "/s", "mocking": "mock"}


class Format(StrEnum):
    AUTO = "auto"
    TABLE = "table"
    JSONL = "jsonl"
    JSON = "json"
    CSV = "csv"

    @property
    def is_table(self) -> bool:
        return self == Format.TABLE or (self == Format.AUTO and sys.stdout.isatty())


def cell(text: str | None, style: str = "") -> Text:
    """Shorten users' text for a table, where it is never taken for markup."""
    text = text or ""
    shown = printable(text[:_SHOWN_CHARACTERS]) + ("…" if len(text) > _SHOWN_CHARACTERS else "")
    return Text(shown, style)


def verdict_cells(verdict: Verdict) -> list[Text]:
    """Return the cells under `VERDICT_WIDTHS`: the score, the flag's cause and the hostility."""
    cause = Text(_CAUSES[verdict.cause] if verdict.flagged else "", "bold yellow")
    return [Text(f"{verdict.score:.2f}"), cause, hostility_cell(verdict)]


def comment_cell(verdict: Verdict, body: str) -> Text:
    """Show the comment and, if its score flagged it, the phrases that raised the score."""
    shown = cell(body)
    if verdict.flagged and verdict.cause == "score" and verdict.evidence and verdict.evidence.spans:
        phrases = (f'"{body[span.start : span.end]}"' for span in verdict.evidence.spans)
        shown.append("\n").append(cell(f"Cue: {', '.join(phrases)}", "yellow"))
    return shown


def hostility_cell(verdict: Verdict) -> Text:
    if verdict.hostility is None:
        return Text()
    return Text(f"{verdict.hostility:.0%}", "bold red" if verdict.hostility >= 0.5 else "")


def write_bytes(output: bytes) -> None:
    """Writes all of it. Under PYTHONUNBUFFERED, a signal can cut a single write short."""
    left = memoryview(output)
    while left:
        left = left[sys.stdout.buffer.write(left) :]
    sys.stdout.buffer.flush()


class _Messages:
    """How this process prints its messages, and what it has printed so far."""

    form = Format.JSONL
    count = 0
    columns: tuple[str, ...] = ()


@contextmanager
def printing_as(form: Format) -> Iterator[None]:
    """Within the block, `write_lines` writes one JSON array or CSV, if that is what `form` says."""
    _Messages.form, _Messages.count, _Messages.columns = form, 0, ()
    try:
        yield
    finally:
        _Messages.form = Format.JSONL
        if form == Format.JSON:
            write_bytes(b"]\n" if _Messages.count else b"[]\n")


def write_lines(messages: Iterable[object]) -> None:
    """Print a line for each message. It is JSON, unless `printing_as` says otherwise."""
    if _Messages.form == Format.CSV:
        write_bytes(b"".join(map(_as_csv, messages)))
    elif _Messages.form == Format.JSON:
        write_bytes(b"".join(map(_in_array, messages)))
    else:
        write_bytes(msgspec.json.Encoder().encode_lines(messages))


def _in_array(message: object) -> bytes:
    _Messages.count += 1
    return (b"[" if _Messages.count == 1 else b",\n") + msgspec.json.encode(message)


def _as_csv(message: object) -> bytes:
    """A header goes before the first message, and before any that has other fields."""
    fields = msgspec.to_builtins(message)
    header = [] if tuple(fields) == _Messages.columns else [list(fields)]
    _Messages.columns = tuple(fields)
    lines = io.StringIO()
    for row in (*header, fields.values()):
        csv.writer(lines).writerow(printable(csv_cell(value)) for value in row)
    return lines.getvalue().encode()


def print_table(table: Table) -> None:
    console = Console(file=sys.stdout)
    with console.capture() as drawn:
        console.print(table)
    write_bytes(drawn.get().encode(console.encoding, "replace"))  # A locale may lack a character.


def print_words(rows: Sequence[Sequence[str]]) -> None:
    """Print a header and its rows as a table. A cell keeps its indent, and goes on one line."""
    heads, *body = (
        [Text("  " * text.startswith(" ") + printable(text)) for text in row] for row in rows
    )
    table = Table(*(Column(head, overflow="fold") for head in heads), box=None, pad_edge=False)
    for row in body:
        table.add_row(*row)
    print_table(table)


class PagePrinter:
    """Prints a long list page by page: as messages, or as tables that read as one."""

    def __init__(self, form: Format, widths: Mapping[str, int], last: str = "Comment") -> None:
        """`widths` has the fixed columns, by title. The `last` column takes the remaining room."""
        self._is_table, self._widths, self._last = form.is_table, widths, last
        self.printed = 0

    def print(self, messages: Sequence[object], rows: Iterable[Sequence[Text]]) -> None:
        """`rows` has the cells for each message. It is read only for a table."""
        if messages and self._is_table:
            table = Table(box=None, expand=True, pad_edge=False, show_header=not self.printed)
            for title, width in self._widths.items():
                table.add_column(title, width=width, no_wrap=True)
            table.add_column(self._last, ratio=1, overflow="fold")
            for row in rows:
                table.add_row(*row)
            print_table(table)
        elif messages:
            write_lines(messages)
        self.printed += len(messages)


class PrintSink(PagePrinter):
    """Prints flags or, with `everything`, all verdicts. Rejections go to the log."""

    def __init__(self, form: Format = Format.AUTO, *, everything: bool = False) -> None:
        super().__init__(form, VERDICT_WIDTHS | {"Subreddit": 11, "Author": 11})
        self._everything = everything

    def send(self, verdicts: Sequence[ScoredComment], rejections: Sequence[Rejection] = ()) -> None:
        log_rejections(rejections)
        shown = [scored for scored in verdicts if self._everything or scored.verdict.flagged]
        self.print([scored.verdict for scored in shown], starmap(_scored_row, shown))


def _scored_row(verdict: Verdict, body: str) -> list[Text]:
    subreddit = cell(verdict.subreddit_key and shown_name(verdict.subreddit_key), "cyan")
    author = cell(verdict.author, "dim")
    return [*verdict_cells(verdict), subreddit, author, comment_cell(verdict, body)]
