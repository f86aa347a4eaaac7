"""`dead-letters list` and `dead-letters resend`."""

import logging

import typer
from rich.text import Text

from deadpan.messages.dead_letter import DeadLetter
from deadpan.messages.times import iso_time
from deadpan.worker.commands.options import (
    Command,
    CommandGroup,
    Config,
    OutputFormat,
    read_settings,
)
from deadpan.worker.commands.output import Format, PagePrinter, cell

log = logging.getLogger(__name__)
app = typer.Typer(cls=CommandGroup, help="Show or retry the messages that workers rejected.")


@app.command("list", cls=Command)
def list_letters(form: OutputFormat = Format.AUTO, config: Config = None) -> None:
    """Show those that haven't been sent again, each with its cause."""
    from deadpan.worker.kafka.cluster import Cluster
    from deadpan.worker.kafka.dead_letters import waiting_letters

    printer = PagePrinter(form, {"Rejected": 16}, "Cause, origin and message")
    for letters in waiting_letters(Cluster(read_settings(config))):
        printer.print(letters, map(_row, letters))
    log.info("Dead letters waiting: %d.", printer.printed)


def _row(letter: DeadLetter) -> list[Text]:
    origin = f"{letter.topic}:{letter.partition}:{letter.offset}"
    start = letter.payload[:100].decode(errors="replace")
    lines = cell(letter.cause), cell(origin, "dim"), cell(start)
    return [Text(iso_time(letter.rejected_at)), Text("\n").join(lines)]


@app.command(cls=Command)
def resend(config: Config = None) -> None:
    """Send each back to the topic that it came from, once."""
    from deadpan.worker.kafka.cluster import Cluster
    from deadpan.worker.kafka.dead_letters import resend_letters

    count = resend_letters(Cluster(read_settings(config)))
    log.info("Sent %d again. Any that are rejected once more will be listed anew.", count)
