"""Learning from a raw dump, in which few comments are marked and the rest have no label.

An unmarked comment is never taught as sincere: nearly all of a dump is unmarked, so the model would
learn that whatever looks like the dump is sincere. A teacher scores its passages instead. The
markers only validate, and so set the threshold at the rate at which sarcasm really occurs.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np

from deadpan.errors import UserError
from deadpan.features.arrays import Booleans, Floats
from deadpan.features.parts import Parts
from deadpan.features.passages import split_passages
from deadpan.model.bundle import Bundle
from deadpan.model.network import Classifier
from deadpan.model.progress import in_batches
from deadpan.model.reading import read_texts
from deadpan.model.recipe import StreamSettings
from deadpan.model.threshold import rows_needed
from deadpan.model.training.stages import Stages, fingerprint
from deadpan.model.utterance import Example, Utterance

_PASSAGES_A_STAGE = 2000  # An interrupted teacher loses no more than these.


class Lessons(NamedTuple):
    """Passages, and the logit that the teacher gave each."""

    texts: list[str]
    logits: Floats


@dataclass(frozen=True)
class Stream:
    validation: list[Utterance]
    """Every marked comment and a sample of the others, without their authors and subreddits."""
    labels: Booleans
    passages: list[str]
    """Those of the remaining comments, each once."""

    @classmethod
    def split(cls, examples: Sequence[Example], settings: StreamSettings, seed: int) -> Self:
        marked = [row for row, example in enumerate(examples) if example.label]
        unmarked = [row for row, example in enumerate(examples) if not example.label]
        size = min(settings.validation_rows, len(unmarked) // 2)
        held_out = marked + random.Random(seed).sample(unmarked, size)
        validation = [examples[row].utterance for row in held_out]
        seen = set(_passage_texts(validation))
        everything = _passage_texts([example.utterance for example in examples])
        return cls(
            [Utterance(row.cleaned, parent=row.parent) for row in validation],
            np.arange(len(held_out)) < len(marked),
            [text for text in dict.fromkeys(everything) if text not in seen],
        )

    def check_size(self, false_positive_rate: float) -> None:
        needed, held_out = rows_needed(false_positive_rate), np.sum(~self.labels)
        if held_out < needed:
            raise UserError(
                f"A threshold for {false_positive_rate:.2%} false positives needs {needed:,} "
                f"unmarked comments to validate on, and the stream spares {held_out:,}: give a "
                "larger dump, or raise validation_rows under [stream]."
            )

    def choose_passages(self, ranker: Classifier, settings: StreamSettings, seed: int) -> list[str]:
        """Those that `ranker` finds most sarcastic, where its false flags are, then any others."""
        logits = np.concatenate(
            [_logits(ranker, texts) for texts in in_batches(self.passages, "Ranking", 20_000)]
        )
        order = np.argsort(-logits, kind="stable")[: settings.top_passages]
        top = [self.passages[row] for row in order]
        shuffled = random.Random(seed).sample(self.passages, len(self.passages))
        chosen = list(dict.fromkeys([*top, *shuffled]))
        return chosen[: settings.top_passages + settings.other_passages]


def teach(
    teacher: Bundle, load: Callable[[], Classifier], texts: list[str], stages: Stages
) -> Lessons:
    """Have the teacher's network, which `load` gives, score `texts`. It takes a while."""
    network = cache(load)
    weights = teacher.parts.child("network").arrays["text.weight"].tobytes()

    def score(part: Sequence[str]) -> Parts:
        return Parts({"logits": _logits(network(), part)})

    logits = [
        stages.run("lessons", fingerprint((weights, part)), partial(score, part)).arrays["logits"]
        for part in in_batches(texts, "Teacher", _PASSAGES_A_STAGE)
    ]
    return Lessons(texts, np.concatenate(logits))


def _logits(network: Classifier, texts: Sequence[str]) -> Floats:
    return read_texts(network, network.encode_all(texts, [None] * len(texts)), reduced=False)


def _passage_texts(comments: Sequence[Utterance]) -> list[str]:
    return [p.text for comment in comments for p in split_passages(comment.cleaned.masked)]
