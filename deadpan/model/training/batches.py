"""What each step of a fit reads: labelled rows whole, graded rows by passage, and a teacher's."""

import math
import random
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from torch import Tensor

from deadpan.features.arrays import Booleans, Floats, Integers
from deadpan.features.networks.content import Numbers
from deadpan.model.inference import passages_to_read
from deadpan.model.network import Classifier
from deadpan.model.recipe import Recipe
from deadpan.model.training.augmentation import augmented
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.teacher import TeacherLabels
from deadpan.model.utterance import UNSURE

_BATCHES_SORTED_TOGETHER = 50
_GRADE_SLOPE, _GRADE_OFFSET = 1.5, -3.2


def at_natural_rate(logits: Tensor) -> Tensor:
    """From a network's logits, which suit balanced markers, to rough log-odds of a high grade.

    Sarcasm is rare, and a reader's grade follows the text more closely than a marker does. With
    this allowance, one network learns from both kinds of row without having to tell them apart.
    """
    return _GRADE_SLOPE * logits + _GRADE_OFFSET


class TrainingBatch(NamedTuple):
    rows: Integers
    passages: list[list[Numbers]]
    """Each row's."""
    known: Booleans
    """`[rows, 2]`: whether the row's author, and its subreddit, are left in view."""
    teacher_texts: Sequence[Numbers] = ()
    teacher_logits: Floats = np.zeros(0)

    @property
    def texts(self) -> list[Numbers]:
        return [text for passages in self.passages for text in passages]

    @property
    def counts(self) -> Integers:
        return np.array(list(map(len, self.passages)))

    @property
    def padded_tokens(self) -> int:
        texts = [*self.texts, *self.teacher_texts]
        return len(texts) * max(map(len, texts))

    def split(self, count: int) -> list["TrainingBatch"]:
        """At most `count` parts, of neighbouring rows."""
        count = min(count, len(self.rows))
        parts = []
        for number in range(count):
            cut = slice(len(self.rows) * number // count, len(self.rows) * (number + 1) // count)
            taught = self.teacher_texts[number::count], self.teacher_logits[number::count]
            parts.append(
                TrainingBatch(self.rows[cut], self.passages[cut], self.known[cut], *taught)
            )
        return parts


class Batches:
    """Plans each epoch from the seed and the epoch's number alone, so that a fit can resume."""

    def __init__(
        self, network: Classifier, corpus: Corpus, recipe: Recipe, teacher: TeacherLabels | None
    ) -> None:
        self.network, self.corpus, self.recipe, self.teacher = network, corpus, recipe, teacher
        self._passages = [[utterance.cleaned.text] for utterance in corpus.stream]
        graded = np.flatnonzero(corpus.graded).tolist()
        found = passages_to_read(network, [corpus.stream[row] for row in graded]) if graded else []
        for row, passages in zip(graded, found, strict=True):
            self._passages[row] = passages
        self.per_epoch = math.ceil(len(self._rows_of(0)) / recipe.fitting.batch_size)

    @cached_property
    def validation(self) -> TrainingBatch:
        rows = self.corpus.validation
        return TrainingBatch(rows, self._encode(rows.tolist(), None), np.ones((len(rows), 2), bool))

    def of_epoch(self, epoch: int) -> list[TrainingBatch]:
        """Batches of rows of like length, in a random order."""
        chance = random.Random(f"{self.recipe.seed} {epoch}")
        rows = self._rows_of(epoch)
        chance.shuffle(rows)
        passages = dict(zip(rows, self._encode(rows, chance), strict=True))
        size = self.recipe.fitting.batch_size
        pool = size * _BATCHES_SORTED_TOGETHER
        for start in range(0, len(rows), pool):
            rows[start : start + pool] = sorted(
                rows[start : start + pool], key=lambda row: max(map(len, passages[row]))
            )
        draws = np.random.default_rng([self.recipe.seed, epoch]).random((len(rows), 2))
        known = draws >= self.recipe.context.dropout
        batches = []
        for start in range(0, len(rows), size):
            chosen = rows[start : start + size]
            texts = [passages[row] for row in chosen]
            batches.append(TrainingBatch(np.array(chosen), texts, known[start : start + size]))
        chance.shuffle(batches)
        return self._with_teacher(batches, self.teacher, epoch) if self.teacher else batches

    def _rows_of(self, epoch: int) -> list[int]:
        """Of a kind that is read only in part, each epoch goes on where the last one stopped."""
        training = self.corpus.training
        grades = self.corpus.grades[training]
        notable = (grades >= UNSURE) | (self.corpus.hostile[training] == 1)
        rows: list[int] = []
        for kind, share in (
            (training[grades < 0], self.recipe.grades.labelled_share),
            (training[(grades >= 0) & ~notable], self.recipe.grades.literal_share),
            (training[notable], 1),
        ):
            rows += kind[self._turn(len(kind), math.ceil(share * len(kind)), epoch)].tolist()
        return rows

    def _turn(self, total: int, count: int, epoch: int) -> Integers:
        """An epoch's `count` places out of `total`, going round in one random order."""
        order = np.random.default_rng(self.recipe.seed).permutation(total)
        return order.take(np.arange(epoch * count, (epoch + 1) * count), mode="wrap")

    def _with_teacher(
        self, batches: list[TrainingBatch], teacher: TeacherLabels, epoch: int
    ) -> list[TrainingBatch]:
        chance = random.Random(f"{self.recipe.seed} teacher {epoch}")
        size = self.recipe.stream.batch_size
        places = self._turn(len(teacher.texts), size * len(batches), epoch).tolist()
        chance.shuffle(places)
        texts = [augmented(teacher.texts[place], self.recipe.fitting, chance) for place in places]
        encoded = self.network.encode_all(texts, [None] * len(texts))
        dealt = np.arange(len(places)).reshape(len(batches), size)
        if self.network.content.slow:  # Long texts go to long rows, so that little is padding.
            by_length = np.argsort(list(map(len, encoded)), kind="stable").reshape(dealt.shape)
            dealt[np.argsort([max(map(len, batch.texts)) for batch in batches])] = by_length
        logits = teacher.logits[places]
        return [
            batch._replace(teacher_texts=[encoded[n] for n in rows], teacher_logits=logits[rows])
            for batch, rows in zip(batches, dealt, strict=True)
        ]

    def _encode(self, rows: Sequence[int], chance: random.Random | None) -> list[list[Numbers]]:
        """With `chance`, some parents are dropped, and the texts are augmented."""
        texts: list[str] = []
        parents: list[str | None] = []
        for row in rows:
            passages, parent = self._passages[row], self.corpus.stream[row].parent
            if chance:
                passages = [augmented(text, self.recipe.fitting, chance) for text in passages]
                parent = None if chance.random() < self.recipe.fitting.parent_dropout else parent
            later_parent = None if self.network.reading.passages_read else parent
            texts += passages
            parents += [parent] + [later_parent] * (len(passages) - 1)
        encoded = iter(self.network.encode_all(texts, parents))
        return [list(islice(encoded, len(self._passages[row]))) for row in rows]
