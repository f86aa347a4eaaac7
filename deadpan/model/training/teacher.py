"""Distillation: a teacher scores passages of a raw dump, for a smaller model to learn from."""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from deadpan.features.arrays import Floats
from deadpan.features.state_dict import StateDict
from deadpan.model.inference import passages_of
from deadpan.model.progress import in_batches
from deadpan.model.recipe import Recipe
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.stages import Stages
from deadpan.model.utterance import Example

_PASSAGES_A_STAGE = 10_000  # An interrupted teacher loses no more than these.


class TeacherLabels(NamedTuple):
    """Passages, and the teacher's `[passages, outputs]` logits for them."""

    texts: list[str]
    logits: Floats


def choose_passages(
    dump: Sequence[Example], corpus: Corpus, recipe: Recipe, rank: Callable[[Sequence[str]], Floats]
) -> list[str]:
    """The passages that `rank` puts highest, where the false flags are, and then random ones.

    None comes from a held-out thread or community, or from a comment that has a grade.
    """
    threads = {corpus.examples[row].thread for row in np.flatnonzero(corpus.held_out)} - {None}
    known = {example.utterance.cleaned.text for example in corpus.examples}
    usable = [
        comment.utterance
        for comment in dump
        if comment.thread not in threads
        and comment.utterance.subreddit not in recipe.grades.held_out_subreddits
        and comment.utterance.cleaned.text not in known
    ]
    by_comment = passages_of(usable, recipe.reading)
    texts = list(dict.fromkeys(passage.text for passages in by_comment for passage in passages))
    if not texts:
        return []
    settings = recipe.stream
    logits = np.concatenate(list(map(rank, in_batches(texts, "Ranking", 20_000))))
    top = [texts[row] for row in np.argsort(-logits, kind="stable")[: settings.top_passages]]
    shuffled = random.Random(recipe.seed).sample(texts, len(texts))
    chosen = list(dict.fromkeys([*top, *shuffled]))
    return chosen[: settings.top_passages + settings.other_passages]


def label_passages(
    teacher: str, read: Callable[[Sequence[str]], Floats], texts: list[str], stages: Stages
) -> TeacherLabels:
    """Have `read` score `texts`, which takes a while. `teacher` names its weights."""

    def score(some: Sequence[str]) -> Floats:
        found = stages.run("teacher", (teacher, some), lambda: StateDict({"logits": read(some)}))
        return found.arrays["logits"]

    logits = list(map(score, in_batches(texts, "Teacher", _PASSAGES_A_STAGE)))
    return TeacherLabels(texts, np.concatenate(logits))
