"""The rows that training sees, in the order that it sees them."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from deadpan.errors import UserError
from deadpan.features.arrays import Booleans, Floats, Integers
from deadpan.features.text.names import proper_nouns
from deadpan.model.recipe import Recipe
from deadpan.model.utterance import UNSURE, Example, Utterance

_FEWEST_IN_A_STRATUM = 5
GRADE_TARGETS = 0.0, 0.08, 0.45, 0.8, 1.0
"""For each grade, the chance of sarcasm that a network is taught."""


@dataclass(frozen=True)
class Corpus:
    """One stream of comments, of which some teach and the rest are held out for validation."""

    examples: list[Example]
    stream: list[Utterance]
    """Each example as it joins the documents."""
    held_out: Booleans

    @classmethod
    def split(cls, examples: Sequence[Example], recipe: Recipe) -> Self:
        """Hold out graded rows by community or thread, and the others by text, with its repeats."""

        def is_held_out(example: Example) -> bool:
            group, share = example.utterance.cleaned.text.lower(), recipe.validation_share
            if example.grade is not None and recipe.grades.held_out_subreddits:
                return example.utterance.subreddit in recipe.grades.held_out_subreddits
            if example.grade is not None:
                group, share = example.thread or group, recipe.grades.validation_share
            return zlib.crc32(f"{recipe.seed} {group}".encode()) < share * 2**32

        ordered = by_time(examples)
        stream = [example.as_history() for example in ordered]
        held_out = list(map(is_held_out, ordered))
        if not recipe.grades.held_out_subreddits:
            ordered = _post_stratified(ordered, held_out)
        return cls(ordered, stream, np.array(held_out, bool))

    @classmethod
    def with_validation(cls, examples: Sequence[Example], validation: Sequence[Example]) -> Self:
        """The validation rows come last, as a test file would, and their labels stay hidden."""
        ordered = by_time(examples)
        return cls(
            [*ordered, *validation],
            [e.as_history() for e in ordered] + [e.utterance for e in validation],
            np.arange(len(ordered) + len(validation)) >= len(ordered),
        )

    def __post_init__(self) -> None:
        for name, rows in (("training", self.training), ("validation", self.validation)):
            if len(set(self.labels[rows])) < 2:
                raise UserError(
                    f"The {len(rows)} {name} rows don't include both labels: give more rows, some "
                    "sarcastic and some not."
                )

    @cached_property
    def labels(self) -> Booleans:
        return np.array([example.label for example in self.examples], bool)

    @cached_property
    def grades(self) -> Integers:
        """-1 for a row that has a label instead."""
        return np.array([-1 if e.grade is None else e.grade for e in self.examples], int)

    @cached_property
    def graded(self) -> Booleans:
        return self.grades >= 0

    @cached_property
    def hostile(self) -> Floats:
        """1 or 0 for a graded row that says, and otherwise NaN."""
        return np.where(self.graded, np.array([e.hostile for e in self.examples], float), np.nan)

    @cached_property
    def outputs(self) -> int:
        """2 if hostility can be learnt and calibrated beside sarcasm, and otherwise 1."""
        state = self.training, self.validation
        return 2 if all({0, 1} <= set(self.hostile[rows].tolist()) for rows in state) else 1

    @cached_property
    def targets(self) -> Floats:
        """`[rows, outputs]`. An unknown one is 0, and has no loss weight."""
        sarcastic = np.where(self.graded, np.take(GRADE_TARGETS, self.grades), self.labels)
        return np.column_stack([sarcastic, self.hostile == 1])[:, : self.outputs]

    @cached_property
    def dated(self) -> Booleans:
        return np.array([example.created_utc is not None for example in self.examples], bool)

    @cached_property
    def training(self) -> Integers:
        return np.flatnonzero(~self.held_out)

    @cached_property
    def validation(self) -> Integers:
        weighted = np.array([example.weight > 0 for example in self.examples], bool)
        return np.flatnonzero(self.held_out & weighted & (self.grades != UNSURE))

    @cached_property
    def loss_weights(self) -> Floats:
        """`[rows, outputs]`. Labels are balanced, as scores assume that half are sarcastic."""
        labels = self.labels[~self.graded & ~self.held_out]
        rate = float(labels.mean()) if len(set(labels)) == 2 else 0.5
        balanced = np.where(self.graded, 1.0, np.where(self.labels, 0.5 / rate, 0.5 / (1 - rate)))
        return np.column_stack([balanced, ~np.isnan(self.hostile)])[:, : self.outputs]

    @cached_property
    def proper_nouns(self) -> set[str]:
        return proper_nouns(self.training_texts())

    def training_texts(self) -> list[str]:
        return [self.stream[row].cleaned.text for row in self.training]

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.targets.tobytes() + self.held_out.tobytes())
        for row in self.stream:
            digest.update(repr((row.cleaned.text, row.author, row.subreddit, row.parent)).encode())
        return digest.hexdigest()


def _post_stratified(examples: Sequence[Example], held_out: Sequence[bool]) -> list[Example]:
    """Reweigh the held-out graded rows, so that each kind has the share that it has of all.

    A kind is a weight and a label. Otherwise a few heavy rows would decide the natural rate.
    """

    def stratum(example: Example) -> tuple[float, bool] | None:
        counts = example.grade not in (None, UNSURE) and example.weight
        return (example.weight, example.label) if counts else None

    of_all = Counter(filter(None, map(stratum, examples)))
    of_held_out = Counter(filter(None, map(stratum, compress(examples, held_out))))
    reweighed = list(examples)
    for row in np.flatnonzero(held_out).tolist():
        kind = stratum(examples[row])
        if kind and of_held_out[kind] >= _FEWEST_IN_A_STRATUM:
            factor = of_all[kind] / of_all.total() * of_held_out.total() / of_held_out[kind]
            reweighed[row] = replace(examples[row], weight=examples[row].weight * factor)
    return reweighed


def by_time(examples: Sequence[Example]) -> list[Example]:
    """Oldest first. Rows with no time come before the rest, in their own order."""
    return sorted(examples, key=lambda example: example.created_utc or 0)
