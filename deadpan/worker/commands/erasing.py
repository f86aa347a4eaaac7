"""`forget`."""

import logging
import time
from typing import Annotated

import typer

from deadpan.errors import Outage, UserError
from deadpan.messages.comment import author_name, comment_ids
from deadpan.messages.times import iso_time
from deadpan.worker.commands.options import Config
from deadpan.worker.settings import Settings, load_settings

log = logging.getLogger(__name__)


def forget(
    author: Annotated[str | None, typer.Option(metavar="NAME", help="All that they wrote.")] = None,
    comment: Annotated[
        str | None, typer.Option(metavar="ID", help="One comment, by its id or permalink.")
    ] = None,
    config: Config = None,
) -> None:
    """Erase an author or a comment from the database, for good."""
    from deadpan.worker.store.erasure import forget_author, forget_comments
    from deadpan.worker.store.opening import open_store

    if bool(author) == bool(comment):
        raise UserError("Give either --author NAME or --comment ID.")
    settings = load_settings(config)
    now = int(time.time())
    with open_store(settings) as database:
        if author:
            erased = forget_author(database, author_name(author).lower(), now)
        else:
            erased = forget_comments(database, comment_ids(comment or ""), now)
        log.info(
            "Erased %d comment%s from %s. Replaying the same input will store nothing of it.",
            erased,
            "" if erased == 1 else "s",
            database,
        )
    log.info("%s", _copies_in_kafka(settings, now))


def _copies_in_kafka(settings: Settings, now: int) -> str:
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
    return f"Copies in Kafka will have expired by {iso_time(now + seconds)} UTC."
