"""Word vectors taken from pretrained models, which start and guide the training of a CNN."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from deadpan.features.networks.base_model import Pin, load_base

_HIDDEN_WIDTH = 256
# Adam's steps don't depend on a gradient's size, so these act as shares of the learning rate.
_OFFSET_RATE, _SHARED_RATE = 0.15, 0.3


def word_meanings(base: str, words: Sequence[str]) -> Tensor:
    """`[words, width]`: the model's input embeddings, summed over each word's subwords.

    The result is scaled to a variance of 1, so that several models' can be put side by side.
    """
    tokenizer, model, _ = load_base(base, 0, Pin())
    subwords = model.get_input_embeddings().weight
    subwords = subwords - subwords.mean(0)
    token_ids = tokenizer([f" {word}" for word in words], add_special_tokens=False).input_ids
    meanings = torch.stack([subwords[ids].sum(0) / max(1, len(ids)) ** 0.5 for ids in token_ids])
    return meanings / meanings.std()


class GuidedTable(nn.Module):
    """An embedding table for training, in which similar words are updated together.

    A word's vector is the sum of its starting vector, a learnt offset of its own, and the output
    of a small network that reads its pretrained vector (its meaning). All words share that
    network, so a rare word learns from common ones like it. `folded` gives the sums as a plain
    table, which needs no pretrained model.
    """

    start: Tensor
    meanings: Tensor

    def __init__(self, start: Tensor, meanings: Tensor) -> None:
        """Both have a row for each word. The first row is for padding, and stays zero."""
        super().__init__()
        self.register_buffer("start", start)
        self.register_buffer("meanings", meanings)
        self.offsets = _table(torch.zeros_like(start))
        self.widen = nn.Linear(meanings.shape[1], _HIDDEN_WIDTH, bias=False)
        self.narrow = nn.Linear(_HIDDEN_WIDTH, start.shape[1], bias=False)
        self.widen.weight.data /= _SHARED_RATE
        nn.init.zeros_(self.narrow.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        words, places = torch.unique(tokens, return_inverse=True)
        shared = self.narrow(nn.functional.gelu(self.widen(_SHARED_RATE * self.meanings[words])))
        vectors = self.start[words] + _OFFSET_RATE * self.offsets(words) + _SHARED_RATE * shared
        return nn.functional.embedding(places, vectors)

    def folded(self) -> nn.Embedding:
        return _table(self(torch.arange(len(self.start), device=self.start.device)).detach())


def _table(vectors: Tensor) -> nn.Embedding:
    return nn.Embedding(len(vectors), vectors.shape[1], padding_idx=0, _weight=vectors)
