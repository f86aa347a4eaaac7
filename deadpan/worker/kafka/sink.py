"""Flags, alerts and dead letters into Kafka, in one transaction with the consumer's offsets."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import msgspec
from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition, errors

from deadpan.errors import Outage
from deadpan.messages.alert import Alert
from deadpan.messages.dead_letter import DeadLetter, Rejection
from deadpan.messages.verdict import ScoredComment
from deadpan.worker.batch import BatchAbandoned, log_rejections
from deadpan.worker.config.settings import Settings

_SECONDS_TO_COMMIT = 15


class KafkaSink:
    def __init__(
        self, connect: Callable[[], AbstractContextManager[KafkaProducer]], settings: Settings
    ) -> None:
        self._connect, self._settings = connect, settings
        self._connection = ExitStack()
        self._renew_producer()

    def send(self, verdicts: Sequence[ScoredComment], rejections: Sequence[Rejection]) -> None:
        """Opens the transaction. A `read_committed` consumer sees nothing until `commit`."""
        log_rejections(rejections)
        settings = self._settings
        messages: list[tuple[str, str | None, object]] = [
            (settings.kafka_flags_topic, verdict.comment_id, verdict)
            for verdict, _ in verdicts
            if verdict.flagged
        ]
        messages += [
            (settings.kafka_dead_letters_topic, rejection.origin, DeadLetter.of(rejection))
            for rejection in rejections
        ]
        self._producer.begin_transaction()
        self._send(messages)

    def send_alerts(self, alerts: Sequence[Alert]) -> None:
        """Add alerts to the transaction that `send` opened."""
        self._send([(self._settings.kafka_alerts_topic, alert.id, alert) for alert in alerts])

    def commit(self, offsets: dict[TopicPartition, OffsetAndMetadata], membership: Any) -> None:
        try:
            _in_time(self._producer.send_offsets_to_transaction, offsets, membership)
        except errors.CommitFailedError as error:
            _in_time(self._producer.abort_transaction)
            # kafka-python keeps refused offsets, and would commit them with the next transaction,
            # when their partitions may be another worker's.
            self._renew_producer()
            raise BatchAbandoned("The group has changed.") from error
        _in_time(self._producer.commit_transaction)

    def close(self) -> None:
        self._connection.close()

    def _send(self, messages: Sequence[tuple[str, str | None, object]]) -> None:
        sends = [
            self._producer.send(topic, msgspec.json.encode(message), (key or "").encode())
            for topic, key, message in messages
        ]
        confirm(self._producer, sends)

    def _renew_producer(self) -> None:
        self.close()
        with ExitStack() as connection:
            self._producer = connection.enter_context(self._connect())
            try:
                self._producer.init_transactions()
            except errors.KafkaTimeoutError as error:
                raise Outage(
                    "Kafka gives us no transaction coordinator. If this lasts, check that it has "
                    "as many brokers as its transaction.state.log.replication.factor."
                ) from error
            self._connection = connection.pop_all()


def confirm(producer: KafkaProducer, sends: Sequence[Any]) -> None:
    """Raise the first failure. `flush` alone would only log it."""
    producer.flush()
    for send in sends:
        send.get()


def _in_time(call: Callable[..., object], *arguments: Any) -> None:
    """kafka-python retries a transaction's requests for ever, and takes no timeout for them."""
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="commit", daemon=True).start()
    try:
        outcome.result(_SECONDS_TO_COMMIT)
    except TimeoutError:
        raise Outage(f"Kafka didn't end a transaction within {_SECONDS_TO_COMMIT} s.") from None
