"""Which words drove a score, found by leaving each one out."""

import math
import re
from collections.abc import Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from deadpan.features.arrays import Floats
from deadpan.features.cleaning import MASK
from deadpan.features.passages import Passage
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Utterance, quoting

MAX_SPANS = 3
_MAX_WORDS = 60
_MAX_PIECES_IF_SLOW = 6  # A Transformer is asked about runs of words, not about each.
_LONGEST_PASSAGE = 2000  # In code points. The networks read no further.
_WORTH_SHOWING = 0.25  # Of the weightiest word's weight.
_WORD = re.compile(rf"[^\s{MASK}]+")


class Span(NamedTuple):
    """Code points `start` to `end` of the body; the text loses `weight` in log-odds without it."""

    start: int
    end: int
    weight: float


def driving_spans(scorer: Scorer, utterance: Utterance) -> list[Span]:
    """Up to `MAX_SPANS` runs of words in the most sarcastic passage, the weightiest first."""
    masked = utterance.cleaned.masked
    scorer = scorer.first_reader  # Asking a screened model would double what it costs.

    def losses(passage: Passage, spans: Sequence[tuple[int, int]]) -> Floats:
        first, last = passage.start, min(passage.end, passage.start + _LONGEST_PASSAGE)
        texts = [masked[first:last], *(masked[first:s] + masked[e:last] for s, e in spans)]
        logits = scorer.read([quoting(text, utterance) for text in texts])
        return np.asarray(logits[0] - logits[1:])

    top = scorer.strongest_passage(utterance)
    words = [w.span() for w in islice(_WORD.finditer(masked, top.start, top.end), _MAX_WORDS)]
    if not words:
        return []
    if scorer.slow:
        size = math.ceil(len(words) / _MAX_PIECES_IF_SLOW)
        words = [(words[i][0], words[i : i + size][-1][1]) for i in range(0, len(words), size)]
    weights = losses(top, words)
    shown = weights > max(0, _WORTH_SHOWING * weights.max())
    runs = [list(run) for show, run in groupby(range(len(words)), lambda i: shown[i]) if show]
    spans = [(words[run[0]][0], words[run[-1]][1]) for run in runs]
    weighed = [Span(*span, float(w)) for span, w in zip(spans, losses(top, spans), strict=True)]
    return sorted((s for s in weighed if s.weight > 0), key=lambda s: -s.weight)[:MAX_SPANS]
