"""What `work` does: the pipeline between Kafka's topics, connected anew after each failure."""

import math
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from kafka import KafkaConsumer, errors

from deadpan.errors import UserError
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.kafka.cluster import REQUEST_MS, Cluster
from deadpan.worker.kafka.sink import KafkaSink
from deadpan.worker.kafka.source import KafkaSource
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.service.monitor import start_service
from deadpan.worker.store.database import Database

if TYPE_CHECKING:
    from deadpan.worker.stream.pipeline import Pipeline


def run_worker(settings: Settings, policies: Policies) -> None:
    if not (settings.kafka_brokers and settings.database_url):
        raise UserError(
            "work needs both DEADPAN_KAFKA_BROKERS and DEADPAN_DATABASE_URL: set them, or use "
            "deadpan watch or deadpan replay, which need no server."
        )
    cluster, lifecycle = Cluster(settings), Lifecycle(["database", "kafka"])
    with Database.from_settings(settings) as database:
        start_service(lifecycle, settings.metrics_host, settings.metrics_ports(9702))
        from deadpan.worker.stream.pipeline import Pipeline  # Probes can't wait for torch.

        work(cluster, Pipeline.for_service(database, settings, policies, lifecycle))


def work(cluster: Cluster, pipeline: "Pipeline") -> None:
    """Run until told to stop. Each new connection starts from the committed offsets."""
    settings, session_ms = cluster.settings, cluster.session_ms
    # The group's generation fences an old worker, so this id need only be ours alone.
    transactional_id = f"{settings.kafka_group_id}-{uuid.uuid4().hex}"
    producer = partial(
        cluster.producer, transactional_id=transactional_id, transaction_timeout_ms=session_ms // 2
    )

    def connect_and_run() -> None:
        cluster.ensure_topics(*settings.kafka_topics)
        with (
            cluster.errors(),
            _member(cluster, session_ms) as consumer,
            closing(KafkaSink(producer, settings)) as sink,
        ):
            source = KafkaSource(consumer, sink, settings, pipeline.lifecycle, pipeline.database)
            pipeline.send_alerts = sink.send_alerts
            pipeline.run(source, sink)

    for source in metrics.SOURCES:
        metrics.LAG.labels(source).set(math.nan)
    pipeline.lifecycle.retry("kafka", connect_and_run)


@contextmanager
def _member(cluster: Cluster, session_ms: int) -> Iterator[KafkaConsumer]:
    consumer = cluster.consumer(
        cluster.settings.kafka_group_id,
        auto_offset_reset="none",
        session_timeout_ms=session_ms,
        heartbeat_interval_ms=min(1000, session_ms // 6),
        request_timeout_ms=session_ms + REQUEST_MS,
        connections_max_idle_ms=session_ms + 540_000,  # It must exceed the request timeout.
        metadata_max_age_ms=5000,  # This is how we hear of new partitions and re-created topics.
        fetch_max_wait_ms=50,
        max_partition_fetch_bytes=256_000,
    )
    try:
        yield consumer
    finally:
        with suppress(errors.KafkaError):  # If we can't say that we leave, our session times out.
            consumer.close(timeout_ms=2000)
