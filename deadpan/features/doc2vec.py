"""Repeatable Paragraph Vector inference: PV-DM with mean and hierarchical softmax.

The arithmetic is gensim's, less its randomness: a vector starts at zero, and windows don't shrink.
"""

from collections.abc import Sequence
from itertools import chain

import numba
import numpy as np

from deadpan.features.arrays import Floats, Integers
from deadpan.features.parts import Parts

CONTEXT_WORDS = 2
FIRST_RATE = 0.025
LAST_RATE = 0.0001

# gensim trains against this table, and reads it with a step of 83 (not 1000/12), so we must too.
_SIGMOID = (1 / (1 + np.exp(6 - 12 * np.arange(1000) / 1000))).astype(np.float32)


class ParagraphModel:
    """Word vectors and a Huffman tree, against which a document's vector is fitted."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self._numbers = {word: number for number, word in enumerate(parts.values["words"])}
        self._words = parts.arrays["words"].astype(np.float32)
        self._nodes = parts.arrays["nodes"].astype(np.float32)
        self.width: int = self._words.shape[1]

    def infer(self, documents: Sequence[Sequence[str]], epochs: int) -> Floats:
        """`[documents, width]`. A document with no known word gets zeros."""
        known = [[self._numbers[t] for t in tokens if t in self._numbers] for tokens in documents]
        vectors = np.zeros((len(known), self.width), np.float32)
        _descend(
            vectors,
            np.fromiter(chain.from_iterable(known), np.int64),
            np.cumsum([0, *map(len, known)]),
            np.linspace(FIRST_RATE, LAST_RATE, epochs, dtype=np.float32),
            self._words,
            self._nodes,
            self.parts.arrays["path_starts"].astype(np.int64),
            self.parts.arrays["path_nodes"],
            self.parts.arrays["path_bits"],
        )
        return vectors


@numba.njit(cache=True, fastmath=True, nogil=True)  # type: ignore[untyped-decorator]
def _descend(
    vectors: Floats,
    tokens: Integers,
    starts: Integers,
    rates: Floats,
    words: Floats,
    nodes: Floats,
    path_starts: Integers,
    path_nodes: Integers,
    path_bits: Integers,
) -> None:
    """Fit each row of `vectors`, in place, to predict its document's words."""
    width = vectors.shape[1]
    hidden = np.empty(width, np.float32)
    for document in range(len(vectors)):
        vector = vectors[document]
        first, last = starts[document], starts[document + 1]
        for rate in rates:
            for centre in range(first, last):
                left = max(first, centre - CONTEXT_WORDS)
                right = min(last, centre + CONTEXT_WORDS + 1)
                for i in range(width):
                    hidden[i] = vector[i]
                for neighbour in range(left, right):
                    if neighbour != centre:
                        word = words[tokens[neighbour]]
                        for i in range(width):
                            hidden[i] += word[i]
                share = np.float32(1 / (right - left))
                for step in range(path_starts[tokens[centre]], path_starts[tokens[centre] + 1]):
                    node = nodes[path_nodes[step]]
                    fit = np.float32(0)
                    for i in range(width):
                        fit += hidden[i] * node[i]
                    fit *= share
                    if abs(fit) < 6:
                        error = np.float32(1 - path_bits[step]) - _SIGMOID[int((fit + 6) * 83)]
                        for i in range(width):
                            vector[i] += rate * error * node[i]
