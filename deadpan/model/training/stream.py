"""Learning from a raw dump, in which few comments are marked and the rest have no label.

An unmarked comment is never taught as sincere: nearly all of a dump is unmarked, so the model would
learn that whatever looks like the dump is sincere. A teacher scores its passages instead. The
markers only validate.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from deadpan.errors import UserError
from deadpan.features.arrays import Floats
from deadpan.features.parts import Parts
from deadpan.features.passages import split_passages
from deadpan.model.progress import in_batches
from deadpan.model.recipe import Recipe
from deadpan.model.threshold import rows_needed
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.stages import Stages
from deadpan.model.utterance import Example, Utterance

_PASSAGES_A_STAGE = 2000  # An interrupted teacher loses no more than these.
Reader = Callable[[Sequence[str]], Floats]
"""Gives each passage a logit."""


class TeacherLabels(NamedTuple):
    """Passages, and the logit that the teacher gave each."""

    texts: list[str]
    logits: Floats


@dataclass(frozen=True)
class Stream:
    comments: Sequence[Example]
    """All of the dump, in its order, labelled by their markers."""
    validation: list[Example]
    """Every marked comment and a sample of the others, without their authors and subreddits."""
    passages: list[str]
    """Each once, but for those that something validates on, or that have a label already."""

    @classmethod
    def split(cls, comments: Sequence[Example], corpus: Corpus, recipe: Recipe) -> Self:
        marked = [comment for comment in comments if comment.label]
        unmarked = [comment for comment in comments if not comment.label]
        size = min(recipe.stream.validation_rows, len(unmarked) // 2)
        validation = [
            replace(e, utterance=Utterance(e.utterance.cleaned, parent=e.utterance.parent))
            for e in marked + random.Random(recipe.seed).sample(unmarked, size)
        ]

        graded = [corpus.examples[row] for row in np.flatnonzero(corpus.held_out & corpus.graded)]
        threads = {example.thread for example in graded if example.thread}
        elsewhere = [comment for comment in comments if comment.thread not in threads]
        seen = {*_passage_texts(validation + graded, recipe), *corpus.training_texts()}
        distinct = dict.fromkeys(_passage_texts(elsewhere, recipe))
        return cls(comments, validation, [text for text in distinct if text not in seen])

    def check_size(self, false_positive_rate: float) -> None:
        needed = rows_needed(false_positive_rate)
        held_out = sum(not example.label for example in self.validation)
        if held_out < needed:
            raise UserError(
                f"A threshold for {false_positive_rate:.2%} false positives needs {needed:,} "
                f"unmarked comments to validate on, and the stream spares {held_out:,}: give a "
                "larger dump, or raise validation_rows under [stream]."
            )

    def choose_passages(self, rank: Reader, recipe: Recipe) -> list[str]:
        """Those that `rank` puts highest, where the false flags are, and then any others."""
        settings = recipe.stream
        logits = np.concatenate(list(map(rank, in_batches(self.passages, "Ranking", 20_000))))
        order = np.argsort(-logits, kind="stable")[: settings.top_passages]
        top = [self.passages[row] for row in order]
        shuffled = random.Random(recipe.seed).sample(self.passages, len(self.passages))
        chosen = list(dict.fromkeys([*top, *shuffled]))
        return chosen[: settings.top_passages + settings.other_passages]


def label_passages(teacher: str, read: Reader, texts: list[str], stages: Stages) -> TeacherLabels:
    """Have `read` score `texts`, which takes a while. `teacher` names its weights."""

    def score(part: Sequence[str]) -> Parts:
        return Parts({"logits": read(part)})

    logits = [
        stages.run("teacher", (teacher, part), partial(score, part)).arrays["logits"]
        for part in in_batches(texts, "Teacher", _PASSAGES_A_STAGE)
    ]
    return TeacherLabels(texts, np.concatenate(logits))


def _passage_texts(comments: Sequence[Example], recipe: Recipe) -> list[str]:
    texts = [comment.utterance.cleaned.masked for comment in comments]
    by_comment = split_passages(texts, recipe.reading.passage_words)
    return [passage.text for own in by_comment for passage in own]
