"""`ingest`, `work` and `watch`: the commands that run until they are stopped."""

import logging
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from deadpan.errors import Outage, UserError
from deadpan.worker.batch import Outcome
from deadpan.worker.commands.options import (
    Config,
    Device,
    Everything,
    MetricsPort,
    Model,
    OutputFormat,
    Subreddits,
    Threshold,
    subreddit_keys,
)
from deadpan.worker.output import Format, PrintSink, report_rejections
from deadpan.worker.policies import Policies
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Every, Lifecycle
from deadpan.worker.service.monitor import start_service
from deadpan.worker.settings import Settings, config_path, load_settings

if TYPE_CHECKING:
    from deadpan.worker.pipeline import Pipeline
    from deadpan.worker.platforms.platform import Feed
    from deadpan.worker.store.database import Database

log = logging.getLogger(__name__)
MoreSubreddits = Annotated[
    list[str] | None, typer.Argument(metavar="[-]", help="Read JSON Lines from standard input.")
]


def ingest(
    subreddit: Subreddits = None,
    more: MoreSubreddits = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Send live comments from Reddit, Lemmy, PieFed or a pipe to the comments topic."""
    from deadpan.worker.kafka.cluster import Cluster
    from deadpan.worker.kafka.publisher import Publisher
    from deadpan.worker.platforms.live import LiveSource
    from deadpan.worker.store.database import Database
    from deadpan.worker.store.schema import ensure_schema

    settings = load_settings(config, metrics_port=metrics_port)
    lifecycle = Lifecycle(["kafka"])
    database = Database.from_settings(settings) if settings.database_url else None
    feeds = _feeds((subreddit or []) + (more or []), settings, lifecycle, database)
    cluster = Cluster(settings)
    start_service(lifecycle, settings, usual_port=9701)
    if not any(feed.server for feed in feeds):
        database = None
    elif not database:
        log.warning(
            "DEADPAN_DATABASE_URL is unset, so no cursor is saved, and stored comments aren't "
            "checked for deletion."
        )
    else:
        with suppress(Outage):
            ensure_schema(database)

    with Publisher(cluster, settings.kafka_comments_topic, lifecycle) as publisher:
        publisher.publish([])
        source = LiveSource(feeds, database, lifecycle, needs_database=False)
        idle_check = Every(10)
        while (batch := source.poll(settings.batch_size)) is not None:
            report_rejections(batch.rejections)
            metrics.COMMENTS.labels("live", Outcome.REJECTED).inc(len(batch.rejections))
            if batch or idle_check.due():
                publisher.publish([arrival.comment for arrival in batch.arrivals])
                source.advance()


def work(
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Score the comments in Kafka, and send flags to the flags topic."""
    from deadpan.worker.kafka.cluster import Cluster
    from deadpan.worker.store.database import Database

    settings = load_settings(config, model=model, device=device, metrics_port=metrics_port)
    if not (settings.kafka_brokers and settings.database_url):
        raise UserError(
            "work needs both DEADPAN_KAFKA_BROKERS and DEADPAN_DATABASE_URL: set them, or use "
            "deadpan watch or deadpan replay, which need no server."
        )
    cluster, policies = Cluster(settings), Policies(config_path(config), threshold)
    lifecycle = Lifecycle(["database", "kafka"])
    with Database.from_settings(settings) as database:
        start_service(lifecycle, settings, usual_port=9702)
        from deadpan.worker.kafka import session

        session.work(cluster, _pipeline(database, settings, policies, lifecycle))


def watch(
    subreddit: Subreddits = None,
    more: MoreSubreddits = None,
    everything: Everything = False,
    form: OutputFormat = Format.AUTO,
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Print flags for live comments from Reddit, Lemmy, PieFed or a pipe, without Kafka."""
    from deadpan.worker.platforms.live import LiveSource
    from deadpan.worker.store.database import Database

    settings = load_settings(config, model=model, device=device, metrics_port=metrics_port)
    policies = Policies(config_path(config), threshold)
    lifecycle = Lifecycle(["database"])
    with Database.from_settings(settings) as database:
        feeds = _feeds((subreddit or []) + (more or []), settings, lifecycle, database)
        start_service(lifecycle, settings, usual_port=9703)
        pipeline = _pipeline(database, settings, policies, lifecycle)
        pipeline.run(LiveSource(feeds, database, lifecycle), PrintSink(form, everything=everything))


def _feeds(
    names: list[str], settings: Settings, lifecycle: Lifecycle, database: "Database | None"
) -> list["Feed"]:
    from deadpan.worker.platforms.choosing import open_feeds
    from deadpan.worker.platforms.pipe import PipeFeed

    keys = subreddit_keys((name for name in names if name != "-"), instances=True)
    if not (keys or "-" in names):
        raise UserError(
            "Name at least one subreddit, as in -r boardgames or -r boardgames@lemmy.example, or "
            "give - to read standard input."
        )
    feeds = open_feeds(keys, settings, lifecycle, database)
    for feed in feeds:
        lifecycle.depend_on(feed.server or feed.name)
    return [*feeds, PipeFeed()] if "-" in names else feeds


def _pipeline(
    database: "Database", settings: Settings, policies: Policies, lifecycle: Lifecycle
) -> "Pipeline":
    from deadpan.worker.loading import load_detector
    from deadpan.worker.pipeline import Pipeline
    from deadpan.worker.store.retention import apply_retention_setting
    from deadpan.worker.store.schema import ensure_schema

    detector = load_detector(settings, policies)
    detector.warm_up()
    lifecycle.retry("database", lambda: ensure_schema(database))
    lifecycle.retry("database", lambda: apply_retention_setting(database, settings))
    log.info("Scoring with %s, into %s.", detector.scorer.id, database)
    return Pipeline(database, detector, settings, lifecycle)
