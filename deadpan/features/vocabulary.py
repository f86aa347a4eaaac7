"""Words and their rows in a table of word vectors."""

from collections.abc import Sequence

import numpy as np

from deadpan.features.arrays import Integers, edges_of, split_at
from deadpan.features.token_codes import CodeTable


class Vocabulary:
    """The table's first two rows are padding and unknown words."""

    PAD = 0
    UNKNOWN = 1

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._table = CodeTable(words)

    def __len__(self) -> int:
        return len(self.words) + 2

    def encode(self, texts: Sequence[Integers], *, skip_unknown: bool = False) -> list[Integers]:
        """From token codes to rows. None is empty: no tokens at all read as one unknown word."""
        numbers = self._table.find(np.concatenate(texts)) + self.UNKNOWN + 1
        edges = edges_of(texts)
        if skip_unknown:
            known = np.flatnonzero(numbers != self.UNKNOWN)
            numbers, edges = numbers[known], known.searchsorted(edges)
        nothing = np.array([self.UNKNOWN])
        return [text if len(text) else nothing for text in split_at(numbers, edges)]
