"""The rows that training sees, in the order that it sees them."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from deadpan.errors import UserError
from deadpan.features.arrays import Booleans, Floats, Integers
from deadpan.model.utterance import Example, Utterance


@dataclass(frozen=True)
class Corpus:
    """One stream of comments, of which some teach and the rest are held out for validation."""

    stream: list[Utterance]
    labels: Booleans
    held_out: Booleans
    dated: Booleans

    @classmethod
    def split(cls, examples: Sequence[Example], share: float, seed: int) -> Self:
        """Hold out `share` of the rows, by their text, so that repeats stay on one side."""
        ordered = by_time(examples)
        texts = (f"{seed} {example.utterance.cleaned.text.lower()}" for example in ordered)
        return cls(
            [example.as_history() for example in ordered],
            np.array([example.label for example in ordered], bool),
            np.array([zlib.crc32(text.encode()) < share * 2**32 for text in texts], bool),
            np.array([example.created_utc is not None for example in ordered], bool),
        )

    @classmethod
    def with_validation(cls, examples: Sequence[Example], validation: Sequence[Example]) -> Self:
        """The validation rows come last, as a test file would, and their labels stay hidden."""
        ordered = by_time(examples)
        return cls(
            [e.as_history() for e in ordered] + [e.utterance for e in validation],
            np.array([example.label for example in (*ordered, *validation)], bool),
            np.arange(len(ordered) + len(validation)) >= len(ordered),
            np.array([e.created_utc is not None for e in (*ordered, *validation)], bool),
        )

    def __post_init__(self) -> None:
        for name, rows in (("training", self.training), ("validation", self.validation)):
            if len(set(self.labels[rows])) < 2:
                raise UserError(
                    f"The {len(rows)} {name} rows don't include both labels: give more rows, some "
                    "sarcastic and some not."
                )

    @cached_property
    def training(self) -> Integers:
        return np.flatnonzero(~self.held_out)

    @cached_property
    def validation(self) -> Integers:
        return np.flatnonzero(self.held_out)

    @property
    def balancing_weights(self) -> Floats:
        """A weight for each row. Sarcastic rows may be rare; scores assume that half of all are."""
        rate = float(self.labels[self.training].mean())
        return np.where(self.labels, 0.5 / rate, 0.5 / (1 - rate))

    def training_texts(self) -> list[str]:
        return [self.stream[row].cleaned.text for row in self.training]

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.labels.tobytes() + self.held_out.tobytes())
        for row in self.stream:
            digest.update(repr((row.cleaned.text, row.author, row.subreddit, row.parent)).encode())
        return digest.hexdigest()


def by_time(examples: Sequence[Example]) -> list[Example]:
    """Oldest first. Rows with no time come before the rest, in their own order."""
    return sorted(examples, key=lambda example: example.created_utc or 0)
