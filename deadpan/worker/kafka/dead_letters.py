"""Reading the dead-letters topic, and sending its messages back for another try."""

import logging
from collections.abc import Iterator
from contextlib import closing

import msgspec
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition

from deadpan.messages.dead_letter import DeadLetter
from deadpan.worker.kafka.cluster import Cluster, unread
from deadpan.worker.kafka.sink import confirm

log = logging.getLogger(__name__)
Offsets = dict[TopicPartition, OffsetAndMetadata]


def waiting_letters(cluster: Cluster) -> Iterator[list[DeadLetter]]:
    """Yield pages of the dead letters that haven't been sent again."""
    with cluster.errors(), closing(_consumer(cluster)) as consumer:
        for letters, _ in _pages(cluster, consumer):
            yield letters


def resend_letters(cluster: Cluster) -> int:
    """Send each waiting letter to the topic that it came from. One that fails again comes back."""
    sent = 0
    with cluster.errors(), closing(_consumer(cluster)) as consumer, cluster.producer() as producer:
        for letters, offsets in _pages(cluster, consumer):
            sends = []
            for letter in letters:
                if letter.truncated:
                    place = letter.topic, letter.partition, letter.offset
                    log.warning("Not sent, as it was too long to keep whole: %s:%d:%d.", *place)
                else:
                    sends.append(producer.send(letter.topic, letter.payload, letter.key))
            confirm(producer, sends)
            consumer.commit(offsets, timeout_ms=30_000)
            sent += len(sends)
    return sent


def _consumer(cluster: Cluster) -> KafkaConsumer:
    cluster.ensure_topics(cluster.settings.kafka_dead_letters_topic)
    group = f"{cluster.settings.kafka_group_id}.dead-letters"
    return cluster.consumer(group, auto_offset_reset="earliest")


def _pages(cluster: Cluster, consumer: KafkaConsumer) -> Iterator[tuple[list[DeadLetter], Offsets]]:
    """Read to the topic's present end, so that a letter that fails again isn't met twice."""
    for partition, span in unread(consumer, cluster.settings.kafka_dead_letters_topic).items():
        consumer.assign([partition])
        consumer.seek(partition, span.start)
        while (consumer.position(partition, timeout_ms=30_000) or 0) < span.stop:
            records = [r for r in consumer.poll(500).get(partition, []) if r.offset in span]
            letters = []
            for record in records:
                try:
                    letters.append(msgspec.json.decode(record.value or b"", type=DeadLetter))
                except ValueError:
                    log.warning("%s:%d:%d is not one of ours.", *partition, record.offset)
            if records:
                yield letters, {partition: OffsetAndMetadata(records[-1].offset + 1, "", -1)}
