"""A message that we couldn't read, kept with the cause."""

import time
from typing import Annotated, NamedTuple, Self

import msgspec
from msgspec import Meta

from deadpan.messages.comment import SCHEMA
from deadpan.messages.verdict import Source

MAX_PAYLOAD = 700_000  # In base64 it still fits the 1 MB that any broker takes.
_MAX_KEY = 1000


class Rejection(NamedTuple):
    """An input that isn't a comment: where it was read, and why it was set aside."""

    origin: str
    cause: str
    source: Source = "backfill"
    key: bytes | None = None
    payload: bytes = b""


class DeadLetter(msgspec.Struct, frozen=True, kw_only=True):
    """A message on the dead-letters topic."""

    schema: Annotated[int, Meta(description="The version of this format.")] = SCHEMA
    cause: Annotated[str, Meta(description="Why it was rejected.")]
    topic: Annotated[str, Meta(description="Where the message was read.")]
    partition: Annotated[int, Meta(description="Its partition there.")]
    offset: Annotated[int, Meta(description="Its offset there.")]
    rejected_at: Annotated[int, Meta(description="Seconds since 1970.")]
    key: Annotated[bytes | None, Meta(description="Its key, in base64.")]
    payload: Annotated[bytes, Meta(description="Its value, in base64.")]
    truncated: Annotated[
        bool, Meta(description="`payload` is only the first 700,000 bytes; the topic has the rest.")
    ]

    @classmethod
    def of(cls, rejection: Rejection) -> Self:
        topic, partition, offset = rejection.origin.split(":")
        return cls(
            cause=rejection.cause,
            topic=topic,
            partition=int(partition),
            offset=int(offset),
            rejected_at=int(time.time()),
            key=rejection.key and rejection.key[:_MAX_KEY],
            payload=rejection.payload[:MAX_PAYLOAD],
            truncated=len(rejection.payload) > MAX_PAYLOAD,
        )
