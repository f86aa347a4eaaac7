"""Kim's convolutional network for sentences."""

from collections.abc import Sequence
from typing import Any, cast

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from deadpan.features.content import ContentNetwork
from deadpan.features.tokens import Vocabulary, tokenize


class CnnSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="cnn"):
    words: int = 26_000
    word_width: int = 100
    word_epochs: int = 5
    heights: tuple[int, ...] = (1, 2, 3)
    maps: int = 128
    width: int = 100
    tokens: int = 100
    dropout: float = 0.3
    word_dropout: float = 0.05


class TextCnn(ContentNetwork):
    """Word vectors, filters of several heights, ReLU, max-pooling and a dense layer.

    The texts of a batch lie end to end, a few blanks apart, so nothing is spent on padding.
    """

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

    def encode(self, text: str, parent: str | None = None) -> list[int]:
        return self.encode_tokens(tokenize(text))

    def encode_tokens(self, tokens: Sequence[str]) -> list[int]:
        return self.vocabulary.encode(tokens[: self.settings.tokens])

    def values(self) -> dict[str, Any]:
        return {"words": self.vocabulary.words}

    def forward(self, texts: Sequence[list[int]]) -> Tensor:
        tallest = max(self.settings.heights)
        gap = [Vocabulary.PAD] * (tallest - 1)
        numbers = list(gap)
        for text in texts:
            numbers += text + gap
        tokens = torch.from_numpy(np.array(numbers)).to(self.device)
        if self.training:
            forgotten = torch.rand(len(tokens), device=self.device) < self.settings.word_dropout
            tokens = tokens.masked_fill(forgotten & (tokens != Vocabulary.PAD), Vocabulary.UNKNOWN)

        # Row i holds the words i to i + tallest - 1; a shorter filter reads the start of it.
        windows = (
            self.table(tokens)
            .flatten()
            .unfold(0, tallest * self.settings.word_width, self.settings.word_width)
            .contiguous()
        )
        responses = torch.cat(
            [f(windows[:, : cast(nn.Linear, f).in_features]) for f in self.filters], dim=1
        )
        lengths = torch.tensor([len(text) + len(gap) for text in texts], device=self.device)
        peaks = nn.functional.embedding_bag(
            torch.arange(len(responses), device=self.device),
            responses.float(),
            lengths.cumsum(0) - lengths,
            mode="max",
        )
        return torch.tanh(self.dense(self.dropout(peaks.relu())))
