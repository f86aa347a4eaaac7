"""A Transformer encoder trained from scratch, with a choice of three heads."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec
import torch
from torch import Tensor, nn

from deadpan.features.networks.content import ContentNetwork, Numbers, masked_mean

_PAD, _UNKNOWN = 0, 1


class EncoderSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="encoder"):
    subwords: int = 16_000
    tokens: int = 50
    layers: int = 6
    attention_heads: int = 8
    width: int = 256
    feed_forward: int = 512
    dropout: float = 0.1
    word_dropout: float = 0.1
    head: Literal["mean", "lstm", "conv"] = "mean"
    share_layers: bool = False

    def __post_init__(self) -> None:
        if self.width % 2 or self.width % self.attention_heads:
            raise ValueError("width must be even, and a multiple of attention_heads")


def learn_subwords(texts: Iterable[str], size: int) -> str:
    """A lower-casing byte-pair vocabulary, as the JSON that `tokenizers` reads."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE(unk_token="<UNK>"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()]
    )
    trainer = trainers.BpeTrainer(
        vocab_size=size, min_frequency=2, special_tokens=["<PAD>", "<UNK>"], show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return str(tokenizer.to_str())


class Encoder(ContentNetwork):
    positions: Tensor

    def __init__(self, settings: EncoderSettings, subwords: str) -> None:
        from tokenizers import Tokenizer  # Here, so that the other models run without it.

        super().__init__()
        self.settings = settings
        self.tokenizer = Tokenizer.from_str(subwords)
        self.table = nn.Embedding(self.tokenizer.get_vocab_size(), settings.width)
        # Small beside the positions, so that a rare subword starts as nothing and not as noise.
        nn.init.normal_(self.table.weight, std=0.1 / math.sqrt(settings.width))
        self.register_buffer("positions", _sinusoids(settings.tokens, settings.width), False)
        self.dropout = nn.Dropout(settings.dropout)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                settings.width,
                settings.attention_heads,
                settings.feed_forward,
                settings.dropout,
                batch_first=True,
                norm_first=True,
            )
            for _ in range(1 if settings.share_layers else settings.layers)
        )
        self.norm = nn.LayerNorm(settings.width)
        self.head = _HEADS[settings.head](settings)
        self.width = self.head.width

    def encode(self, text: str, parent: str | None = None) -> list[int]:
        return self.tokenizer.encode(text).ids[: self.settings.tokens] or [_UNKNOWN]

    def values(self) -> dict[str, Any]:
        return {"subwords": self.tokenizer.to_str()}

    def forward(self, texts: Sequence[Numbers]) -> Tensor:
        tokens, real = self.padded(texts, _PAD)
        if self.training:
            forgotten = torch.rand(tokens.shape, device=self.device) < self.settings.word_dropout
            tokens = tokens.masked_fill(forgotten, _UNKNOWN)
        words = self.table(tokens) * math.sqrt(self.settings.width)
        states = self.dropout(words + self.positions[: tokens.shape[1]])
        for depth in range(self.settings.layers):
            states = self.layers[depth % len(self.layers)](states, src_key_padding_mask=~real)
        return self.head.forward(self.norm(states), real)


class _MeanHead(nn.Module):
    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.width = settings.width

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        return masked_mean(states, real)


class _LstmHead(nn.Module):
    width = 128

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.lstm = nn.LSTM(settings.width, self.width, batch_first=True)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        outputs: Tensor = self.lstm(states)[0]
        return outputs[torch.arange(len(outputs)), real.sum(1) - 1]


class _ConvHead(nn.Module):
    """A 3-by-3 convolution over the grid of tokens and features, flattened."""

    MAPS = 4

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.tokens = settings.tokens
        self.conv = nn.Conv2d(1, self.MAPS, 3, padding=1)
        self.width = self.MAPS * settings.tokens * settings.width

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        mask = real[:, None, :, None]
        maps = self.conv(states[:, None] * mask).relu() * mask
        grid = nn.functional.pad(maps, (0, 0, 0, self.tokens - maps.shape[2]))
        # So many inputs would make each step of the last layer far larger than the other heads'.
        return grid.flatten(1) / math.sqrt(self.MAPS * self.tokens)


_HEADS: dict[str, type[_MeanHead | _LstmHead | _ConvHead]] = {
    "mean": _MeanHead,
    "lstm": _LstmHead,
    "conv": _ConvHead,
}


def _sinusoids(tokens: int, width: int) -> Tensor:
    angles = torch.arange(tokens)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
