"""What the networks that read a comment's text have in common."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence


class ContentNetwork(nn.Module):
    """Token numbers in, `[texts, width]` out. A text's row never depends on its neighbours."""

    width: int
    reads_parent = False

    def encode(self, text: str, parent: str | None = None) -> list[int]:
        """The numbers that `forward` takes for one text; never empty."""
        raise NotImplementedError

    def values(self) -> dict[str, Any]:
        """What is needed, beside settings and weights, to build this network again."""
        return {}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def padded(self, texts: Sequence[list[int]], pad: int) -> tuple[Tensor, Tensor]:
        """`[texts, longest]` token numbers, and a mask that is true on the real ones."""
        tokens = pad_sequence([torch.tensor(t) for t in texts], batch_first=True, padding_value=pad)
        real = torch.arange(tokens.shape[1]) < torch.tensor([len(t) for t in texts])[:, None]
        return tokens.to(self.device), real.to(self.device)


def masked_mean(states: Tensor, real: Tensor) -> Tensor:
    """Average `[texts, tokens, width]` over the real tokens."""
    return (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)
