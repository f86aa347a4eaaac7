"""What the cluster says about our topics."""

from contextlib import closing
from typing import Any

from kafka.admin import ConfigResource, ConfigResourceType

from deadpan.worker.kafka.cluster import REQUEST_MS, Cluster, partitions_of, unread
from deadpan.worker.kafka.positions import OffsetNote
from deadpan.worker.store.database import Database
from deadpan.worker.store.positions import stored_positions


def existing_topics(cluster: Cluster) -> list[str]:
    with cluster.errors(), cluster.admin() as admin:
        present = set(admin.list_topics())
    return [topic for topic in cluster.settings.kafka_topics if topic in present]


def longest_life(cluster: Cluster) -> int | None:
    """The most seconds that a message can last in any of our topics. None means for ever."""
    topics = _configs(cluster)
    lives = []
    for configs in topics.values():
        kept, segment = (int(configs[name]["value"]) for name in ("retention.ms", "segment.ms"))
        if kept < 0 or "delete" not in configs["cleanup.policy"]["value"]:
            return None
        lives.append((kept + segment) // 1000)  # A message goes when its segment's newest does.
    return max(lives, default=0)


def group_lag(cluster: Cluster, topic: str) -> int:
    """How many offsets of `topic` the workers have still to commit."""
    with cluster.errors(), closing(cluster.consumer(cluster.settings.kafka_group_id)) as consumer:
        return sum(map(len, unread(consumer, topic).values()))


def compacted_topics(cluster: Cluster) -> list[str]:
    topics = _configs(cluster).items()
    return [name for name, configs in topics if "compact" in configs["cleanup.policy"]["value"]]


def offsets_missing_from(database: Database, cluster: Cluster, topic: str) -> int:
    """How many offsets of `topic` the workers stored in `database` that it no longer has."""
    group, committed = cluster.settings.kafka_group_id, {}
    with cluster.errors(), closing(cluster.consumer(group)) as consumer:
        for partition in partitions_of(consumer, topic):
            offset = consumer.committed(partition, metadata=True, timeout_ms=3 * REQUEST_MS)
            if (note := OffsetNote.on(offset)).database == database.identity:
                committed[note.input(group, partition)] = offset.offset
    reached = stored_positions(database, committed)
    return sum(max(0, offset - reached[name]) for name, offset in committed.items())


def _configs(cluster: Cluster) -> dict[str, Any]:
    resources = [ConfigResource(ConfigResourceType.TOPIC, t) for t in existing_topics(cluster)]
    if not resources:
        return {}
    with cluster.errors(), cluster.admin() as admin:
        return dict(admin.describe_configs(resources, config_filter="all")["topic"])
