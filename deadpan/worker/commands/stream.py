"""`ingest`, `work`, `watch` and `replay`: the commands that run comments through the pipeline."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deadpan.errors import Outage, UserError
from deadpan.messages.fields import Columns
from deadpan.worker.batch import Outcome, log_rejections
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    Everything,
    MetricsPort,
    Model,
    OutputFormat,
    Since,
    Subreddits,
    Threshold,
    Until,
    read_filters,
    read_policies,
    read_settings,
)
from deadpan.worker.commands.output import Format, PrintSink
from deadpan.worker.platforms.registry import subreddit_keys
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Interval, Lifecycle
from deadpan.worker.service.monitor import start_service

if TYPE_CHECKING:
    from deadpan.worker.config.policies import Policies
    from deadpan.worker.config.settings import Settings
    from deadpan.worker.platforms.platform import Feed
    from deadpan.worker.store.database import Database
    from deadpan.worker.stream.pipeline import Pipeline

log = logging.getLogger(__name__)
MoreSubreddits = Annotated[
    list[str] | None, typer.Argument(metavar="[-]", help="Read JSON Lines from standard input.")
]
PipePlatform = Annotated[
    str | None, typer.Option("--platform", metavar="NAME", help="For piped lines that name none.")
]


def ingest(
    subreddit: Subreddits = None,
    more: MoreSubreddits = None,
    column: ColumnNames = None,
    platform: PipePlatform = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Send live comments from Discourse, Lemmy, PieFed, Reddit or a pipe to the comments topic."""
    from deadpan.worker.kafka.cluster import Cluster
    from deadpan.worker.kafka.publisher import Publisher
    from deadpan.worker.store.database import Database
    from deadpan.worker.store.schema import ensure_schema
    from deadpan.worker.stream.live_source import LiveSource

    settings = read_settings(config, metrics_port=metrics_port)
    lifecycle = Lifecycle(["kafka"])
    database = Database.from_settings(settings) if settings.database_url else None
    feeds = _feeds(
        (subreddit or []) + (more or []), column, platform, settings, lifecycle, database
    )
    cluster = Cluster(settings)
    start_service(lifecycle, settings.metrics_host, settings.metrics_ports(9701))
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
        idle_check = Interval(10)
        with LiveSource(feeds, database, lifecycle, needs_database=False) as source:
            while (batch := source.poll(settings.batch_size)) is not None:
                log_rejections(batch.rejections)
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

    settings = read_settings(config, model=model, device=device, metrics_port=metrics_port)
    if not (settings.kafka_brokers and settings.database_url):
        raise UserError(
            "work needs both DEADPAN_KAFKA_BROKERS and DEADPAN_DATABASE_URL: set them, or use "
            "deadpan watch or deadpan replay, which need no server."
        )
    cluster, policies = Cluster(settings), read_policies(config, threshold)
    lifecycle = Lifecycle(["database", "kafka"])
    with Database.from_settings(settings) as database:
        start_service(lifecycle, settings.metrics_host, settings.metrics_ports(9702))
        from deadpan.worker.stream import kafka_worker

        kafka_worker.work(cluster, _pipeline(database, settings, policies, lifecycle))


