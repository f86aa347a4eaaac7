"""What passes between a source, the pipeline and a sink."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from deadpan.errors import DeadpanError
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.verdict import ScoredComment, Source

log = logging.getLogger(__name__)
T = TypeVar("T")
MOST_CHARACTERS = 20_000_000
"""A source ends a batch once it holds this much text, however few comments that is."""
CLOCK_SKEW_SECONDS = 300
"""A time that is further ahead of ours is taken to be false."""


class Outcome(StrEnum):
    """What became of one input. Each input has exactly one."""

    SCORED = "scored"
    EDITED = "edited"
    RESENT = "resent"
    PROMOTED = "promoted"
    DUPLICATE = "duplicate"
    DELETED = "deleted"
    FORGOTTEN = "forgotten"
    SWITCHED_OFF = "switched_off"
    REJECTED = "rejected"


MEANINGS = {
    Outcome.SCORED: "New: scored and stored.",
    Outcome.EDITED: "Stored, and now here with newer text or more fields: scored again.",
    Outcome.RESENT: "Seen from the same origin, as after a crash. Its verdict went out again.",
    Outcome.PROMOTED: "Stored as backfill, and now here live. Its verdict went out as live.",
    Outcome.DUPLICATE: "Seen from another origin, or since expired.",
    Outcome.DELETED: "Its text was deleted, which erases any stored copy, or is hidden from us.",
    Outcome.FORGOTTEN: "It, or its author, was erased.",
    Outcome.SWITCHED_OFF: "Its subreddit's mode is `off`.",
    Outcome.REJECTED: "Not a comment: a dead letter, or a line in the log.",
}


class Arrival(Struct, frozen=True):
    """One message that a source has read."""

    comment: Comment
    """It has an id."""
    origin: str
    """Where it was read. The same input read again has the same origin."""
    source: Source
    topic_id: str | None = None
    """Tells the origin's topic from an earlier one of the same name."""
    already_sent: bool = False
    """Its flag went out, but the database has lost it. It is stored again, and nothing is sent."""
    readmitted: bool = False
    """It may be stored again though it has expired, since its file is being replayed anew."""

    @property
    def id(self) -> str:
        return self.comment.id or ""

    @property
    def full_origin(self) -> str:
        return f"{self.origin} {self.topic_id or ''}"


class Stamper:
    """Gives each message that has no time of its own the time of its arrival."""

    def __init__(self) -> None:
        self._last = 0.0

    def stamp(self, message: Comment) -> Comment:
        """Each time is later than the last, so that the order of arrival survives Kafka."""
        now = time.time()
        if message.observed_at and message.observed_at <= now + CLOCK_SKEW_SECONDS:
            return message
        follows = self._last < now + CLOCK_SKEW_SECONDS  # Or else the clock had leapt ahead.
        self._last = max(now, self._last + 1e-6) if follows else now
        return replace(message, observed_at=self._last)


class Step(NamedTuple):
    """How far a batch takes one input. It is stored in the same transaction as the comments."""

    input: str
    after: int
    """The position that the database had reached before, unless it has lost something since."""
    to: int


@dataclass
class Batch:
    arrivals: list[Arrival] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.arrivals) + len(self.rejections)


class CommentSource(Protocol):
    def poll(self, limit: int) -> Batch | None:
        """Up to `limit` inputs, perhaps none after a short wait. None when there are no more."""

    def advance(self) -> None:
        """Move the stored position past the last batch. Until then, a restart reads it again."""


class Sink(Protocol):
    def send(self, verdicts: Sequence[ScoredComment], rejections: Sequence[Rejection]) -> None:
        """Return only when every send is confirmed."""


class BatchAbandoned(DeadpanError):
    """The batch's input now belongs to another worker. Nothing of it was sent; poll again."""


class Rewound(BatchAbandoned):
    """The database has lost earlier batches, as in a restore. Poll again, to read those first."""


def log_rejections(rejections: Sequence[Rejection]) -> None:
    for rejection in rejections:
        log.warning("Rejected %s: %s.", rejection.origin, rejection.cause)


def in_groups(items: Iterable[T], size: int, length: Callable[[T], int]) -> Iterator[list[T]]:
    """Groups of `size` items, or of fewer where their lengths reach `MOST_CHARACTERS`."""
    batch, characters = [], 0
    for item in items:
        batch.append(item)
        characters += length(item)
        if len(batch) >= size or characters >= MOST_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
