"""How much of a backfill goes into a batch, so that live comments don't wait long behind it."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from kafka import KafkaConsumer, TopicPartition

MOST_SECONDS = 0.3
SECONDS_WHEN_QUIET = 1.0  # With less, a slow server's fixed cost for each batch would fill it.
QUIET_AFTER_SECONDS = 30
_FEWEST_BYTES = 3000
BYTES_BESIDE_LIVE = 12_000  # About 25 comments, which add less than a small batch costs anyway.
Records = dict[TopicPartition, list[Any]]
_IDLE_POLL_MS = 200
_QUICK_POLL_MS = 10
_RECORDS_A_POLL = 64  # Kafka limits only compressed bytes, so we count ours between polls.
_MOST_BYTES = 4_000_000


class BackfillThrottle:
    """It counts bytes and not comments, since a long comment takes longer."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._bytes_a_second = 100_000.0
        self._live_at = -math.inf
        self._batch: tuple[float, int, bool] | None = None

    @property
    def backfill_bytes(self) -> float:
        """How much backfill a batch may take. While live comments come, that is a small slice."""
        if self._clock() - self._live_at > QUIET_AFTER_SECONDS:
            return self._bytes_a_second * SECONDS_WHEN_QUIET
        return min(self._bytes_a_second * MOST_SECONDS, BYTES_BESIDE_LIVE)

    def begin(self, size: int, *, has_live: bool, was_cut: bool) -> None:
        """A batch of `size` bytes is handed over. It `was_cut` if more backfill was in hand."""
        if has_live:
            self._live_at = self._clock()
        self._batch = (self._clock(), size, was_cut) if size else None

    def end(self) -> None:
        """The batch that was handed over, if any, is done."""
        if not self._batch:
            return
        (began, size, was_cut), self._batch = self._batch, None
        seconds = max(self._clock() - began, 1e-3)
        if was_cut or seconds > MOST_SECONDS:
            # The floor keeps a slow server's fixed cost for each batch from stopping a backfill.
            self._bytes_a_second = max(size / seconds, _FEWEST_BYTES / MOST_SECONDS)


class Fetcher:
    def __init__(self, consumer: KafkaConsumer, backfill_topic: str) -> None:
        self._consumer, self._backfill_topic = consumer, backfill_topic
        self._backfilling = True
        self._largest = 1
        """The size of the last poll's largest message."""
        self._throttle = BackfillThrottle()
        self._buffered: deque[tuple[TopicPartition, Any]] = deque()
        """Backfill that has been read, for the next batches."""

    @property
    def buffered(self) -> int:
        """How many messages have been read and are in no batch yet."""
        return len(self._buffered)

    def fetch(self, limit: int) -> Records:
        """The live comments that are waiting and, unless they fill the batch, some backfill."""
        self._throttle.end()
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
        self._throttle.begin(size, has_live=has_live, was_cut=bool(self._buffered))
        return records

    def discard(self) -> None:
        """Call this before the consumer is moved back, or its partitions change."""
        self._buffered.clear()

    def _read_ahead(self, records: Records, limit: int) -> None:
        """Take a batch's worth of backfill in hand. Live comments met on the way join `records`."""
        room = limit - sum(map(len, records.values())) - len(self._buffered)
        if room <= 0 or sum(_size(r) for _, r in self._buffered) >= self._throttle.backfill_bytes:
            return
        wait_ms = _QUICK_POLL_MS if records or self._buffered else _IDLE_POLL_MS
        found, full = self._gather(wait_ms, room)
        for partition, read in found.items():
            if partition.topic == self._backfill_topic:
                self._buffered.extend((partition, record) for record in read)
            else:
                records.setdefault(partition, []).extend(read)
        self._backfilling = full or bool(self._buffered)

    def _add_backfill(self, records: Records, limit: int) -> None:
        """Add what the throttle allows, and at least one comment, however long that is."""
        allowed, taken = self._throttle.backfill_bytes, 0
        for _ in range(min(len(self._buffered), limit - sum(map(len, records.values())))):
            partition, record = self._buffered[0]
            if taken and taken + _size(record) > allowed:
                break
            records.setdefault(partition, []).append(record)
            self._buffered.popleft()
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
