"""What the cluster says about our topics."""

from contextlib import closing

from kafka.admin import ConfigResource, ConfigResourceType

from deadpan.worker.kafka.cluster import Cluster, unread


def existing_topics(cluster: Cluster) -> list[str]:
    with cluster.errors(), cluster.admin() as admin:
        present = set(admin.list_topics())
    return [topic for topic in cluster.settings.kafka_topics if topic in present]


def longest_life(cluster: Cluster) -> int | None:
    """The most seconds that a message can last in any of our topics. None means for ever."""
    resources = [ConfigResource(ConfigResourceType.TOPIC, t) for t in existing_topics(cluster)]
    if not resources:
        return 0
    with cluster.errors(), cluster.admin() as admin:
        topics = admin.describe_configs(resources, config_filter="all")["topic"]
    lives = []
    for configs in topics.values():
        kept, segment = (int(configs[name]["value"]) for name in ("retention.ms", "segment.ms"))
        if kept < 0 or "delete" not in configs["cleanup.policy"]["value"]:
            return None
        lives.append((kept + segment) // 1000)  # A message goes when its segment's newest does.
    return max(lives)


def group_lag(cluster: Cluster, topic: str) -> int:
    """How many offsets of `topic` the workers have still to commit."""
    with cluster.errors(), closing(cluster.consumer(cluster.settings.kafka_group_id)) as consumer:
        return sum(map(len, unread(consumer, topic).values()))