def watch(
    subreddit: Subreddits = None,
    more: MoreSubreddits = None,
    column: ColumnNames = None,
    platform: PipePlatform = None,
    send: Annotated[
        bool, typer.Option("--send", help="Tell your chat of alerts, and report hostile flags.")
    ] = False,
    everything: Everything = False,
    form: OutputFormat = Format.AUTO,
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Score live comments from Discourse, Lemmy, PieFed, Reddit or a pipe, and raise alerts."""
    from deadpan.worker.delivery.one_process import OneProcess
    from deadpan.worker.store.database import Database
    from deadpan.worker.stream.live_source import LiveSource
    from deadpan.worker.stream.outbox import OutboxSink

    settings = read_settings(config, model=model, device=device, metrics_port=metrics_port)
    policies = read_policies(config, threshold)
    lifecycle = Lifecycle(["database"])
    with Database.from_settings(settings) as database:
        names = (subreddit or []) + (more or []) or (settings.communities or "").split(",")
        feeds = _feeds(
            [name.strip() for name in names], column, platform, settings, lifecycle, database
        )
        printer = PrintSink(form, everything=everything)
        parts = OneProcess(printer, settings, database, lifecycle, send=send)
        start_service(lifecycle, settings.metrics_host, settings.metrics_ports(9703))
        pipeline = _pipeline(database, settings, policies, lifecycle)
        pipeline.outbox = [feed.server or feed.name for feed in feeds]
        sink = OutboxSink(parts, pipeline)
        sink.send_undelivered()
        with LiveSource(feeds, database, lifecycle) as source, parts.running(pipeline.detector):
            pipeline.run(source, sink)


def _feeds(
    names: list[str],
    column: list[str] | None,
    platform: str | None,
    settings: "Settings",
    lifecycle: Lifecycle,
    database: "Database | None",
) -> list["Feed"]:
    from deadpan.worker.platforms.pipe import PipeFeed
    from deadpan.worker.platforms.registry import EXAMPLES, open_feeds

    keys = subreddit_keys((name for name in names if name != "-"), instances=True)
    if not (keys or "-" in names):
        raise UserError(
            f"Name at least one subreddit or community with -r, such as {EXAMPLES}. "
            "Or give - to read standard input, or run deadpan init."
        )
    if (column or platform) and "-" not in names:
        raise UserError("--column and --platform describe piped lines: give - too, or drop them.")
    feeds = open_feeds(keys, settings, lifecycle, database)
    for feed in feeds:
        lifecycle.depend_on(feed.server or feed.name)
    if "-" in names:
        feeds.append(PipeFeed(lifecycle.stopping, columns=Columns.parse(column), platform=platform))
    return feeds


def _pipeline(
    database: "Database", settings: "Settings", policies: "Policies", lifecycle: Lifecycle
) -> "Pipeline":
    from deadpan.worker.config.detector import load_detector
    from deadpan.worker.store.retention import apply_retention_setting
    from deadpan.worker.store.schema import ensure_schema
    from deadpan.worker.stream.pipeline import Pipeline

    detector = load_detector(settings, policies)
    detector.warm_up()
    lifecycle.retry("database", lambda: ensure_schema(database))
    lifecycle.retry("database", lambda: apply_retention_setting(database, settings))
    log.info("Scoring with %s, into %s.", detector.scorer.id, database)
    return Pipeline(database, detector, settings, lifecycle, unattended=True)


def replay(
    files: Annotated[
        list[Path],
        typer.Argument(help="Dumps, CSV, JSON or Parquet; - is standard input."),
    ],
    everything: Everything = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Use a throwaway store.")] = False,
    publish: Annotated[
        bool, typer.Option("--publish", help="Send the comments to the backfill topic instead.")
    ] = False,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    form: OutputFormat = Format.AUTO,
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    config: Config = None,
    column: ColumnNames = None,
) -> None:
    """Backfill: score the comments in files, and print the flags. It resumes where it stopped."""
    from deadpan.worker.files.formats import check_start
    from deadpan.worker.store.schema import open_store, throwaway_store
    from deadpan.worker.stream.backfill import Backfill

    settings = read_settings(config, model=model, device=device)
    policies = read_policies(config, threshold)
    filters = read_filters(subreddit, since, until)
    columns = Columns.parse(column, required=len(files) == 1)
    if publish and (everything or model or device or threshold is not None):
        raise UserError("--publish leaves scoring to the workers: drop the options about scoring.")
    for path in files:  # A mistake in the last file shouldn't wait for the model or the others.
        check_start(path, columns)

    lifecycle = Lifecycle()
    with throwaway_store() if fresh else open_store(settings) as database:
        backfill = Backfill(
            database, settings, filters, lifecycle, columns=columns, throwaway=fresh
        )
        lifecycle.stop_on_signals()
        if publish:
            backfill.publish(files)
        else:
            backfill.score(files, policies, PrintSink(form, everything=everything))
    if lifecycle.stopping.is_set():
        raise typer.Exit(130)
