"""A long comment is read in passages about the size of the comments we train on."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from deadpan.features.cleaning import MASK, unmask

JOIN_UP_TO_WORDS = 24
MAX_WORDS = 60
MAX_PASSAGES = 16

# Up to MAX_WORDS words on one line, ending early at a word that closes a sentence.
_SENTENCE = re.compile(rf"(?:\S++(?<![.!?])[^\S\n]++(?=\S)){{0,{MAX_WORDS - 1}}}\S++")


class Passage(NamedTuple):
    """A run of whole sentences; `start` and `end` are code points of the body."""

    start: int
    end: int
    text: str


def split_passages(masked: str) -> list[Passage]:
    """Cut masked text into 1 to `MAX_PASSAGES` passages; past that, keep its two ends."""
    spans = list(_spans(masked)) or [(0, 0)]
    if len(spans) > MAX_PASSAGES:
        spans = spans[: MAX_PASSAGES // 2] + spans[-MAX_PASSAGES // 2 :]
    return [Passage(start, end, unmask(masked[start:end])) for start, end in spans]


def _spans(masked: str) -> Iterator[tuple[int, int]]:
    start = end = words = 0
    for sentence in _SENTENCE.finditer(masked):
        length = len(sentence[0].replace(MASK, "").split())
        if not length:
            continue
        if words and words + length > JOIN_UP_TO_WORDS:
            yield start, end
            words = 0
        if not words:
            start = sentence.start()
        end, words = sentence.end(), words + length
    if words:
        yield start, end
