"""One test's topics, reached with plain kafka-python and none of our code."""

import json
import time
from contextlib import closing, suppress

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import TopicAlreadyExistsError

from tests.harness.waiting import wait_until


class Topics:
    def __init__(self, server, prefix):
        self.server, self.group = server, prefix
        kinds = "comments", "backfill", "flags", "dead-letters", "alerts"
        self.names = [f"{prefix}.{kind}" for kind in kinds]
        self.comments, self.backfill, self.flags, self.dead_letters, self.alerts = self.names
        self.settings = {
            "kafka_brokers": server.brokers,
            "kafka_group_id": prefix,
            "kafka_comments_topic": self.comments,
            "kafka_backfill_topic": self.backfill,
            "kafka_flags_topic": self.flags,
            "kafka_dead_letters_topic": self.dead_letters,
            "kafka_alerts_topic": self.alerts,
            "kafka_session_timeout": "6s",
            "kafka_partitions": 3,
        }

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.server.brokers))

    def create(self, partitions=3):
        with self.admin() as admin:
            shapes = {name: {"num_partitions": partitions} for name in self.names}
            admin.create_topics(shapes, wait_for_metadata=True)

    def add_partition(self, topic):
        with self._consumer() as consumer, self.admin() as admin:
            admin.create_partitions({topic: len(self._partitions(consumer, topic)) + 1})

    def recreate(self, topic, partitions=3):
        with self.admin() as admin:
            admin.delete_topics([topic])
            with suppress(TopicAlreadyExistsError):  # A worker may be quicker.
                admin.create_topics({topic: {"num_partitions": partitions}}, wait_for_metadata=True)

    def close(self):
        """Leftover partitions would slow each later restart of the broker."""
        self.server.start()
        with self.admin() as admin:
            if ours := [name for name in admin.list_topics() if name in self.names]:
                admin.delete_topics(ours)

    def send(self, messages, topic=None, **options):
        """Comments go as JSON, keyed by author or else by id. Bytes go as they are."""
        with closing(
            KafkaProducer(bootstrap_servers=self.server.brokers, linger_ms=20, **options)
        ) as producer:
            sends = [
                producer.send(topic or self.comments, message)
                if not isinstance(message, dict)
                else producer.send(
                    topic or self.comments,
                    json.dumps(message).encode(),
                    message.get("author", message["id"]).encode(),
                )
                for message in messages
            ]
            for send in sends:
                send.get(60)

    def read(self, topic):
        """All that a `read_committed` consumer sees now, as (key, message) pairs."""
        with self._consumer() as consumer:
            partitions = self._partitions(consumer, topic)
            consumer.assign(partitions)
            ends, records = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < ends[partition] for partition in partitions):
                records += [record for read in consumer.poll(100).values() for record in read]
        return [(record.key.decode(), json.loads(record.value)) for record in records]

    def read_flags(self):
        return [flag for _, flag in self.read(self.flags)]

    def wait_drained(self, seconds=180, pause=0.1):
        """It fails only if the workers commit nothing for `seconds`, so a slow machine passes."""
        with self._consumer(group_id=self.group) as consumer:
            ends = consumer.end_offsets(self._partitions(consumer, self.comments, self.backfill))

            def behind():
                return sum(max(0, end - (consumer.committed(p) or 0)) for p, end in ends.items())

            while left := behind():
                what = f"the workers commit any of the last {left} messages"
                wait_until(lambda: behind() < left, what, seconds, pause)
                time.sleep(pause if behind() else 0)

    def unread(self):
        with self._consumer(group_id=self.group) as consumer:
            ends = consumer.end_offsets(self._partitions(consumer, self.comments, self.backfill))
            return sum(end - (consumer.committed(p) or 0) for p, end in ends.items())

    def _consumer(self, **options):
        return closing(
            KafkaConsumer(
                bootstrap_servers=self.server.brokers,
                isolation_level="read_committed",
                auto_offset_reset="earliest",
                enable_auto_commit=False,
                fetch_max_wait_ms=50,
                **options,
            )
        )

    def _partitions(self, consumer, *topics):
        wait_until(lambda: set(topics) <= consumer.topics(), "the topics exist")
        return [TopicPartition(t, n) for t in topics for n in consumer.partitions_for_topic(t)]
