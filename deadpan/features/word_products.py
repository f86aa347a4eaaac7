"""A trained CNN's filters as a table: on a CPU, adding looked-up rows beats multiplying."""

from collections.abc import Sequence

import numpy as np

from deadpan.features.arrays import Floats, Integers
from deadpan.features.compiling import compiled


class WordProducts:
    """Each word's product with each filter, at each place in the filter's window."""

    def __init__(self, words: Floats, filters: Sequence[Floats], biases: Sequence[Floats]) -> None:
        """`words` is `[words, width]`, and each filter is `[maps, height * width]`."""
        width = words.shape[1]
        self._heights = np.array([weights.shape[1] // width for weights in filters])
        places = np.vstack([place for f in filters for place in np.hsplit(f, f.shape[1] // width)])
        self._products = (words @ places.T).reshape(len(words), self._heights.sum(), -1)
        self._biases = np.stack(biases)

    def peaks(self, tokens: Integers, lengths: Integers) -> Floats:
        """`[texts, filters * maps]`: the highest response in each text's `lengths` windows."""
        peaks = np.full((len(lengths), *self._biases.shape), -1e30, np.float32)
        _raise_to_responses(peaks, tokens, lengths, self._heights, self._products)
        return np.asarray(peaks + self._biases).reshape(len(lengths), -1)


@compiled
def _raise_to_responses(
    peaks: Floats, tokens: Integers, lengths: Integers, heights: Integers, products: Floats
) -> None:
    maps = peaks.shape[2]
    response = np.empty(maps, np.float32)
    start = 0
    for text in range(len(lengths)):
        for window in range(start, start + lengths[text]):
            place = 0
            for kind in range(len(heights)):
                for i in range(maps):
                    response[i] = 0
                for offset in range(heights[kind]):
                    word = tokens[window + offset]
                    for i in range(maps):
                        response[i] += products[word, place + offset, i]
                for i in range(maps):
                    peak = peaks[text, kind, i]
                    peaks[text, kind, i] = response[i] if response[i] > peak else peak
                place += heights[kind]
        start += lengths[text]
