"""`reviewers add`, `reviewers list` and `reviewers remove`."""

import logging
import re
import time
from typing import Annotated

import typer
from rich.table import Table

from deadpan.errors import UserError
from deadpan.messages.comment import author_name
from deadpan.messages.names import shown_name
from deadpan.messages.times import iso_time
from deadpan.worker.commands.help import Command, Group
from deadpan.worker.commands.options import Config, OutputFormat, Subreddits, subreddit_keys
from deadpan.worker.output import Format, cell, print_table, write_lines
from deadpan.worker.settings import load_settings

log = logging.getLogger(__name__)
app = typer.Typer(cls=Group, help="Give moderators tokens of their own for the review page.")
Name = Annotated[str, typer.Argument(help="Shown beside their answers.")]


@app.command(cls=Command)
def add(name: Name, subreddit: Subreddits = None, config: Config = None) -> None:
    """Print a new token, which sees and answers only these subreddits."""
    from deadpan.worker.store.opening import open_store
    from deadpan.worker.store.reviewers import add_reviewer

    key, subreddits = _key(name), subreddit_keys(subreddit)
    if not subreddits:
        raise UserError("Name the subreddits that they moderate, as in -r boardgames.")
    with open_store(load_settings(config)) as database:
        typer.echo(add_reviewer(database, key, subreddits, int(time.time())))
    log.info("That is %s's token. It can't be shown again. Every API route now needs one.", key)


@app.command("list", cls=Command)
def list_reviewers(form: OutputFormat = Format.AUTO, config: Config = None) -> None:
    """Show each reviewer and their subreddits."""
    from deadpan.worker.store.opening import open_store
    from deadpan.worker.store.reviewers import all_reviewers

    with open_store(load_settings(config)) as database:
        stored = all_reviewers(database).values()
    reviewers = [r._replace(subreddits=tuple(map(shown_name, r.subreddits))) for r in stored]
    if not reviewers:
        log.info("There are no reviewers. deadpan reviewers add makes one.")
    elif form.is_table:
        table = Table("Name", "Subreddits", "Added", box=None)
        for name, subreddits, added_at in reviewers:
            table.add_row(cell(name), cell(", ".join(subreddits)), iso_time(added_at or 0))
        print_table(table)
    else:
        write_lines(reviewer._asdict() for reviewer in reviewers)


@app.command(cls=Command)
def remove(name: Name, config: Config = None) -> None:
    """Stop their token at once. Their answers stay."""
    from deadpan.worker.store.opening import open_store
    from deadpan.worker.store.reviewers import remove_reviewer

    key, settings = _key(name), load_settings(config)
    with open_store(settings) as database:
        if not remove_reviewer(database, key):
            raise UserError(f"There is no reviewer {key}: see deadpan reviewers list.")
        log.info("Removed %s.", key)


def _key(written: str) -> str:
    name = author_name(written).lower()
    if not re.fullmatch(r"[\w.@-]{1,100}", name):
        raise UserError(f"{written[:100]!r} can't be a name: use letters, digits and _ . @ -")
    return name
