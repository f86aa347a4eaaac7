"""BERT's layers in 8 bits, over texts that lie end to end with no padding."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from deadpan.features.int8 import Int8Linear

Sizes = dict[nn.Module, Tensor]
"""For a linear layer, the largest value seen in each of its input columns."""


def can_pack(config: Any) -> bool:
    return config.model_type in ("bert", "roberta", "xlm-roberta") and config.hidden_act == "gelu"


def input_sizes(network: nn.Module, run_sample: Callable[[], object]) -> Sizes:
    sizes: Sizes = {}

    def measure(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        sizes[layer] = inputs[0].abs().flatten(0, -2).amax(0)

    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(measure) for layer in layers]
    with torch.no_grad():
        run_sample()
    for hook in hooks:
        hook.remove()
    return sizes


class PackedLayer:
    """Does what one of transformers' `BertLayer`s does."""

    def __init__(self, layer: Any, sizes: Sizes) -> None:
        attention, mixed = layer.attention.self, layer.attention.output
        three = attention.query, attention.key, attention.value
        self._heads = attention.num_attention_heads
        self._query_key_value = Int8Linear(
            torch.cat([linear.weight for linear in three]),
            torch.cat([linear.bias for linear in three]),
            sizes[attention.query],
        )
        self._mix = Int8Linear(mixed.dense.weight, mixed.dense.bias, sizes[mixed.dense])
        widen, narrow = layer.intermediate.dense, layer.output.dense
        self._widen = Int8Linear(widen.weight, widen.bias, sizes[widen])
        # Which of its columns run large depends on the text, so it is not smoothed.
        self._narrow = Int8Linear(narrow.weight, narrow.bias)
        self._first_norm, self._second_norm = mixed.LayerNorm, layer.output.LayerNorm

    def __call__(self, states: Tensor, lengths: Sequence[int]) -> Tensor:
        """`states` is `[tokens, width]`, of texts with these lengths."""
        states = self._first_norm(self._mix(self._attend(states, lengths)).add_(states))
        wide = torch.ops.aten.gelu_(self._widen(states))
        normed: Tensor = self._second_norm(self._narrow(wide).add_(states))
        return normed

    def _attend(self, states: Tensor, lengths: Sequence[int]) -> Tensor:
        """Neighbours of equal length go together, so no mask is needed."""
        projected = self._query_key_value(states)
        attended, start = [], 0
        for length, run in groupby(lengths):
            count = len(list(run))
            texts = projected[start : start + count * length]
            query, key, value = texts.view(count, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            found = nn.functional.scaled_dot_product_attention(query, key, value)
            attended.append(found.transpose(1, 2).reshape(count * length, -1))
            start += count * length
        return torch.cat(attended)
