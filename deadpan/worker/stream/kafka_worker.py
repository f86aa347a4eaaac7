"""A worker's connection to Kafka, made anew after each failure."""

import math
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

from kafka import KafkaConsumer, errors

from deadpan.worker.kafka.cluster import REQUEST_MS, Cluster
from deadpan.worker.kafka.sink import KafkaSink
from deadpan.worker.kafka.source import KafkaSource
from deadpan.worker.service import metrics
from deadpan.worker.stream.pipeline import Pipeline


def work(cluster: Cluster, pipeline: Pipeline) -> None:
    """Until told to stop. A new connection starts from the committed offsets, as after a crash."""
    settings = cluster.settings
    session_ms = int(settings.kafka_session_timeout.total_seconds() * 1000)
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
