"""Clients for the configured cluster, and its topics."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors

from deadpan.errors import UserError
from deadpan.worker.config.settings import Settings
from deadpan.worker.kafka.errors import BootstrapLog, explain

log = logging.getLogger(__name__)

TOPIC_RETENTION_DAYS = 7
REQUEST_MS = 10_000
READMIT_HEADER = ("deadpan-readmit", b"true")


@dataclass(frozen=True)
class Cluster:
    settings: Settings

    def __post_init__(self) -> None:
        settings = self.settings
        if not settings.kafka_brokers:
            raise UserError("No Kafka brokers are set: set DEADPAN_KAFKA_BROKERS to host:port.")
        sasl = settings.kafka_security_protocol.startswith("SASL")
        if sasl != bool(settings.kafka_sasl_username and settings.kafka_sasl_password):
            raise UserError(
                "SASL needs all three: DEADPAN_KAFKA_SECURITY_PROTOCOL (SASL_SSL or "
                "SASL_PLAINTEXT), DEADPAN_KAFKA_SASL_USERNAME and DEADPAN_KAFKA_SASL_PASSWORD."
            )
        for kind in ("cafile", "certfile", "keyfile"):
            if (path := getattr(settings, f"kafka_ssl_{kind}")) and not path.is_file():
                raise UserError(f"There is no file {path}: fix DEADPAN_KAFKA_SSL_{kind.upper()}.")

    @property
    def session_ms(self) -> int:
        return int(self.settings.kafka_session_timeout.total_seconds() * 1000)

    def consumer(self, group_id: str | None = None, **options: Any) -> KafkaConsumer:
        consumer = self._connect(
            KafkaConsumer,
            group_id=group_id,
            enable_auto_commit=False,
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            metrics_enabled=False,
            **options,
        )
        _always_finish_joining(consumer)
        return consumer

    @contextmanager
    def producer(self, **options: Any) -> Iterator[KafkaProducer]:
        compression = self.settings.kafka_compression
        producer = self._connect(
            KafkaProducer,
            compression_type=None if compression == "none" else compression,
            linger_ms=20,
            batch_size=256_000,
            max_request_size=self.settings.kafka_max_message_bytes,
            delivery_timeout_ms=3 * REQUEST_MS,
            max_block_ms=3 * REQUEST_MS,
            allow_auto_create_topics=False,
            metrics_enabled=False,
            **options,
        )
        _never_drop_requests(producer)
        try:
            yield producer
        finally:
            with suppress(errors.KafkaError):  # What mattered has been confirmed, or given up.
                producer.close(timeout=2)

    def admin(self) -> closing[KafkaAdminClient]:
        return closing(self._connect(KafkaAdminClient))

    def ensure_topics(self, *topics: str) -> None:
        """Create the missing ones if we may, and otherwise name them."""
        with self.errors(), self.admin() as admin:
            missing = sorted(set(topics) - set(admin.list_topics()))
            if not missing:
                return
            absent = f"Kafka lacks the topics {', '.join(missing)}, or hides them from us"
            if not self.settings.kafka_create_topics:
                raise UserError(f"{absent}: create them, or set DEADPAN_KAFKA_CREATE_TOPICS=true.")
            configs = {
                "retention.ms": str(TOPIC_RETENTION_DAYS * 86_400_000),
                "segment.ms": "86400000",  # Only whole segments expire.
                "max.message.bytes": str(self.settings.kafka_max_message_bytes),
            }
            shape = {
                "num_partitions": self.settings.kafka_partitions,
                "replication_factor": self.settings.kafka_replication_factor or -1,
                "configs": configs,
            }
            for topic in missing:
                try:
                    admin.create_topics({topic: shape}, wait_for_metadata=True)
                    log.info("Created the topic %s.", topic)
                except errors.TopicAlreadyExistsError:
                    pass  # Another worker was quicker.
                except (errors.AuthorizationError, errors.PolicyViolationError) as error:
                    raise UserError(
                        f"{absent}, and won't let us create them: create them."
                    ) from error

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Kafka's errors leave as `UserError` if only the operator can fix them, else `Outage`."""
        try:
            yield
        except errors.KafkaError as error:
            raise explain(error, str(self.settings.kafka_brokers)) from error

    def _connect(self, client: Any, **options: Any) -> Any:
        settings = self.settings
        password = settings.kafka_sasl_password
        with BootstrapLog() as attempts:
            try:
                return client(
                    bootstrap_servers=[b.strip() for b in str(settings.kafka_brokers).split(",")],
                    client_id="deadpan",
                    bootstrap_timeout_ms=REQUEST_MS // 2,
                    reconnect_backoff_max_ms=2000,
                    request_timeout_ms=options.pop("request_timeout_ms", REQUEST_MS),
                    security_protocol=settings.kafka_security_protocol,
                    sasl_mechanism=settings.kafka_sasl_mechanism if password else None,
                    sasl_plain_username=settings.kafka_sasl_username,
                    sasl_plain_password=password and password.get_secret_value(),
                    ssl_cafile=settings.kafka_ssl_cafile,
                    ssl_certfile=settings.kafka_ssl_certfile,
                    ssl_keyfile=settings.kafka_ssl_keyfile,
                    **options,
                )
            except errors.KafkaTimeoutError as error:
                raise attempts.explain(str(settings.kafka_brokers)) from error
            except ValueError as error:
                raise UserError(f"Fix DEADPAN_KAFKA_BROKERS, as host:port ({error}).") from error


def partitions_of(consumer: KafkaConsumer, topic: str) -> list[TopicPartition]:
    return [TopicPartition(topic, n) for n in sorted(consumer.partitions_for_topic(topic) or ())]


def unread(consumer: KafkaConsumer, topic: str) -> dict[TopicPartition, range]:
    """The offsets, still in the log, that the consumer's group hasn't committed."""
    partitions = partitions_of(consumer, topic)
    first, end = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
    return {
        p: range(max(first[p], consumer.committed(p, timeout_ms=3 * REQUEST_MS) or 0), end[p])
        for p in partitions
    }


def topic_id(consumer: KafkaConsumer, topic: str) -> str | None:
    """The topic's id, as the consumer last heard it. Brokers before Kafka 2.8 give none."""
    found = consumer._cluster.topic_id(topic)
    return found.hex if found else None


def _always_finish_joining(consumer: KafkaConsumer) -> None:
    """Fix kafka-python 3.0.13, which can leave its group for good when partitions are added.

    It forgets why it began to join halfway through. If a poll times out just then, no later poll
    takes the join up again.
    """
    coordinator = consumer._coordinator
    has_reason = coordinator.need_rejoin
    coordinator.need_rejoin = lambda: coordinator.rejoining or has_reason()


def _never_drop_requests(producer: KafkaProducer) -> None:
    """Fix kafka-python 3.0.13, which loses a transaction's request if its broker is down.

    The sender keeps the request when `await_ready` gives False, but `await_ready` raises instead.
    The transaction then waits for its timeout, however soon the broker is back.
    """
    client = producer._sender._client
    await_ready = client.await_ready

    def is_ready_in_time(node: int, timeout_ms: int) -> bool:
        try:
            return bool(await_ready(node, timeout_ms))
        except errors.KafkaConnectionError:
            return False

    client.await_ready = is_ready_in_time
