"""Comments into a topic, for `ingest` and `replay --publish`."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Self

from kafka import KafkaProducer, errors
from msgspec.json import encode

from deadpan.errors import Outage
from deadpan.messages.comment import Comment
from deadpan.worker.batch import Stamper
from deadpan.worker.kafka.cluster import READMIT_HEADER, REQUEST_MS, Cluster
from deadpan.worker.kafka.topics import group_lag
from deadpan.worker.service.lifecycle import Lifecycle

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 1


class Publisher:
    """Delivers at least once, and waits out outages. The workers drop what is doubled."""

    def __init__(self, cluster: Cluster, topic: str, lifecycle: Lifecycle) -> None:
        self._cluster, self._topic, self._lifecycle = cluster, topic, lifecycle
        self._clients = ExitStack()
        self._producer: KafkaProducer | None = None
        self._room = 0
        self._stamper = Stamper()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._clients.close()

    def publish(self, comments: Sequence[Comment], *, readmit: bool = False) -> int:
        """Returns, once all are confirmed, how many were refused as too large.

        With `readmit`, the workers store them even if they have stored and expired them before.
        """
        self._room -= len(comments)
        stamped = list(map(self._stamper.stamp, comments))

        def send() -> int:
            try:
                with self._cluster.errors():
                    return self._send(stamped, [READMIT_HEADER] if readmit else [])
            except Outage:
                self._producer = None
                self._clients.close()
                raise

        return self._lifecycle.retry("kafka", send)

    def wait_for_room(self) -> int:
        """Wait until the workers are within the limit, and say how many more comments fit."""
        told = False
        while self._room <= 0:
            lag = self._lifecycle.retry("kafka", lambda: group_lag(self._cluster, self._topic))
            self._room = self._cluster.settings.max_backfill_lag - lag
            if self._room <= 0:
                if not told:
                    log.info("Waiting for the workers, which have %d comments still to read.", lag)
                    told = True
                self._lifecycle.wait(_SECONDS_BETWEEN_LOOKS)
        return self._room

    def _send(self, comments: Sequence[Comment], headers: list[tuple[str, bytes]]) -> int:
        if not (self._producer and comments):  # With nothing to send, this asks if Kafka is there.
            self._cluster.ensure_topics(self._topic)
        self._producer = self._producer or self._clients.enter_context(self._cluster.producer())
        sends, too_large = [], []
        for comment in comments:
            key = (comment.author_key or comment.id or "").encode()
            try:
                send = self._producer.send(self._topic, encode(comment), key, headers)
                sends.append((comment, send))
            except errors.MessageSizeTooLargeError:  # By our own limit.
                too_large.append(comment)
        self._producer.flush(4 * REQUEST_MS / 1000)
        for comment, send in sends:
            try:
                send.get()
            except errors.MessageSizeTooLargeError:  # By the broker's.
                too_large.append(comment)
        for comment in too_large:
            log.warning("Rejected %s: too large for the topic %s.", comment.id, self._topic)
        return len(too_large)
