"""A linear model over a text's words and pairs of words, weighted by TF-IDF.

A text is given as its `token_codes`.
"""

from collections.abc import Sequence

import numpy as np

from deadpan.features.arrays import Floats, Integers, compiled
from deadpan.features.state_dict import StateDict

_EDGE = np.uint64(1)  # Stands before a text's first word and after its last.
_STRIDE = 16  # A small batch's keys lie far apart among the known ones.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def ngram_keys(texts: Sequence[Integers]) -> tuple[Integers, Integers]:
    """For each distinct word and pair in each text: its 32-bit hash, and the text's number."""
    lengths = np.array([len(text) for text in texts])
    words = np.concatenate(texts).view(np.uint64)
    starts, ends = lengths.cumsum() - lengths, lengths.cumsum()
    lefts = np.insert(words, starts, _EDGE)
    rights = np.insert(words, ends, _EDGE)
    pairs = (lefts * _MIXER + rights) * _MIXER

    numbers = np.arange(len(texts), dtype=np.uint64)
    owners = np.concatenate([numbers.repeat(lengths), numbers.repeat(lengths + 1)])
    keys = np.concatenate([words * _MIXER, pairs]) >> np.uint64(32)
    # Sorted by key, which makes looking them up several times quicker.
    both = np.sort(keys << np.uint64(32) | owners)
    distinct = both[np.append(True, both[1:] != both[:-1])]
    return (distinct >> np.uint64(32)).astype(np.uint32), distinct.astype(np.uint32)


def tf_idf(
    texts: Sequence[Integers], known: Integers, rarities: Floats
) -> tuple[Integers, Integers, Floats]:
    """The rows, columns and values of a sparse `[texts, known]` matrix with rows of length one.

    `known` is sorted. An n-gram outside it changes nothing.
    """
    rows, columns = _known_places(*ngram_keys(texts), known)
    values = rarities[columns]
    lengths = np.sqrt(np.bincount(rows, values**2, len(texts)))
    return rows, columns, values / lengths[rows]


@compiled
def _known_places(keys: Integers, rows: Integers, known: Integers) -> tuple[Integers, Integers]:
    """For each key that is in `known`: its row, and its place there.

    `keys` and `known` are both sorted, so one walk along the two finds them all.
    """
    kept_rows, columns = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    count = column = 0
    for number, key in enumerate(keys):
        while column + _STRIDE < len(known) and known[column + _STRIDE] <= key:
            column += _STRIDE
        while column + 1 < len(known) and known[column + 1] <= key:
            column += 1
        if known[column] == key:
            kept_rows[count], columns[count] = rows[number], column
            count += 1
    return kept_rows[:count], columns[:count]


class NgramModel:
    """`state` holds sorted `keys`, their `rarities`, `[keys, outputs]` `weights`, and a `bias`."""

    def __init__(self, state: StateDict) -> None:
        self.keys = state.arrays["keys"]
        self._rarities = state.arrays["rarities"].astype(np.float32)
        self._weights = state.arrays["weights"].reshape(len(self.keys), -1).astype(np.float32)
        self._bias = state.arrays["bias"]

    def features(self, texts: Sequence[Integers]) -> tuple[Integers, Integers, Floats]:
        return tf_idf(texts, self.keys, self._rarities)

    def logits(self, texts: Sequence[Integers]) -> Floats:
        """`[texts, outputs]`."""
        rows, columns, values = self.features(texts)
        weights = self._weights.take(columns, axis=0)
        sums = [np.bincount(rows, values * column, len(texts)) for column in weights.T]
        return np.asarray(np.column_stack(sums) + self._bias, np.float64)
