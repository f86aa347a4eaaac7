"""Which messages make the next batch: live ones first, and not too many bytes of them."""

from collections import deque
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from deadpan.worker.kafka.pace import Pace

Records = dict[TopicPartition, list[Any]]
_IDLE_POLL_MS = 200
_QUICK_POLL_MS = 10
_RECORDS_A_POLL = 64  # Kafka limits only compressed bytes, so we count ours between polls.
_MOST_BYTES = 4_000_000


class Fetcher:
    def __init__(self, consumer: KafkaConsumer, backfill_topic: str) -> None:
        self._consumer, self._backfill_topic = consumer, backfill_topic
        self._backfilling = True
        self._largest = 1
        """The size of the last poll's largest message."""
        self._pace = Pace()
        self._in_hand: deque[tuple[TopicPartition, Any]] = deque()
        """Backfill that has been read, for the next batches."""

    @property
    def in_hand(self) -> int:
        """How many messages have been read and are in no batch yet."""
        return len(self._in_hand)

    def fetch(self, limit: int) -> Records:
        """The live comments that are waiting and, unless they fill the batch, some backfill."""
        self._pace.end()
        backfill = [p for p in self._consumer.assignment() if p.topic == self._backfill_topic]
        records: Records = {}
        full = False
        if backfill and self._backfilling:
            self._consumer.pause(*backfill)
            records, full = self._gather(_QUICK_POLL_MS, limit)
            self._consumer.resume(*self._consumer.paused())
        if not full:
            self._read_ahead(records, limit)
        has_live = bool(records)
        if not full:
            self._add_backfill(records, limit)
        size = sum(_size(record) for read in records.values() for record in read)
        self._pace.begin(size, has_live=has_live, was_cut=bool(self._in_hand))
        return records

    def discard(self) -> None:
        """Call this before the consumer is moved back, or its partitions change."""
        self._in_hand.clear()

    def _read_ahead(self, records: Records, limit: int) -> None:
        """Take a batch's worth of backfill in hand. Live comments met on the way join `records`."""
        room = limit - sum(map(len, records.values())) - len(self._in_hand)
        if room <= 0 or sum(_size(r) for _, r in self._in_hand) >= self._pace.backfill_bytes:
            return
        wait_ms = _QUICK_POLL_MS if records or self._in_hand else _IDLE_POLL_MS
        found, full = self._gather(wait_ms, room)
        for partition, read in found.items():
            if partition.topic == self._backfill_topic:
                self._in_hand.extend((partition, record) for record in read)
            else:
                records.setdefault(partition, []).extend(read)
        self._backfilling = full or bool(self._in_hand)

    def _add_backfill(self, records: Records, limit: int) -> None:
        """At least one comment of it, however long that is."""
        allowed, taken = self._pace.backfill_bytes, 0
        for _ in range(min(len(self._in_hand), limit - sum(map(len, records.values())))):
            partition, record = self._in_hand[0]
            if taken and taken + _size(record) > allowed:
                break
            records.setdefault(partition, []).append(record)
            self._in_hand.popleft()
            taken += _size(record)

    def _gather(self, wait_ms: int, limit: int) -> tuple[Records, bool]:
        """What is waiting, and whether it fills a batch."""
        records: Records = {}
        count = size = short_polls = 0
        # The first short poll only ends what was fetched ahead, before the last batch was scored.
        while short_polls < 2:
            wanted = min(_RECORDS_A_POLL, limit - count, 1 + _MOST_BYTES // self._largest)
            polled: Records = self._consumer.poll(_QUICK_POLL_MS if count else wait_ms, wanted)
            if not polled:
                break
            for partition, read in polled.items():
                records.setdefault(partition, []).extend(read)
                size += sum(map(_size, read))
            self._largest = max(_size(record) for read in polled.values() for record in read)
            found = sum(map(len, polled.values()))
            count += found
            short_polls += found < wanted
            if count >= limit or size >= _MOST_BYTES:
                return records, True
        return records, False


def _size(record: Any) -> int:
    return len(record.value or b"") + 1  # So that an empty message counts too.
