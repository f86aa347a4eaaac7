"""Reading the flags topic."""

from collections.abc import Callable
from contextlib import closing

from deadpan.worker.kafka.cluster import REQUEST_MS, Cluster
from deadpan.worker.service.lifecycle import Interval, Lifecycle

_FLAGS_A_COMMIT = 20


def follow_flags(
    cluster: Cluster, group: str, handle: Callable[[bytes], None], lifecycle: Lifecycle
) -> None:
    """Give each flag to `handle`, at least once, until told to stop. It waits out outages."""
    topic = cluster.settings.kafka_flags_topic

    def session() -> None:
        cluster.ensure_topics(topic)
        options = {
            "auto_offset_reset": "earliest",
            "session_timeout_ms": int(
                1000 * cluster.settings.kafka_session_timeout.total_seconds()
            ),
            "heartbeat_interval_ms": 2000,
        }
        with cluster.errors(), closing(cluster.consumer(group, **options)) as consumer:
            consumer.subscribe([topic])
            idle_check = Interval(10)
            while not lifecycle.stopping.is_set():
                if polled := consumer.poll(500, max_records=_FLAGS_A_COMMIT):
                    for record in (record for records in polled.values() for record in records):
                        handle(record.value or b"")
                    consumer.commit(timeout_ms=REQUEST_MS)
                    lifecycle.answered("kafka")
                elif consumer.assignment() and idle_check.due():
                    consumer.end_offsets(list(consumer.assignment()), timeout_ms=REQUEST_MS)
                    lifecycle.answered("kafka")

    lifecycle.retry("kafka", session)
