"""Which phrases drove a score, found by leaving each one out and scoring again."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from deadpan.features.text.cleaning import MASK, unmask
from deadpan.features.text.passages import Passage
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Utterance

MAX_SPANS = 3
_MAX_WORDS = 60
_COMMENTS_AT_ONCE = 100
_WORDS_IN_A_PHRASE = 3
_MAX_PHRASES_IF_SLOW = 6  # A Transformer is asked about a few longer phrases.
_LONGEST_PASSAGE = 2000  # In code points. The networks read no further.
_WORTH_SHOWING = 0.4  # Of the weightiest phrase's weight.
_WORD = re.compile(rf"[^\s{MASK}]+")

Word = re.Match[str]


class Span(NamedTuple):
    """Code points `start` to `end` of the body; the text loses `weight` in log-odds without it."""

    start: int
    end: int
    weight: float


class _Occlusion(NamedTuple):
    places: list[tuple[int, int]]
    """Where each phrase starts and ends."""
    texts: list[str]
    """The whole passage, then it without each phrase."""
    parent: str | None


def evidence_spans(scorer: Scorer, utterance: Utterance) -> list[Span]:
    """Up to `MAX_SPANS` phrases of the most sarcastic passage, the weightiest first."""
    passage = scorer.first_stage.strongest_passage(utterance)
    return all_evidence_spans(scorer, [(utterance, passage)])[0]


def all_evidence_spans(
    scorer: Scorer, batch: Sequence[tuple[Utterance, Passage]]
) -> list[list[Span]]:
    """`evidence_spans` for comments with their strongest passages. Together they go far quicker."""
    scorer = scorer.first_stage  # Asking a screened model would double what it costs.
    found = []
    for first in range(0, len(batch), _COMMENTS_AT_ONCE):
        occlusions = [
            _occlusion(*pair, scorer.slow) for pair in batch[first : first + _COMMENTS_AT_ONCE]
        ]
        texts = [text for occlusion in occlusions for text in occlusion.texts]
        parents = [occlusion.parent for occlusion in occlusions for _ in occlusion.texts]
        logits = iter(scorer.infer_passages(texts, parents).tolist())
        for places, _, _ in occlusions:
            whole = next(logits)
            found.append(_weightiest([Span(*place, whole - next(logits)) for place in places]))
    return found


def _occlusion(utterance: Utterance, passage: Passage, slow: bool) -> _Occlusion:
    masked = utterance.cleaned.masked
    words = list(islice(_WORD.finditer(masked, passage.start, passage.end), _MAX_WORDS))
    phrases = _long_phrases(words) if slow else _short_phrases(words)
    places = [(phrase[0].start(), phrase[-1].end()) for phrase in phrases if phrase]
    first, last = passage.start, min(passage.end, passage.start + _LONGEST_PASSAGE)
    shortened = [masked[first:start] + masked[end:last] for start, end in places]
    texts = [unmask(text) for text in [masked[first:last], *shortened]]
    return _Occlusion(places, texts, utterance.parent)


def _short_phrases(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Every run of three words within a sentence, or the whole of a shorter sentence."""
    for sentence in _sentences(words):
        for first in range(max(1, len(sentence) - _WORDS_IN_A_PHRASE + 1)):
            yield sentence[first : first + _WORDS_IN_A_PHRASE]


def _long_phrases(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """The words, cut into a few runs of about equal length."""
    count = min(_MAX_PHRASES_IF_SLOW, math.ceil(len(words) / _WORDS_IN_A_PHRASE))
    for number in range(count):
        yield words[len(words) * number // count : len(words) * (number + 1) // count]


def _sentences(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """A sentence of one word stays with its neighbour, since one word is no phrase."""
    start = 0
    for end, word in enumerate(words, start=1):
        if word[0][-1] in ".!?" and end - start > 1 and len(words) - end > 1:
            yield words[start:end]
            start = end
    yield words[start:]


def _weightiest(spans: Sequence[Span]) -> list[Span]:
    """Of two spans that overlap, the lighter is dropped."""
    if not spans:
        return []
    ranked = sorted(spans, key=lambda span: -span.weight)
    least = max(0, _WORTH_SHOWING * ranked[0].weight)
    kept: list[Span] = []
    for span in ranked:
        overlaps = any(span.start < other.end and other.start < span.end for other in kept)
        if span.weight > least and not overlaps:
            kept.append(span)
    return kept[:MAX_SPANS]
