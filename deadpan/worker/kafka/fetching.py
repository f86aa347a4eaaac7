"""Which messages make the next batch: live ones first, and not too many bytes of them."""

from typing import Any

from kafka import KafkaConsumer, TopicPartition

from deadpan.worker.batch import MOST_CHARACTERS

Records = dict[TopicPartition, list[Any]]
_IDLE_POLL_MS = 200
_QUICK_POLL_MS = 10
_RECORDS_A_POLL = 64  # Kafka limits only compressed bytes, so we count ours between polls.


class Fetcher:
    def __init__(self, consumer: KafkaConsumer, backfill_topic: str) -> None:
        self._consumer, self._backfill_topic = consumer, backfill_topic
        self._live_turn = True

    def fetch(self, limit: int) -> Records:
        """Live comments first. Backfill gets a turn whenever they don't fill a batch."""
        backfill = [p for p in self._consumer.assignment() if p.topic == self._backfill_topic]
        records: Records = {}
        full = False
        if self._live_turn and backfill:
            self._consumer.pause(*backfill)
            records, full = self._gather(_QUICK_POLL_MS, limit)
            self._consumer.resume(*self._consumer.paused())
        self._live_turn = full or not records
        return records or self._gather(_IDLE_POLL_MS, limit)[0]

    def _gather(self, wait_ms: int, limit: int) -> tuple[Records, bool]:
        """What is waiting, and whether it fills a batch."""
        records: Records = {}
        count = size = short_polls = 0
        # The first short poll only ends what was fetched ahead, before the last batch was scored.
        while short_polls < 2:
            wanted = min(_RECORDS_A_POLL, limit - count)
            polled: Records = self._consumer.poll(_QUICK_POLL_MS if count else wait_ms, wanted)
            if not polled:
                break
            for partition, read in polled.items():
                records.setdefault(partition, []).extend(read)
                size += sum(len(record.value or b"") for record in read)
            found = sum(map(len, polled.values()))
            count += found
            short_polls += found < wanted
            if count >= limit or size >= MOST_CHARACTERS:
                return records, True
        return records, False
