"""`dead-letters list` and `dead-letters resend`."""

import logging

import typer
from rich.table import Column, Table

from deadpan.messages.times import iso_time
from deadpan.worker.commands.options import (
    Command,
    CommandGroup,
    Config,
    OutputFormat,
    read_settings,
)
from deadpan.worker.commands.output import Format, cell, print_table, write_lines

log = logging.getLogger(__name__)
app = typer.Typer(cls=CommandGroup, help="Show or retry the messages that workers rejected.")


@app.command("list", cls=Command)
def list_letters(form: OutputFormat = Format.AUTO, config: Config = None) -> None:
    """Show those that haven't been sent again, each with its cause."""
    from deadpan.worker.kafka.cluster import Cluster
    from deadpan.worker.kafka.dead_letters import waiting_letters

    count = 0
    for letters in waiting_letters(Cluster(read_settings(config))):
        if form.is_table:
            columns = (
                Column(name, ratio=1, overflow="fold") for name in ("From", "Cause", "Message")
            )
            table = Table(
                Column("Rejected", width=16), *columns, box=None, expand=True, show_header=not count
            )
            for letter in letters:
                table.add_row(
                    iso_time(letter.rejected_at),
                    cell(f"{letter.topic}:{letter.partition}:{letter.offset}"),
                    cell(letter.cause),
                    cell(letter.payload[:100].decode(errors="replace")),
                )
            print_table(table)
        else:
            write_lines(letters)
        count += len(letters)
    log.info("Dead letters waiting: %d.", count)


@app.command(cls=Command)
def resend(config: Config = None) -> None:
    """Send each back to the topic that it came from, once."""
    from deadpan.worker.kafka.cluster import Cluster
    from deadpan.worker.kafka.dead_letters import resend_letters

    count = resend_letters(Cluster(read_settings(config)))
    log.info("Sent %d again. Any that are rejected once more will be listed anew.", count)
