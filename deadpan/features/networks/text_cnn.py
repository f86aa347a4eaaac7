"""Kim's convolutional network for sentences."""

from collections.abc import Sequence
from typing import Any, cast

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from deadpan.features.arrays import Floats, Integers, compiled
from deadpan.features.networks.content import ContentNetwork, Numbers
from deadpan.features.networks.word_meanings import GuidedTable
from deadpan.features.text.tokens import Vocabulary, token_codes


class CnnSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="cnn"):
    words: int = 26_000
    word_width: int = 100
    word_epochs: int = 5
    word_bases: tuple[str, ...] = ()
    """Pretrained models that give the words their first vectors. Only training needs them."""
    heights: tuple[int, ...] = (1, 2, 3)
    maps: int = 128
    width: int = 100
    tokens: int = 100
    dropout: float = 0.3
    word_dropout: float = 0.05


class WordProducts:
    """Each word's product with each filter, at each place in the filter's window."""

    def __init__(self, words: Floats, filters: Sequence[Floats], biases: Sequence[Floats]) -> None:
        """`words` is `[words, width]`, and each filter is `[maps, height * width]`."""
        width = words.shape[1]
        self._heights = np.array([weights.shape[1] // width for weights in filters])
        places = np.vstack([place for f in filters for place in np.hsplit(f, f.shape[1] // width)])
        products = (words @ places.T).reshape(len(words) * self._heights.sum(), -1)
        self._products, self._biases = products, np.stack(biases)

    def peaks(self, tokens: Integers, lengths: Integers) -> Floats:
        """`[texts, filters * maps]`: the highest response in each text's `lengths` windows."""
        filters, maps = self._biases.shape
        peaks = np.full((len(lengths), filters, maps), -1e30, np.float32)
        _find_peaks(peaks, tokens, lengths, self._heights, self._products)
        return np.asarray(peaks + self._biases).reshape(len(lengths), -1)


class TextCnn(ContentNetwork):
    """Word vectors, filters of several heights, ReLU, max-pooling and a dense layer.

    The texts of a batch lie end to end, a few blanks apart, so nothing is spent on padding.
    """

    slow = False
    _skips_unknown = False
    _products: WordProducts | None = None

    def __init__(self, settings: CnnSettings, words: Sequence[str]) -> None:
        super().__init__()
        self.settings = settings
        self.width = settings.width
        self.vocabulary = Vocabulary(words)
        self.table = nn.Embedding(len(self.vocabulary), settings.word_width, Vocabulary.PAD)
        self.filters = nn.ModuleList(
            nn.Linear(height * settings.word_width, settings.maps) for height in settings.heights
        )
        self.dropout = nn.Dropout(settings.dropout)
        self.dense = nn.Linear(len(settings.heights) * settings.maps, settings.width)
        with torch.no_grad():
            self.table.weight *= 0.1

    def encode(self, text: str, parent: str | None = None) -> Integers:
        return self.encode_all([text], [parent])[0]

    def encode_all(self, texts: Sequence[str], parents: Sequence[str | None]) -> list[Integers]:
        return self.encode_codes(token_codes(texts))

    def encode_codes(self, texts: Sequence[Integers]) -> list[Integers]:
        starts = [codes[: self.settings.tokens] for codes in texts]
        return self.vocabulary.encode(starts, skip_unknown=self._skips_unknown)

    def skip_unknown_words(self) -> None:
        self._skips_unknown = True

    def values(self) -> dict[str, Any]:
        return {"words": self.vocabulary.words}

    def guide_words(self, meanings: Tensor) -> None:
        """Use a `GuidedTable` until `end_training`. `meanings` has a row for each known word."""
        none = meanings.new_zeros(len(self.vocabulary) - len(meanings), meanings.shape[1])
        self.set_submodule(
            "table", GuidedTable(self.table.weight.data, torch.cat([none, meanings]))
        )

    def end_training(self) -> None:
        table = self.get_submodule("table")
        if isinstance(table, GuidedTable):
            self.table = table.folded()

    def for_scoring(self, *, reduced: bool = False) -> None:
        if self.device.type == "cpu":
            filters = cast(Sequence[nn.Linear], self.filters)
            self._products = WordProducts(
                self.table.weight.detach().numpy(),
                [f.weight.detach().numpy() for f in filters],
                [f.bias.detach().numpy() for f in filters],
            )

    def forward(self, texts: Sequence[Numbers]) -> Tensor:
        gap, lengths = max(self.settings.heights) - 1, np.array(list(map(len, texts)))
        windows = lengths + gap
        tokens = np.full(gap + windows.sum(), Vocabulary.PAD)
        gaps_before = np.repeat(np.arange(1, len(texts) + 1), lengths)
        tokens[np.arange(lengths.sum()) + gap * gaps_before] = np.concatenate(texts)
        if self._products:
            peaks = torch.from_numpy(self._products.peaks(tokens, windows))
        else:
            peaks = self._convolve(self.on_device(tokens), self.on_device(windows))
        return torch.tanh(self.dense(self.dropout(peaks.relu())))

    def _convolve(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        if self.training:
            forgotten = torch.rand(len(tokens), device=self.device) < self.settings.word_dropout
            tokens = tokens.masked_fill(forgotten & (tokens != Vocabulary.PAD), Vocabulary.UNKNOWN)
        # Row i holds as many words from the i-th as the tallest filter reads; others read fewer.
        width, tallest = self.settings.word_width, max(self.settings.heights)
        windows = self.table(tokens).flatten().unfold(0, tallest * width, width).contiguous()
        responses = torch.cat(
            [f(windows[:, : cast(nn.Linear, f).in_features]) for f in self.filters], dim=1
        )
        return nn.functional.embedding_bag(
            torch.arange(len(responses), device=self.device),
            responses.float(),
            lengths.cumsum(0) - lengths,
            mode="max",
        )


@compiled
def _find_peaks(
    peaks: Floats, tokens: Integers, lengths: Integers, heights: Integers, products: Floats
) -> None:
    places, start, maps = heights.sum(), 0, products.shape[1]
    response = np.empty(maps, np.float32)
    for text in range(len(lengths)):
        place = 0
        for kind, height in enumerate(heights):
            for window in range(start, start + lengths[text]):
                response[:] = 0
                for offset in range(height):
                    row = tokens[window + offset] * places + place + offset
                    for k in range(maps):
                        response[k] += products[row, k]
                for k in range(maps):
                    peaks[text, kind, k] = max(peaks[text, kind, k], response[k])
            place += height
        start += lengths[text]
