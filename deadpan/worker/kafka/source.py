"""The comments and backfill topics as a source. Its position moves in the sink's transaction."""

import logging
from contextlib import suppress
from typing import Any

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.structs import MemberState

from deadpan.errors import BadComment
from deadpan.messages.parsing import parse_comment, parse_object
from deadpan.messages.verdict import Source
from deadpan.worker.batch import Arrival, Batch, Overtaken, Rejection
from deadpan.worker.kafka.sink import KafkaSink
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Every, Lifecycle
from deadpan.worker.settings import Settings

log = logging.getLogger(__name__)

PAUSE_SECONDS = 60
_IDLE_POLL_MS = 200
_LIVE_POLL_MS = 10
_ASK_MS = 5000


class KafkaSource:
    def __init__(
        self, consumer: KafkaConsumer, sink: KafkaSink, settings: Settings, lifecycle: Lifecycle
    ) -> None:
        self._consumer, self._sink, self._settings = consumer, sink, settings
        self._lifecycle = lifecycle
        self._membership: Any = None
        """Our place in the group when we last took our positions from it."""
        self._ends: dict[TopicPartition, OffsetAndMetadata] = {}
        self._live_turn = True
        self._measure = Every(2, lifecycle.clock)
        self._minute = Every(60, lifecycle.clock)
        self._rejected_this_minute = 0
        consumer.subscribe([settings.kafka_comments_topic, settings.kafka_backfill_topic])

    def poll(self, limit: int) -> Batch | None:
        if self._lifecycle.stopping.is_set():
            return None
        self._sit_out_a_flood()
        if self._measure.due():
            self._measure_lag()
        try:
            records = self._fetch(limit)
        except (errors.NoOffsetForPartitionError, errors.OffsetOutOfRangeError):
            records, self._membership = {}, None

        # Taken now and not at the commit: it is the proof that these records were ours to read.
        membership = self._consumer.group_metadata()
        if membership.state != MemberState.STABLE:
            # Ask the group nothing. The question would wait behind our join, and kafka-python
            # throws away a join that ends outside a poll, so the rebalance would never end.
            self._membership = None
            return Batch()
        if not _same(membership, self._membership):
            self._take_positions(membership)
            return Batch()
        self._ends = {
            p: OffsetAndMetadata(read[-1].offset + 1, "", -1) for p, read in records.items()
        }
        batch = Batch()
        for read in records.values():
            for record in read:
                self._add(batch, record)
        self._rejected_this_minute += len(batch.rejections)
        return batch

    def advance(self) -> None:
        try:
            self._sink.commit(self._ends, self._membership)
        except Overtaken:
            self._membership = None
            raise
        self._lifecycle.answered("kafka")

    def _fetch(self, limit: int) -> dict[TopicPartition, list[Any]]:
        """Live comments first. Backfill gets a turn whenever they don't fill a batch."""
        backfill = [p for p in self._consumer.assignment() if self._source(p.topic) == "backfill"]
        records: dict[TopicPartition, list[Any]] = {}
        if self._live_turn and backfill:
            self._consumer.pause(*backfill)
            records = self._newest(_LIVE_POLL_MS, limit)
            self._consumer.resume(*self._consumer.paused())
        live_count = sum(map(len, records.values()))
        live_batch_is_partial = 0 < live_count < limit
        self._live_turn = not live_batch_is_partial
        return records or self._newest(_IDLE_POLL_MS, limit)

    def _newest(self, wait_ms: int, limit: int) -> dict[TopicPartition, list[Any]]:
        """One poll gives only what was fetched ahead, before the last batch was scored."""
        records: dict[TopicPartition, list[Any]] = self._consumer.poll(wait_ms, limit)
        if records and (room := limit - sum(map(len, records.values()))):
            for partition, read in self._consumer.poll(_LIVE_POLL_MS, room).items():
                records.setdefault(partition, []).extend(read)
        return records

    def _take_positions(self, membership: Any) -> None:
        """Go back to the committed offsets: whatever we had read beyond them is in doubt."""
        self._membership = None
        partitions = list(self._consumer.assignment())
        # With no generation, the broker would take our offsets without checking who we are.
        if membership.generation_id < 0 or not partitions:
            return
        first = self._consumer.beginning_offsets(partitions)
        for partition in partitions:
            # This waits for the last owner's open transaction, if it left one.
            committed = self._consumer.committed(partition, timeout_ms=self._patience_ms)
            position = first[partition] if committed is None else committed
            if position < first[partition]:
                lost = first[partition] - position
                metrics.LOST_OFFSETS.inc(lost)
                log.error(
                    "%d offsets of %s, partition %d, aged out before any worker read them. Going "
                    "on from offset %d; replay that period from a dump.",
                    lost,
                    partition.topic,
                    partition.partition,
                    first[partition],
                )
                position = first[partition]
            elif position > self._consumer.end_offsets([partition])[partition]:
                log.error("%s, partition %d, is shorter than it was. Reading it again.", *partition)
                position = first[partition]
            if self._consumer.assignment() != set(partitions):
                return
            self._consumer.seek(partition, position)
        self._membership = membership

    @property
    def _patience_ms(self) -> int:
        return int(self._settings.kafka_session_timeout.total_seconds() * 1000) + 15_000

    def _add(self, batch: Batch, record: Any) -> None:
        origin = f"{record.topic}:{record.partition}:{record.offset}"
        source, payload = self._source(record.topic), record.value or b""
        try:
            comment = parse_comment(parse_object(payload))
            if not comment.id:
                raise BadComment("no id")
        except BadComment as cause:
            batch.rejections.append(Rejection(origin, str(cause), source, record.key, payload))
        else:
            batch.arrivals.append(Arrival(comment, origin, source))

    def _source(self, topic: str) -> Source:
        return "live" if topic == self._settings.kafka_comments_topic else "backfill"

    def _sit_out_a_flood(self) -> None:
        limit = self._settings.max_dead_letters_per_minute
        if self._rejected_this_minute > limit:
            log.error(
                "Pausing for %d s: %d messages were rejected within a minute, past the limit of "
                "%d. See why with deadpan dead-letters list, and mend their producer.",
                PAUSE_SECONDS,
                self._rejected_this_minute,
                limit,
            )
            with metrics.PAUSED.track_inprogress():
                self._lifecycle.wait(PAUSE_SECONDS, held_by="paused by a flood of bad messages")
            self._rejected_this_minute = 0
        if self._minute.due():
            self._rejected_this_minute = 0

    def _measure_lag(self) -> None:
        """This is also how an idle worker learns that Kafka has gone."""
        ours = self._consumer.assignment() if self._membership else set()
        anchor = TopicPartition(self._settings.kafka_comments_topic, 0)
        ends = self._consumer.end_offsets(list({anchor, *ours}), timeout_ms=_ASK_MS)
        self._lifecycle.answered("kafka")
        lag = dict.fromkeys(metrics.SOURCES, 0)
        for partition in ours & self._consumer.assignment():
            with suppress(errors.NoOffsetForPartitionError):  # The group is changing.
                position = self._consumer.position(partition, timeout_ms=_ASK_MS)
                if position is not None:
                    lag[self._source(partition.topic)] += max(0, ends[partition] - position)
        for source, count in lag.items():
            metrics.LAG.labels(source).set(count)


def _same(membership: Any, other: Any) -> bool:
    return other is not None and all(
        getattr(membership, name) == getattr(other, name) for name in ("generation_id", "member_id")
    )
