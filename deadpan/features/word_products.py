"""A trained CNN's filters as a table: on a CPU, adding looked-up rows beats multiplying."""

from collections.abc import Sequence

import numpy as np

from deadpan.features.arrays import Floats, Integers
from deadpan.features.compiling import compiled
from deadpan.features.registers import Rows, add, as_rows, floats, load, maximum, store


class WordProducts:
    """Each word's product with each filter, at each place in the filter's window."""

    def __init__(self, words: Floats, filters: Sequence[Floats], biases: Sequence[Floats]) -> None:
        """`words` is `[words, width]`, and each filter is `[maps, height * width]`."""
        width = words.shape[1]
        self._heights = np.array([weights.shape[1] // width for weights in filters])
        places = np.vstack([place for f in filters for place in np.hsplit(f, f.shape[1] // width)])
        products = (words @ places.T).reshape(len(words) * self._heights.sum(), -1)
        self._products, self._biases = as_rows(products), np.stack(biases)

    def peaks(self, tokens: Integers, lengths: Integers) -> Floats:
        """`[texts, filters * maps]`: the highest response in each text's `lengths` windows."""
        filters, maps = self._biases.shape
        peaks = np.empty((len(lengths), filters), self._products.dtype)
        _find_peaks(peaks.ravel(), tokens, lengths, self._heights, self._products)
        return np.asarray(floats(peaks, maps) + self._biases).reshape(len(lengths), -1)


@compiled
def _find_peaks(
    peaks: Rows, tokens: Integers, lengths: Integers, heights: Integers, products: Rows
) -> None:
    places, start = heights.sum(), 0
    for text in range(len(lengths)):
        place = 0
        for kind, height in enumerate(heights):
            for window in range(start, start + lengths[text]):
                response = load(products, tokens[window] * places + place)
                for offset in range(1, height):
                    row = tokens[window + offset] * places + place + offset
                    response = add(response, load(products, row))
                if window == start:
                    peak = response
                peak = maximum(peak, response)
            store(peaks, text * len(heights) + kind, peak)
            place += height
        start += lengths[text]
