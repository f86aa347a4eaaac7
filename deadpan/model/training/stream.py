"""Learning from a raw dump, in which few comments are marked and the rest have no label.

An unmarked comment is never taught as sincere: nearly all of a dump is unmarked, so the model would
learn that whatever looks like the dump is sincere. A teacher scores its passages instead. The
markers only validate.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from deadpan.errors import UserError
from deadpan.features.arrays import Floats
from deadpan.features.parts import Parts
from deadpan.model.progress import in_batches
from deadpan.model.reading import passages_of
from deadpan.model.recipe import Recipe
from deadpan.model.threshold import rows_needed
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.stages import Stages
from deadpan.model.utterance import Example, Utterance

_PASSAGES_A_STAGE = 20_000  # An interrupted teacher loses no more than these.
Passages = dict[str, str | None]
"""Each text, and the parent that it is read with."""


class TeacherLabels(NamedTuple):
    """Passages, and the logit that the teacher gave each."""

    texts: list[str]
    parents: list[str | None]
    logits: Floats


@dataclass(frozen=True)
class Stream:
    comments: Sequence[Example]
    """All of the dump, in its order, labelled by their markers."""
    validation: list[Example]
    """Every marked comment and a sample of the others, without their authors and subreddits."""
    passages: Passages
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
        seen = {*_passages(validation + graded, recipe), *corpus.training_texts()}
        found = _passages(elsewhere, recipe)
        return cls(comments, validation, {text: found[text] for text in found if text not in seen})

    def check_size(self, false_positive_rate: float) -> None:
        needed = rows_needed(false_positive_rate)
        held_out = sum(not example.label for example in self.validation)
        if held_out < needed:
            raise UserError(
                f"A threshold for {false_positive_rate:.2%} false positives needs {needed:,} "
                f"unmarked comments to validate on, and the stream spares {held_out:,}: give a "
                "larger dump, or raise validation_rows under [stream]."
            )

    def choose_passages(self, rank: Callable[[Sequence[str]], Floats], recipe: Recipe) -> Passages:
        """Those that `rank` puts highest, where the false flags are, and then any others."""
        settings, texts = recipe.stream, list(self.passages)
        logits = np.concatenate(list(map(rank, in_batches(texts, "Ranking", 20_000))))
        top = [texts[row] for row in np.argsort(-logits, kind="stable")[: settings.top_passages]]
        shuffled = random.Random(recipe.seed).sample(texts, len(texts))
        chosen = list(dict.fromkeys([*top, *shuffled]))
        most = settings.top_passages + settings.other_passages
        return {text: self.passages[text] for text in chosen[:most]}


def label_passages(
    teacher: str,
    read: Callable[[Sequence[str], Sequence[str | None]], Floats],
    passages: Passages,
    stages: Stages,
) -> TeacherLabels:
    """Have `read` score `passages`, which takes a while. `teacher` names its weights."""

    def score(texts: Sequence[str]) -> Floats:
        inputs = texts, [passages[text] for text in texts]
        found = stages.run("teacher", (teacher, inputs), lambda: Parts({"logits": read(*inputs)}))
        return found.arrays["logits"]

    logits = list(map(score, in_batches(list(passages), "Teacher", _PASSAGES_A_STAGE)))
    return TeacherLabels(list(passages), list(passages.values()), np.concatenate(logits))


def _passages(comments: Sequence[Example], recipe: Recipe) -> Passages:
    """Only the first passage of a comment has its parent."""
    utterances = [comment.utterance for comment in comments]
    return {
        passage.text: None if place else utterance.parent
        for utterance, own in zip(utterances, passages_of(utterances, recipe.reading), strict=True)
        for place, passage in enumerate(own)
    }
