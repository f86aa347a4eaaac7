"""Where to read each partition from, going by both the group's offsets and the database.

Each offset that we commit carries a note of the topic's id and of the database that stored the
batch. So we can tell a re-created topic from the old one, and notice a database that was restored.
"""

import logging
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Self, TypeVar

import msgspec
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition

from deadpan.errors import Outage
from deadpan.worker.batch import Step
from deadpan.worker.config.settings import Settings
from deadpan.worker.kafka.cluster import topic_id
from deadpan.worker.service import metrics
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store.database import Database
from deadpan.worker.store.positions import set_rewound_at, stored_positions

log = logging.getLogger(__name__)
T = TypeVar("T")


class OffsetNote(msgspec.Struct, frozen=True):
    """An offset's metadata. Kafka's own tools leave it empty."""

    topic_id: str | None = None
    database: str | None = None

    @classmethod
    def on(cls, committed: OffsetAndMetadata | None) -> Self:
        try:
            return msgspec.json.decode((committed and committed.metadata) or "{}", type=cls)
        except ValueError:
            return cls()

    def input(self, group: str, partition: TopicPartition) -> str:
        """The name under which the database keeps this partition's position."""
        return f"kafka:{group}:{partition.topic}:{partition.partition}:{self.topic_id}"


@dataclass
class PartitionState:
    """One partition of ours."""

    note: OffsetNote
    input: str
    sent: int
    """Flags have gone out for all offsets before this."""
    stored: int = 0
    """The database has stored all offsets before this, or at least it had."""

    def step(self, end: int) -> Step:
        return Step(self.input, self.stored, end)

    def offset(self, end: int) -> OffsetAndMetadata:
        """It never goes back, so that a crash while we catch up sends no flag twice."""
        return OffsetAndMetadata(max(end, self.sent), msgspec.json.encode(self.note).decode(), -1)


class Positions:
    def __init__(
        self,
        consumer: KafkaConsumer,
        settings: Settings,
        lifecycle: Lifecycle,
        database: Database,
    ) -> None:
        self._consumer, self._lifecycle, self._database = consumer, lifecycle, database
        self._group = settings.kafka_group_id
        self._timeout_ms = int(settings.kafka_session_timeout.total_seconds() * 1000) + 15_000
        self.places: dict[TopicPartition, PartitionState] = {}

    def take(self) -> bool:
        """Seek each assigned partition to where it stands. False if the group moved meanwhile."""
        self.places = {}
        partitions = list(self._consumer.assignment())
        first = self._consumer.beginning_offsets(partitions)
        for partition in partitions:
            place, start = self._find(partition, first[partition])
            if self._consumer.assignment() != set(partitions):
                return False
            self._consumer.seek(partition, start)
            self.places[partition] = place
        return True

    def check_topics(self) -> None:
        """Raise `Outage` if a topic is no longer the one whose positions we hold."""
        for partition, place in self.places.items():
            if topic_id(self._consumer, partition.topic) != place.note.topic_id:
                raise Outage(
                    f"The topic {partition.topic} was deleted or re-created. What was unread in "
                    "it is lost, and we will read the new one from its start."
                )

    def database_is_behind(self) -> bool:
        reached = self._stored([place.input for place in self.places.values()])
        return any(reached[place.input] < place.stored for place in self.places.values())

    def _find(self, partition: TopicPartition, first: int) -> tuple[PartitionState, int]:
        """The partition's place, and the offset to read from."""
        # This waits for the last owner's open transaction, if it left one.
        committed = self._consumer.committed(partition, metadata=True, timeout_ms=self._timeout_ms)
        identity = self._retry(lambda: self._database.identity)
        old, note = (
            OffsetNote.on(committed),
            OffsetNote(topic_id(self._consumer, partition.topic), identity),
        )
        place = PartitionState(note, note.input(self._group, partition), sent=first)
        if committed is None:
            return place, first
        recreated = len({old.topic_id, note.topic_id} - {None}) > 1
        if recreated or committed.offset > self._consumer.end_offsets([partition])[partition]:
            log.error("%s, partition %d, was re-created or cut. Reading it again.", *partition)
            return place, first
        if committed.offset < first:
            _report_aged_out(partition, committed.offset, first)

        place.sent = max(first, committed.offset)
        if not old.database:
            return place, place.sent
        if old.database != identity:
            log.warning(
                "%s, partition %d, was stored in another database up to offset %d. This one will "
                "lack those comments, and knows nothing of that one's erasures.",
                *partition,
                committed.offset,
            )
            return place, place.sent
        reached = self._stored([place.input])[place.input]
        place.stored = min(reached, committed.offset)
        if reached < committed.offset:
            _report_rewound(partition, range(reached, committed.offset), first)
            self._retry(lambda: set_rewound_at(self._database, int(time.time())))
        return place, max(first, place.stored)

    def _stored(self, inputs: Collection[str]) -> dict[str, int]:
        return self._retry(lambda: stored_positions(self._database, inputs))

    def _retry(self, work: Callable[[], T]) -> T:
        return self._lifecycle.retry("database", work)


def _report_aged_out(partition: TopicPartition, committed: int, first: int) -> None:
    metrics.LOST_OFFSETS.inc(first - committed)
    log.error(
        "%d offsets of %s, partition %d, aged out before any worker read them. Going on from "
        "offset %d; replay that period from a dump.",
        first - committed,
        *partition,
        first,
    )


def _report_rewound(partition: TopicPartition, missing: range, first: int) -> None:
    metrics.REWOUND_OFFSETS.inc(len(missing))
    log.error(
        "The database has lost %d offsets of %s, partition %d, as in a restore. Storing the %d "
        "that Kafka still has again, without sending their flags. Erasures may be undone too: run "
        "deadpan forget --again.",
        len(missing),
        *partition,
        len(range(max(first, missing.start), missing.stop)),
    )
