"""Standard output: JSON Lines for a program, a table for a person."""

import io
import logging
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from enum import StrEnum

import msgspec
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from deadpan.messages.verdict import Verdict
from deadpan.worker.batch import Judged, Rejection

log = logging.getLogger(__name__)
_SHOWN_CHARACTERS = 300
_CAUSES = {"score": "score", "marker": "/s", "mocking": "mock"}


class Format(StrEnum):
    AUTO = "auto"
    TABLE = "table"
    JSONL = "jsonl"

    @property
    def is_table(self) -> bool:
        return self == Format.TABLE or (self == Format.AUTO and sys.stdout.isatty())


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would obey or that would reorder the text."""
    line = " ".join(text.split())
    if line.isprintable():
        return line
    harmless = "\N{ZERO WIDTH JOINER}"
    return "".join(
        "\N{REPLACEMENT CHARACTER}"
        if unicodedata.category(c) in ("Cc", "Cf", "Cs") and c != harmless
        else c
        for c in line
    )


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


def write_lines(messages: Iterable[object]) -> None:
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(messages))
    sys.stdout.buffer.flush()


def print_table(table: Table) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every locale has every character.
    Console(file=sys.stdout).print(table)


class PrintSink:
    """Prints flags or, with `everything`, all verdicts. Rejections go to the log."""

    def __init__(self, form: Format = Format.AUTO, *, everything: bool = False) -> None:
        self._table, self._everything = form.is_table, everything
        self.printed = 0

    def send(self, verdicts: Sequence[Judged], rejections: Sequence[Rejection] = ()) -> None:
        report_rejections(rejections)
        shown = [judged for judged in verdicts if self._everything or judged.verdict.flagged]
        if shown and self._table:
            print_table(self._as_table(shown))
        elif shown:
            write_lines(judged.verdict for judged in shown)
        self.printed += len(shown)

    def _as_table(self, shown: Sequence[Judged]) -> Table:
        """Fixed widths, so that the tables of successive batches read as one."""
        table = Table(
            Column("Score", width=5),
            Column("Flag", width=5),
            Column("Subreddit", width=13, no_wrap=True),
            Column("Author", width=14, no_wrap=True),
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
                cell(verdict.subreddit, "cyan"),
                cell(verdict.author, "dim"),
                comment_cell(verdict, body),
            )
        return table


def report_rejections(rejections: Sequence[Rejection]) -> None:
    for rejection in rejections:
        log.warning("Rejected %s: %s.", rejection.origin, rejection.cause)
