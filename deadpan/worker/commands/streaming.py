"""`ingest`, `work` and `watch`: the commands that run until they are stopped."""

import logging
from typing import TYPE_CHECKING, Annotated

import typer

from deadpan.errors import UserError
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
from deadpan.worker.output import Format, PrintSink
from deadpan.worker.policies import Policies
from deadpan.worker.service.lifecycle import Every, Lifecycle
from deadpan.worker.service.monitor import start_service
from deadpan.worker.settings import Settings, config_path, load_settings

if TYPE_CHECKING:
    from deadpan.worker.pipeline import Pipeline
    from deadpan.worker.platforms.reddit.stream import CommentStream
    from deadpan.worker.store.database import Database

log = logging.getLogger(__name__)
MoreSubreddits = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", hidden=True)]


def ingest(
    subreddit: Subreddits = None,
    more: MoreSubreddits = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Send live Reddit comments to the comments topic."""
    from deadpan.worker.kafka.cluster import Cluster
    from deadpan.worker.kafka.publisher import Publisher
    from deadpan.worker.store.database import Database

    settings = load_settings(config, metrics_port=metrics_port)
    lifecycle = Lifecycle(["reddit", "kafka"])
    database = Database.from_settings(settings) if settings.database_url else None
    stream = _stream((subreddit or []) + (more or []), settings, lifecycle, database)
    cluster = Cluster(settings)
    start_service(lifecycle, settings, usual_port=9701)
    if not database:
        log.warning("DEADPAN_DATABASE_URL is unset, so comments deleted on Reddit won't be erased.")

    with Publisher(cluster, settings.kafka_comments_topic, lifecycle) as publisher:
        publisher.publish([])
        idle_check = Every(10)
        while not lifecycle.stopping.is_set():
            if (comments := stream.poll()) or idle_check.due():
                publisher.publish(comments)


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
    """Print flags for live Reddit comments, without Kafka."""
    from deadpan.worker.platforms.reddit.source import RedditSource
    from deadpan.worker.store.database import Database

    settings = load_settings(config, model=model, device=device, metrics_port=metrics_port)
    policies = Policies(config_path(config), threshold)
    lifecycle = Lifecycle(["database", "reddit"])
    with Database.from_settings(settings) as database:
        stream = _stream((subreddit or []) + (more or []), settings, lifecycle, database)
        start_service(lifecycle, settings, usual_port=9703)
        pipeline = _pipeline(database, settings, policies, lifecycle)
        pipeline.run(
            RedditSource(stream, database, lifecycle), PrintSink(form, everything=everything)
        )


def _stream(
    names: list[str], settings: Settings, lifecycle: Lifecycle, database: "Database | None"
) -> "CommentStream":
    from deadpan.worker.platforms.reddit.client import RedditClient
    from deadpan.worker.platforms.reddit.deletions import DeletionWatch
    from deadpan.worker.platforms.reddit.stream import CommentStream

    if not (subreddits := subreddit_keys(names)):
        raise UserError("Name at least one subreddit, as in -r boardgames.")
    client, rest = RedditClient(settings), settings.reddit_deletion_check_interval
    deletions = DeletionWatch(client, database, rest) if database and rest else None
    return CommentStream(client, subreddits, settings, lifecycle, deletions)


def _pipeline(
    database: "Database", settings: Settings, policies: Policies, lifecycle: Lifecycle
) -> "Pipeline":
    from deadpan.worker.loading import load_detector
    from deadpan.worker.pipeline import Pipeline
    from deadpan.worker.store.schema import ensure_schema

    detector = load_detector(settings, policies)
    lifecycle.retry("database", lambda: ensure_schema(database))
    log.info("Scoring with %s, into %s.", detector.scorer.id, database)
    return Pipeline(database, detector, settings, lifecycle)
