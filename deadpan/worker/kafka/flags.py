"""Reading the flags topic."""

from collections.abc import Callable
from contextlib import closing

from deadpan.worker.config.settings import Settings
from deadpan.worker.kafka.cluster import REQUEST_MS, Cluster
from deadpan.worker.service.lifecycle import Interval, Lifecycle

_FLAGS_A_COMMIT = 20


def follow_flags(
    settings: Settings, group: str, handle: Callable[[list[bytes]], None], lifecycle: Lifecycle
) -> None:
    """Give each flag to `handle`, at least once, until told to stop. It waits out outages."""
    cluster, topic = Cluster(settings), settings.kafka_flags_topic
    options = {
        "auto_offset_reset": "earliest",
        "session_timeout_ms": cluster.session_ms,
        "heartbeat_interval_ms": 2000,
    }

    def session() -> None:
        cluster.ensure_topics(topic)
        with cluster.errors(), closing(cluster.consumer(group, **options)) as consumer:
            consumer.subscribe([topic])
            idle_check = Interval(10)
            while not lifecycle.stopping.is_set():
                if polled := consumer.poll(500, max_records=_FLAGS_A_COMMIT):
                    handle([record.value or b"" for read in polled.values() for record in read])
                    consumer.commit(timeout_ms=REQUEST_MS)
                    lifecycle.answered("kafka")
                elif consumer.assignment() and idle_check.due():
                    consumer.end_offsets(list(consumer.assignment()), timeout_ms=REQUEST_MS)
                    lifecycle.answered("kafka")

    lifecycle.retry("kafka", session)
