"""`forget`."""

import logging
import time
from typing import Annotated

import typer

from deadpan.errors import Outage, UserError
from deadpan.messages.comment import comment_ids, typed_author_keys
from deadpan.messages.names import shown_name
from deadpan.messages.times import iso_time
from deadpan.worker.commands.options import Config
from deadpan.worker.settings import Settings, load_settings

log = logging.getLogger(__name__)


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
    from deadpan.worker.files.erasure_log import append_erasures, erasure_log_of
    from deadpan.worker.store.erasing_again import Erasure
    from deadpan.worker.store.erasure import forget_author, forget_comments, namesakes
    from deadpan.worker.store.opening import open_store
    from deadpan.worker.store.reading import id_behind
    from deadpan.worker.store.tombstones import digest_of

    if bool(author) + bool(comment) + again != 1:
        raise UserError("Give either --author NAME or --comment ID, or else --again alone.")
    settings = load_settings(config)
    now = int(time.time())
    if again:
        _forget_again(settings, now)
        return
    with open_store(settings, create=False) as database:
        keys = sorted(typed_author_keys(author)) if author else []
        ids = comment_ids(id_behind(database, comment.strip())) if comment else set()
        digests = [digest_of(database, "author", key) for key in keys]
        digests += [digest_of(database, "comment", min(ids))] if ids else []
        append_erasures(erasure_log_of(database, settings), [Erasure(d, now) for d in digests])
        if author:
            erased = sum(forget_author(database, key, now) for key in keys)
        else:
            erased = forget_comments(database, ids, now)
        others = namesakes(database, keys[0]) if author else []
        said = f"Erased {erased:,} comment{'' if erased == 1 else 's'} from {database}."
        if not erased:
            said = f"Nothing in {database} matches {author or comment!r}."
    if others:
        names = ", ".join(repr(shown_name(key)) for key in others)
        said += f" Still stored, under the same name elsewhere: {names}. Give one to --author."
    if others and not erased:
        raise UserError(said)
    log.info("%s A replay will store nothing under that %s.", said, "name" if author else "id")
    log.info("%s", _copies_in_kafka(settings, now))


def _forget_again(settings: Settings, now: int) -> None:
    from deadpan.worker.files.erasure_log import erasure_log_of, read_erasures
    from deadpan.worker.store.erasing_again import erase_again
    from deadpan.worker.store.opening import open_store
    from deadpan.worker.store.positions import set_rewound_at

    with open_store(settings, create=False) as database:
        erasure_log = erasure_log_of(database, settings)
        erasures = read_erasures(erasure_log)
        erased = erase_again(database, erasures, now)
        set_rewound_at(database, None)
        log.info("Erased %d comments from %s again.", erased, database)
    if not erasures:
        log.warning(
            "No erasures are logged in %s. Run this where forget was run, or repeat by hand each "
            "forget since the backup.",
            erasure_log,
        )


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
