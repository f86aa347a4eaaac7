"""The comments and backfill topics as a source. Its position moves in the sink's transaction."""

import logging
import math
from functools import partial
from typing import Any

from kafka import KafkaConsumer, TopicPartition, errors
from kafka.structs import MemberState
from msgspec.structs import replace

from deadpan.errors import BadComment, Outage
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.fields import with_our_names
from deadpan.messages.json_objects import parse_object
from deadpan.messages.parsing import parse_for_storage
from deadpan.messages.verdict import Source
from deadpan.worker.batch import Arrival, Batch
from deadpan.worker.config.settings import Settings
from deadpan.worker.kafka.cluster import READMIT_HEADER
from deadpan.worker.kafka.fetcher import Fetcher, Records
from deadpan.worker.kafka.positions import PartitionState, Positions
from deadpan.worker.kafka.sink import KafkaSink
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import STALE_AFTER, Interval, Lifecycle
from deadpan.worker.store.database import Database

log = logging.getLogger(__name__)

PAUSE_SECONDS = 60
_ASK_MS = 5000
_SECONDS_BETWEEN_MEASURES = 2


class KafkaSource:
    """It counts as progress only a committed batch, or proof that no message is waiting."""

    def __init__(
        self,
        consumer: KafkaConsumer,
        sink: KafkaSink,
        settings: Settings,
        lifecycle: Lifecycle,
        database: Database,
    ) -> None:
        self._consumer, self._sink, self._settings = consumer, sink, settings
        self._lifecycle = lifecycle
        self._fetcher = Fetcher(consumer, settings.kafka_backfill_topic)
        self._positions = Positions(consumer, settings, lifecycle, database)
        self._membership: Any = None
        """Our place in the group when we last took our positions from it."""
        self._ends: dict[TopicPartition, int] = {}
        """Where the batch in hand ends, until it is committed."""
        self._stalled_seconds = 0.0
        self._lag: dict[str, int] = {}
        self._lag_measured_at = -math.inf
        self._measure = Interval(_SECONDS_BETWEEN_MEASURES, lifecycle.clock)
        self._minute = Interval(60, lifecycle.clock)
        self._rejected_this_minute = 0
        for source in metrics.SOURCES:
            metrics.LAG.labels(source).set_function(partial(self._known_lag, source))
        consumer.subscribe([settings.kafka_comments_topic, settings.kafka_backfill_topic])

    def poll(self, limit: int) -> Batch | None:
        if self._lifecycle.stopping.is_set():
            return None
        self._pause_after_many_rejections()
        self._give_up_if_stalled()
        if self._ends:  # The last batch was given up, so we have read beyond our positions.
            self._membership, self._ends = None, {}
        began = self._lifecycle.clock()
        try:
            records = self._read(limit)
        except KeyError as error:  # How kafka-python meets a partition that has gone.
            raise Outage("Kafka no longer has one of our topics.") from error
        if not records:
            self._stalled_seconds += self._lifecycle.clock() - began

        batch = Batch()
        for partition, read in records.items():
            place = self._positions.places[partition]
            self._ends[partition] = read[-1].offset + 1
            batch.steps.append(place.step(self._ends[partition]))
            for record in read:
                self._add(batch, record, place)
        self._rejected_this_minute += len(batch.rejections)
        return batch

    def advance(self) -> None:
        places = self._positions.places
        offsets = {
            partition: places[partition].offset(end) for partition, end in self._ends.items()
        }
        self._sink.commit(offsets, self._membership)
        for partition, end in self._ends.items():
            places[partition].stored = end
        self._ends = {}
        self._note_progress()

    def _read(self, limit: int) -> Records:
        if self._measure.due():
            self._measure_lag()
        try:
            records = self._fetcher.fetch(limit)
        except (errors.NoOffsetForPartitionError, errors.OffsetOutOfRangeError):
            records, self._membership = {}, None
        self._positions.check_topics()

        # Taken now and not at the commit: it is the proof that these records were ours to read.
        membership = self._consumer.group_metadata()
        # With no generation, the broker would take our offsets without checking who we are.
        if membership.state != MemberState.STABLE or membership.generation_id < 0:
            # Ask the group nothing. The question would wait behind our join, and kafka-python
            # throws away a join that ends outside a poll, so the rebalance would never end.
            self._membership = None
            self._fetcher.discard()
            return {}
        same_partitions = self._consumer.assignment() == self._positions.places.keys()
        if not (_same(membership, self._membership) and same_partitions):
            # Whatever we had read beyond the committed offsets is in doubt.
            self._fetcher.discard()
            self._membership = membership if self._positions.take() else None
            self._measure = Interval(_SECONDS_BETWEEN_MEASURES, self._lifecycle.clock)
            return {}
        return records

    def _add(self, batch: Batch, record: Any, place: PartitionState) -> None:
        origin = f"{record.topic}:{record.partition}:{record.offset}"
        source, payload = self._source(record.topic), record.value or b""
        already_sent = record.offset < place.sent
        try:
            comment = parse_for_storage(with_our_names(parse_object(payload)))
            if not comment.id:
                raise BadComment("no id")
        except BadComment as cause:
            if not already_sent:
                batch.rejections.append(Rejection(origin, str(cause), source, record.key, payload))
        else:
            if not comment.observed_at and record.timestamp > 0:
                comment = replace(comment, observed_at=record.timestamp / 1000)
            readmitted = READMIT_HEADER in record.headers
            arrival = Arrival(
                comment, origin, source, place.note.topic_id, already_sent, readmitted
            )
            batch.arrivals.append(arrival)

    def _source(self, topic: str) -> Source:
        return "live" if topic == self._settings.kafka_comments_topic else "backfill"

    def _pause_after_many_rejections(self) -> None:
        limit = self._settings.max_dead_letters_per_minute
        if self._rejected_this_minute > limit:
            log.error(
                "Pausing for %d s: %d messages were rejected within a minute, past the limit of "
                "%d. See why with deadpan dead-letters list, and fix their producer.",
                PAUSE_SECONDS,
                self._rejected_this_minute,
                limit,
            )
            with metrics.PAUSED.track_inprogress():
                self._lifecycle.wait(PAUSE_SECONDS, held_by="paused by a flood of bad messages")
            self._rejected_this_minute = 0
        if self._minute.due():
            self._rejected_this_minute = 0

    def _note_progress(self) -> None:
        self._stalled_seconds = 0
        self._lifecycle.answered("kafka")

    def _give_up_if_stalled(self) -> None:
        """Whatever the cause, a new connection is the best cure that we have."""
        # A rebalance may have to wait for a dead member's session to end.
        if self._stalled_seconds > self._settings.kafka_session_timeout.total_seconds() + 15:
            lacking = (
                "the messages that are waiting" if self._membership else "a place in the group"
            )
            raise Outage(f"Kafka hasn't given us {lacking} for {self._stalled_seconds:.0f} s.")

    def _measure_lag(self) -> None:
        """This is also how an idle worker learns that Kafka has gone, or the database gone back."""
        ours = list(self._positions.places) if self._membership else []
        anchor = TopicPartition(self._settings.kafka_comments_topic, 0)
        ends = self._consumer.end_offsets(list({anchor, *ours}), timeout_ms=_ASK_MS)
        if not self._membership or self._consumer.assignment() != set(ours):
            return
        lag = dict.fromkeys(metrics.SOURCES, 0)
        for partition in ours:
            try:
                position = self._consumer.position(partition, timeout_ms=_ASK_MS)
            except errors.NoOffsetForPartitionError:  # The group is changing.
                position = None
            if position is None:
                return
            lag[self._source(partition.topic)] += max(0, ends[partition] - position)
        lag["backfill"] += self._fetcher.buffered
        self._lag, self._lag_measured_at = lag, self._lifecycle.clock()
        if not any(lag.values()):
            self._note_progress()
            if self._positions.database_is_behind():
                self._membership = None

    def _known_lag(self, source: str) -> float:
        fresh = self._lifecycle.clock() - self._lag_measured_at < STALE_AFTER
        return self._lag[source] if fresh else math.nan


def _same(membership: Any, other: Any) -> bool:
    return other is not None and all(
        getattr(membership, name) == getattr(other, name) for name in ("generation_id", "member_id")
    )
