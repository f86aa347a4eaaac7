"""What the networks that read a comment's text have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from deadpan.features.arrays import Integers

Numbers = list[int] | Integers
"""One text's tokens, as its network numbers them."""


class ContentNetwork(nn.Module):
    """Token numbers in, `[texts, width]` out. A text's row never depends on its neighbours."""

    width: int
    reads_parent = False
    slow = True
    """Whether each text costs enough to be worth sparing."""
    one_core_a_pass = False
    """Whether several passes at once, each on one core, are quicker than one on all."""

    def encode(self, text: str, parent: str | None = None) -> Numbers:
        """The numbers that `forward` takes for one text; never empty."""
        raise NotImplementedError

    def encode_all(self, texts: Sequence[str], parents: Sequence[str | None]) -> Sequence[Numbers]:
        return list(map(self.encode, texts, parents))

    def values(self) -> dict[str, Any]:
        """What is needed, beside settings and weights, to build this network again."""
        return {}

    def end_training(self) -> None:
        """Fold whatever only training needs into the weights that a bundle keeps."""

    def for_scoring(self, *, reduced: bool = False) -> None:
        """Trade the ability to train for speed. The weights are final, and on their device."""

    def quantize(self) -> None:
        """Like `for_scoring`, but multiply in 8 bits on the CPU if that is quicker."""
        self.for_scoring()

    def quantize_for_training(self) -> None:
        """Multiply by frozen weights in 8 bits on the CPU, if there are any."""

    def skip_unknown_words(self) -> None:
        """From now on, pass over unknown words. A network that reads subwords knows them all."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def padded(self, texts: Sequence[Numbers], pad: int) -> tuple[Tensor, Tensor]:
        """`[texts, longest]` token numbers, and a mask that is true on the real ones."""
        lengths = np.array([len(text) for text in texts])
        real = np.arange(lengths.max()) < lengths[:, None]
        tokens = np.full(real.shape, pad)
        tokens[real] = np.concatenate(texts)
        return self.on_device(tokens), self.on_device(real)

    def on_device(self, array: NDArray[Any]) -> Tensor:
        """From pinned memory, a copy to a GPU doesn't wait for the work already queued there."""
        tensor, device = torch.from_numpy(array), self.device
        return (
            tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
        )


def masked_mean(states: Tensor, real: Tensor) -> Tensor:
    """Average `[texts, tokens, width]` over the real tokens."""
    return (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)
