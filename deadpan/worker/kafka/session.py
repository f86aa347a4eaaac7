"""A worker's connection to Kafka, made anew after each failure."""

import uuid
from contextlib import closing
from functools import partial

from deadpan.worker.kafka.cluster import REQUEST_MS, Cluster
from deadpan.worker.kafka.sink import KafkaSink
from deadpan.worker.kafka.source import KafkaSource
from deadpan.worker.pipeline import Pipeline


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
            closing(
                cluster.consumer(
                    settings.kafka_group_id,
                    auto_offset_reset="none",
                    session_timeout_ms=session_ms,
                    heartbeat_interval_ms=min(1000, session_ms // 6),
                    request_timeout_ms=session_ms + REQUEST_MS,
                    fetch_max_wait_ms=50,
                    max_partition_fetch_bytes=256_000,
                )
            ) as consumer,
            closing(KafkaSink(producer, settings)) as sink,
        ):
            pipeline.run(KafkaSource(consumer, sink, settings, pipeline.lifecycle), sink)

    pipeline.lifecycle.retry("kafka", connect_and_run)
