"""What `ingest` does: live comments go into the comments topic."""

import logging
from contextlib import suppress

from deadpan.errors import Outage
from deadpan.worker.batch import Outcome, log_rejections
from deadpan.worker.config.settings import Settings
from deadpan.worker.kafka.cluster import Cluster
from deadpan.worker.kafka.publisher import Publisher
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Interval, Lifecycle
from deadpan.worker.service.monitor import start_service
from deadpan.worker.store.database import Database
from deadpan.worker.store.schema import ensure_schema
from deadpan.worker.stream.live_source import LiveInputs, LiveSource

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_IDLE_CHECKS = 10


def run_ingest(inputs: LiveInputs, settings: Settings) -> None:
    """Run until told to stop. The database holds only cursors, so we go on while it is away."""
    lifecycle = Lifecycle(["kafka"])
    database = Database.from_settings(settings) if settings.database_url and inputs.keys else None
    feeds, cluster = inputs.open(settings, lifecycle, database), Cluster(settings)
    start_service(lifecycle, settings.metrics_host, settings.metrics_ports(9701))
    if database:
        with suppress(Outage):
            ensure_schema(database)
    elif inputs.keys:
        log.warning(
            "DEADPAN_DATABASE_URL is unset, so no cursor is saved, and stored comments aren't "
            "checked for deletion."
        )

    with Publisher(cluster, settings.kafka_comments_topic, lifecycle) as publisher:
        publisher.publish([])
        idle_check = Interval(_SECONDS_BETWEEN_IDLE_CHECKS)
        with LiveSource(feeds, database, lifecycle, needs_database=False) as source:
            while (batch := source.poll(settings.batch_size)) is not None:
                log_rejections(batch.rejections)
                metrics.COMMENTS.labels("live", Outcome.REJECTED).inc(len(batch.rejections))
                if batch or idle_check.due():
                    publisher.publish([arrival.comment for arrival in batch.arrivals])
                    source.advance()
