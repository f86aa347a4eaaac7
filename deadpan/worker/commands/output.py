"""Standard output: JSON Lines for a program, a table for a person."""

import csv
import io
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum

import msgspec
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from deadpan.messages.dead_letter import Rejection
from deadpan.messages.names import community_label, shown_name
from deadpan.messages.times import iso_time
from deadpan.messages.verdict import ScoredComment, Verdict
from deadpan.worker.batch import log_rejections
from deadpan.worker.files.writer import Layout, Record, csv_cell
from deadpan.worker.service.logs import printable

log = logging.getLogger(__name__)
_SHOWN_CHARACTERS = 300
_CAUSES = {"score": "score", "marker": "/s", "mocking": "mock"}
_PARENT_CHARACTERS = 120
_OF_VERDICT = {
    **dict.fromkeys(("comment_id", "subreddit", "author", "permalink"), str),
    "created_utc": int,
    **dict.fromkeys(("score", "threshold"), float),
    **dict.fromkeys(("flagged", "marker"), bool),
    **dict.fromkeys(("tone", "reason", "model", "platform"), str),
    "probability": float,
}
FLAGS_LAYOUT = Layout(_OF_VERDICT | {"body": str, "parent_text": str, "hostility": float})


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
    """Users' text for a table: never markup."""
    text = text or ""
    shown = printable(text[:_SHOWN_CHARACTERS]) + ("…" if len(text) > _SHOWN_CHARACTERS else "")
    return Text(shown, style)


def cause_cell(verdict: Verdict) -> Text:
    return Text(_CAUSES[verdict.cause] if verdict.flagged else "", "bold yellow")


def comment_cell(verdict: Verdict, body: str) -> Text:
    """The comment and, under a flag for its score, the phrases that raised that score."""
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
    """A line for each message: JSON, unless `printing_as` says otherwise."""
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


class PrintSink:
    """Prints flags or, with `everything`, all verdicts. Rejections go to the log."""

    def __init__(self, form: Format = Format.AUTO, *, everything: bool = False) -> None:
        self._table, self._everything = form.is_table, everything
        self.printed = 0

    def send(self, verdicts: Sequence[ScoredComment], rejections: Sequence[Rejection] = ()) -> None:
        log_rejections(rejections)
        shown = [scored for scored in verdicts if self._everything or scored.verdict.flagged]
        if shown and self._table:
            print_table(self._as_table(shown))
        elif shown:
            write_lines(scored.verdict for scored in shown)
        self.printed += len(shown)

    def _as_table(self, shown: Sequence[ScoredComment]) -> Table:
        """Fixed widths, so that the tables of successive batches read as one."""
        table = Table(
            Column("Score", width=5),
            Column("Flag", width=5),
            Column("Hostile", width=7),
            Column("Subreddit", width=11, no_wrap=True),
            Column("Author", width=11, no_wrap=True),
            Column("Comment", ratio=1, overflow="fold"),
            box=None,
            expand=True,
            pad_edge=False,
            show_header=not self.printed,
        )
        for verdict, body in shown:
            table.add_row(
                f"{verdict.score:.2f}",
                cause_cell(verdict),
                hostility_cell(verdict),
                cell(verdict.subreddit_key and shown_name(verdict.subreddit_key), "cyan"),
                cell(verdict.author, "dim"),
                comment_cell(verdict, body),
            )
        return table


def flag_record(scored: ScoredComment, parent: str | None) -> Record:
    verdict, body = scored
    values = {name: getattr(verdict, name) for name in _OF_VERDICT}
    return values | {"body": body, "parent_text": parent, "hostility": verdict.hostility}


def flags_table(page: Sequence[tuple[ScoredComment, str | None]], *, show_header: bool) -> Table:
    """One wide column, so that a link fits on a line."""
    table = Table(
        Column("Score", width=5),
        Column("Flag", width=5),
        Column("Hostile", width=7),
        Column("Comment", ratio=1, overflow="fold"),
        box=None,
        expand=True,
        pad_edge=False,
        show_header=show_header,
    )
    for (verdict, body), parent in page:
        written = verdict.created_utc and iso_time(verdict.created_utc)
        about = (
            verdict.subreddit and community_label(verdict.subreddit_key or ""),
            verdict.author,
            written,
        )
        lines = [cell(", ".join(part for part in about if isinstance(part, str)), "cyan")]
        if parent:
            cut = "…" if len(parent) > _PARENT_CHARACTERS else ""
            lines.append(cell(f"Re: {parent[:_PARENT_CHARACTERS]}{cut}", "dim"))
        lines += [comment_cell(verdict, body), cell(verdict.permalink, "dim")]
        entry = Text("\n").join(line for line in lines if line).append("\n")
        table.add_row(f"{verdict.score:.2f}", cause_cell(verdict), hostility_cell(verdict), entry)
    return table
