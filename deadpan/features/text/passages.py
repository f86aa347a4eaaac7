"""A long comment is read in passages about the size of the comments we train on."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from deadpan.features.arrays import Booleans, Integers, compiled
from deadpan.features.text.cleaning import MASK, unmask
from deadpan.features.text.tokens import end_to_end, spaces

MAX_WORDS = 60
MAX_PASSAGES = 16

_MASK, _NEWLINE = ord(MASK), ord("\n")
_SENTENCE_ENDS = tuple(map(ord, ".!?"))


class Passage(NamedTuple):
    """A run of whole sentences; `start` and `end` are code points of the body."""

    start: int
    end: int
    text: str


def split_passages(
    texts: Sequence[str], join_up_to: int, *, by_paragraph: bool = False
) -> list[list[Passage]]:
    """Cut each masked text into 1 to `MAX_PASSAGES` passages; past that, keep its two ends.

    Sentences are joined while they have no more than `join_up_to` words together. With
    `by_paragraph`, they are never joined across an empty line.
    """
    counts, all_spans = _all_spans(*end_to_end(texts), spaces(), join_up_to, by_paragraph)
    spans = iter(all_spans.tolist())
    return [
        [Passage(start, end, unmask(masked[start:end])) for start, end in islice(spans, count)]
        for masked, count in zip(texts, counts.tolist(), strict=True)
    ]


@compiled
def _all_spans(
    points: Integers, edges: Integers, is_space: Booleans, join_up_to: int, by_paragraph: bool
) -> tuple[Integers, Integers]:
    """How many passages each text has, and `[passages, 2]`: where they start and end in it."""
    counts = np.zeros(len(edges) - 1, np.int64)
    kept = np.zeros((len(counts) * MAX_PASSAGES, 2), np.int64)
    total = 0
    for text in range(len(counts)):
        spans = _spans(points[edges[text] : edges[text + 1]], is_space, join_up_to, by_paragraph)
        if len(spans) > MAX_PASSAGES:
            spans = spans[: MAX_PASSAGES // 2] + spans[-MAX_PASSAGES // 2 :]
        for number, span in enumerate(spans):
            kept[total + number] = span
        counts[text] = max(1, len(spans))  # A text with no words has one empty passage.
        total += counts[text]
    return counts, kept[:total]


@compiled
def _spans(
    points: Integers, is_space: Booleans, join_up_to: int, by_paragraph: bool
) -> list[tuple[int, int]]:
    spans = []
    start = end = words = place = newlines = 0
    while place < len(points):
        if is_space[points[place]]:
            newlines += points[place] == _NEWLINE
            place += 1
            continue
        sentence_end, length = _sentence(points, is_space, place)
        if length:
            if words and (words + length > join_up_to or (by_paragraph and newlines > 1)):
                spans.append((start, end))
                words = 0
            if not words:
                start = place
            end, words, newlines = sentence_end, words + length, 0
        place = sentence_end
    if words:
        spans.append((start, end))
    return spans


@compiled
def _sentence(points: Integers, is_space: Booleans, place: int) -> tuple[int, int]:
    """Where the sentence at `place` ends, and how many of its words aren't wholly masked.

    It is up to `MAX_WORDS` words on one line, and ends early at a word that closes a sentence.
    """
    end = length = 0
    for _ in range(MAX_WORDS):
        shows = False
        while place < len(points) and not is_space[points[place]]:
            shows |= bool(points[place] != _MASK)
            place += 1
        end, length = place, length + shows
        if points[end - 1] in _SENTENCE_ENDS:
            break
        while place < len(points) and is_space[points[place]] and points[place] != _NEWLINE:
            place += 1
        if place == len(points) or points[place] == _NEWLINE:
            break
    return end, length
