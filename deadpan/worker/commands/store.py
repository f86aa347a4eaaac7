"""`migrate`, `forget` and `reviewers`: the commands that change the database by hand."""

import logging
import re
import time
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from deadpan.errors import Outage, UserError
from deadpan.messages.comment import author_name
from deadpan.messages.names import shown_name
from deadpan.messages.times import iso_time
from deadpan.worker.commands.options import (
    Command,
    CommandGroup,
    Config,
    OutputFormat,
    Subreddits,
    read_settings,
)
from deadpan.worker.commands.output import Format, cell, print_table, write_lines
from deadpan.worker.platforms.registry import subreddit_keys

if TYPE_CHECKING:
    from deadpan.worker.config.settings import Settings

log = logging.getLogger(__name__)
_NO_LOG = (
    "No erasures are logged in %s. Run this where forget was run, or repeat by hand each forget "
    "since the backup."
)
reviewers_app = typer.Typer(
    cls=CommandGroup, help="Give moderators tokens of their own for the review page."
)
ReviewerName = Annotated[str, typer.Argument(help="Shown beside their answers.")]


def migrate(config: Config = None) -> None:
    """Create the database's schema, or upgrade it to this release's."""
    from deadpan.worker.config.values import write_duration
    from deadpan.worker.store import schema
    from deadpan.worker.store.database import Database
    from deadpan.worker.store.retention import apply_retention_setting, stored_retention

    settings = read_settings(config)
    with Database.from_settings(settings) as database:
        verb = "is now" if schema.migrate(database) else "was already"
        apply_retention_setting(database, settings)
        log.info("The database %s %s at revision %s.", database, verb, schema.revision(database))
        log.info("Its retention is %s.", write_duration(stored_retention(database)))


def forget(
    author: Annotated[
        str | None, typer.Option(metavar="NAME", help="All that they wrote. NAME@HOST on Lemmy.")
    ] = None,
    comment: Annotated[
        str | None, typer.Option(metavar="ID", help="One comment, by its id or permalink.")
    ] = None,
    config: Config = None,
    again: Annotated[
        bool, typer.Option("--again", help="After a restore: repeat the erasures that it undid.")
    ] = False,
) -> None:
    """Erase an author or a comment from the database, for good."""
    from deadpan.worker.store import forget as erasing
    from deadpan.worker.store.schema import open_store

    if bool(author) + bool(comment) + again != 1:
        raise UserError("Give either --author NAME or --comment ID, or else --again alone.")
    settings = read_settings(config)
    with open_store(settings, create=False) as database:
        erasure_log = erasing.erasure_log_of(database, settings)
        if again:
            erased = erasing.forget_again(database, erasure_log)
            log.info("Erased %d comments from %s again.", erased, database)
            if not erasure_log.exists():
                log.warning(_NO_LOG, erasure_log)
            return
        erased, namesakes = erasing.forget(database, erasure_log, author, comment)
    said = f"Erased {erased:,} comment{'' if erased == 1 else 's'} from {database}."
    if not erased:
        said = f"Nothing in {database} matches {author or comment!r}."
    if namesakes:
        names = ", ".join(repr(shown_name(key)) for key in namesakes)
        said += f" Still stored, under the same name elsewhere: {names}. Give one to --author."
    if namesakes and not erased:
        raise UserError(said)
    log.info("%s A replay will store nothing under that %s.", said, "name" if author else "id")
    log.info("%s", _copies_in_kafka(settings))


def _copies_in_kafka(settings: "Settings") -> str:
    from deadpan.worker.kafka.cluster import Cluster
    from deadpan.worker.kafka.topics import longest_life

    unknown = "any copies in Kafka expire with their topics' retention"
    if not settings.kafka_brokers:
        return f"No brokers are set; {unknown}."
    try:
        seconds = longest_life(Cluster(settings))
    except (Outage, UserError) as error:
        return f"{error} So we can't say when, but {unknown}."
    if seconds is None:
        return "Copies in Kafka will never expire: set retention.ms on our topics."
    return f"Copies in Kafka will have expired by {iso_time(int(time.time()) + seconds)} UTC."


@reviewers_app.command(cls=Command)
def add(name: ReviewerName, subreddit: Subreddits = None, config: Config = None) -> None:
    """Print a new token, which sees and answers only these subreddits."""
    from deadpan.worker.store.reviews import add_reviewer
    from deadpan.worker.store.schema import open_store

    key, subreddits = _reviewer_key(name), subreddit_keys(subreddit)
    if not subreddits:
        raise UserError("Name the subreddits that they moderate, as in -r boardgames.")
    with open_store(read_settings(config)) as database:
        typer.echo(add_reviewer(database, key, subreddits, int(time.time())))
    log.info("That is %s's token. It can't be shown again. Every API route now needs one.", key)


@reviewers_app.command("list", cls=Command)
def list_reviewers(form: OutputFormat = Format.AUTO, config: Config = None) -> None:
    """Show each reviewer and their subreddits."""
    from deadpan.worker.store.reviews import all_reviewers
    from deadpan.worker.store.schema import open_store

    with open_store(read_settings(config)) as database:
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


@reviewers_app.command(cls=Command)
def remove(name: ReviewerName, config: Config = None) -> None:
    """Stop their token at once. Their answers stay."""
    from deadpan.worker.store.reviews import remove_reviewer
    from deadpan.worker.store.schema import open_store

    key, settings = _reviewer_key(name), read_settings(config)
    with open_store(settings) as database:
        if not remove_reviewer(database, key):
            raise UserError(f"There is no reviewer {key}: see deadpan reviewers list.")
        log.info("Removed %s.", key)


def _reviewer_key(written: str) -> str:
    name = author_name(written).lower()
    if not re.fullmatch(r"[\w.@-]{1,100}", name):
        raise UserError(f"{written[:100]!r} can't be a name: use letters, digits and _ . @ -")
    return name
