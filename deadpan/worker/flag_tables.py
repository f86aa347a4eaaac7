"""Stored verdicts, each with its text and its parent's, for a terminal or for a file."""

from collections.abc import Sequence

from rich.table import Column, Table
from rich.text import Text

from deadpan.messages.names import community_label
from deadpan.messages.times import iso_time
from deadpan.worker.batch import Judged
from deadpan.worker.files.writing import Layout, Record
from deadpan.worker.output import cause_cell, cell, comment_cell

_PARENT_CHARACTERS = 120
_OF_VERDICT = {
    **dict.fromkeys(("comment_id", "subreddit", "author", "permalink"), str),
    "created_utc": int,
    **dict.fromkeys(("score", "threshold"), float),
    **dict.fromkeys(("flagged", "marker"), bool),
    **dict.fromkeys(("tone", "reason", "model", "platform"), str),
    "probability": float,
}
LAYOUT = Layout(_OF_VERDICT | {"body": str, "parent_text": str})


def as_record(judged: Judged, parent: str | None) -> Record:
    own = {name: getattr(judged.verdict, name) for name in _OF_VERDICT}
    return own | {"body": judged.body, "parent_text": parent}


def as_table(page: Sequence[tuple[Judged, str | None]], *, show_header: bool) -> Table:
    """One wide column, so that a link fits on a line."""
    table = Table(
        Column("Score", width=5),
        Column("Flag", width=5),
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
        table.add_row(f"{verdict.score:.2f}", cause_cell(verdict), entry)
    return table
