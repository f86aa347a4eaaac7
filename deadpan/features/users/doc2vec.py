"""Repeatable Paragraph Vector inference: PV-DM with mean and hierarchical softmax.

The arithmetic is gensim's, less its randomness: a vector starts at zero, and windows don't shrink.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from deadpan.features.arrays import Floats, Integers, compiled, edges_of
from deadpan.features.state_dict import StateDict
from deadpan.features.text.tokens import END, CodeTable, code_of
from deadpan.features.threads import thread_pool

CONTEXT_WORDS = 2
FIRST_RATE = 0.025
LAST_RATE = 0.0001

# gensim trains against this table, and reads it with a step of 83 (not 1000/12), so we must too.
_SIGMOID = (1 / (1 + np.exp(6 - 12 * np.arange(1000) / 1000))).astype(np.float32)
_TOKENS_WORTH_A_THREAD = 2000


class ParagraphModel:
    """Word vectors and a Huffman tree, against which a document's vector is fitted."""

    def __init__(self, state: StateDict) -> None:
        self._words = CodeTable(state.values["words"])
        arrays = state.arrays
        self.width: int = arrays["words"].shape[1]
        self._model: tuple[NDArray[Any], ...] = (
            arrays["words"].astype(np.float32),
            arrays["nodes"].astype(np.float32),
            arrays["path_starts"].astype(np.int64),
            arrays["path_nodes"],
            arrays["path_bits"],
        )

    def infer(self, documents: Sequence[Sequence[Integers]], epochs: int) -> Floats:
        """`[documents, width]`, from the token codes of each document's comments.

        `END` is read after each comment. A document of no comments gets zeros.
        """
        end = np.array([code_of(END)])
        runs = [run for comments in documents for comment in comments for run in (comment, end)]
        numbers = self._words.find(np.concatenate(runs))
        known = np.flatnonzero(numbers >= 0)
        tokens = numbers[known]
        first_runs = 2 * edges_of(documents)  # Each comment is two runs: its words, then END.
        first_numbers = edges_of(runs)[first_runs]
        starts = known.searchsorted(first_numbers)  # The same places, with unknown words left out.
        rates = np.linspace(FIRST_RATE, LAST_RATE, epochs, dtype=np.float32)
        vectors = np.zeros((len(documents), self.width), np.float32)

        def fit(first: int, last: int) -> None:
            _descend(vectors[first:last], tokens, starts[first : last + 1], rates, *self._model)

        threads = min(torch.get_num_threads(), 1 + len(tokens) // _TOKENS_WORTH_A_THREAD)
        cuts = [*starts.searchsorted(np.arange(threads) * len(tokens) / threads), len(documents)]
        others = thread_pool("doc2vec").map(fit, cuts[1:-1], cuts[2:])
        fit(cuts[0], cuts[1])
        list(others)
        return vectors


@compiled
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
    total = np.empty(width, np.float32)
    for document in range(len(vectors)):
        first, last, vector = starts[document], starts[document + 1], vectors[document]
        for rate in rates:
            for centre in range(first, last):
                left = max(first, centre - CONTEXT_WORDS)
                right = min(last, centre + CONTEXT_WORDS + 1)
                for k in range(width):
                    total[k] = vector[k]
                for neighbour in range(left, right):
                    if neighbour != centre:
                        word = tokens[neighbour]
                        for k in range(width):
                            total[k] += words[word, k]
                for step in range(path_starts[tokens[centre]], path_starts[tokens[centre] + 1]):
                    node, fit = path_nodes[step], np.float32(0)
                    for k in range(width):
                        fit += total[k] * nodes[node, k]
                    fit *= np.float32(1 / (right - left))
                    if abs(fit) < 6:
                        error = np.float32(1 - path_bits[step]) - _SIGMOID[int((fit + 6) * 83)]
                        for k in range(width):
                            vector[k] += rate * error * nodes[node, k]
