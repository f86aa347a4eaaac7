"""Words and their numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat

END = "<END>"
"""Stands between the comments of a document."""
CAPS = "<CAPS>"
"""Stands before a word written in capitals."""

_TOKEN = re.compile(r"\w+(?:'\w+)?|\.\.\.|\S")


def tokenize(text: str) -> list[str]:
    """Lower-cased words and punctuation marks. Shouting survives as `CAPS`."""
    tokens = []
    for token in _TOKEN.findall(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")):
        if token.isupper() and len(token) > 1:
            tokens.append(CAPS)
        tokens.append(token.lower())
    return tokens


def commonest(texts: Iterable[Sequence[str]], limit: int, min_count: int = 2) -> list[str]:
    """At most `limit` tokens, the commonest first."""
    counts = Counter(token for text in texts for token in text)
    return [token for token, count in counts.most_common(limit) if count >= min_count]


class Vocabulary:
    """Numbers for a table of word vectors whose first two rows are padding and unknown words."""

    PAD = 0
    UNKNOWN = 1

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._numbers = {word: number for number, word in enumerate(words, start=2)}

    def __len__(self) -> int:
        return len(self.words) + 2

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """Never empty: no tokens at all read as one unknown word."""
        return list(map(self._numbers.get, tokens, repeat(self.UNKNOWN))) or [self.UNKNOWN]
