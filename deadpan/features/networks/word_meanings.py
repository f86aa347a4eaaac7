"""What pretrained models know of single words, for a CNN to start from and to learn through."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from deadpan.features.networks.base_model import Pin, load_base

_HIDDEN_WIDTH = 256
# Adam's steps don't depend on a gradient's size, so these act as shares of the learning rate.
_OWN_RATE, _SHARED_RATE = 0.15, 0.3


def word_meanings(base: str, words: Sequence[str]) -> Tensor:
    """`[words, width]`, from the input embeddings of each word's subwords. The variance is 1."""
    tokenizer, model, _ = load_base(base, 0, Pin())
    subwords = model.get_input_embeddings().weight
    subwords = subwords - subwords.mean(0)
    spelt = tokenizer([f" {word}" for word in words], add_special_tokens=False).input_ids
    meanings = torch.stack([subwords[own].sum(0) / max(1, len(own)) ** 0.5 for own in spelt])
    return meanings / meanings.std()


class GuidedTable(nn.Module):
    """A word table for training, in which what one word teaches also moves words like it.

    A word's vector is its starting one, plus a change of its own, plus a change that a small
    network makes of its meaning. Once folded, it is a plain table and needs no pretrained model.
    """

    start: Tensor
    meanings: Tensor

    def __init__(self, start: Tensor, meanings: Tensor) -> None:
        """Both have a row for each word. Padding's, the first, is zero and stays so."""
        super().__init__()
        self.register_buffer("start", start)
        self.register_buffer("meanings", meanings)
        self.own = _table(torch.zeros_like(start))
        self.widen = nn.Linear(meanings.shape[1], _HIDDEN_WIDTH, bias=False)
        self.narrow = nn.Linear(_HIDDEN_WIDTH, start.shape[1], bias=False)
        self.widen.weight.data /= _SHARED_RATE
        nn.init.zeros_(self.narrow.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        words, places = torch.unique(tokens, return_inverse=True)
        shared = self.narrow(nn.functional.gelu(self.widen(_SHARED_RATE * self.meanings[words])))
        vectors = self.start[words] + _OWN_RATE * self.own(words) + _SHARED_RATE * shared
        return nn.functional.embedding(places, vectors)

    def folded(self) -> nn.Embedding:
        return _table(self(torch.arange(len(self.start), device=self.start.device)).detach())


def _table(vectors: Tensor) -> nn.Embedding:
    return nn.Embedding(len(vectors), vectors.shape[1], padding_idx=0, _weight=vectors)
