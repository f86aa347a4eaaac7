"""BERT's layers in 8-bit integers on an x86 CPU, over texts that lie end to end with no padding.

ONNX Runtime scales a whole batch at once, so a score there depends on its neighbours. Without a
compiler, torchao is over 30 times slower than this.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from deadpan.features.arrays import Floats, compiled

# Weights keep to 7 bits, since processors without VNNI add products in 16 bits, which would clip.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 127
_INPUT_ZERO = 128
Sizes = dict[nn.Module, Tensor]
"""For a linear layer, the largest value seen in each of its input columns."""


class Int8Linear:
    """Each token is scaled alone, so that its result doesn't depend on the rest of the batch.

    A few input columns of a Transformer are far larger than the others, and would use up the 8
    bits. Given `input_sizes`, we move half of that size into the weights, as SmoothQuant does.
    """

    def __init__(self, weight: Tensor, bias: Tensor, input_sizes: Tensor | None = None) -> None:
        factors = torch.ones(weight.shape[1])
        if input_sizes is not None:
            factors = input_sizes.clamp(min=1e-3).sqrt() / weight.abs().amax(0).sqrt()
        weight = weight * factors
        self._smoothing = (1 / factors).numpy()
        self._scales = weight.abs().amax(1) / _LARGEST_WEIGHT
        rounded = (weight / self._scales[:, None]).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = bias.numpy().copy()

    def __call__(self, tokens: Tensor) -> Tensor:
        """`[tokens, inputs]` to `[tokens, outputs]`, both in float32."""
        rounded, scales = _round_rows(tokens.numpy(), self._smoothing)
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(torch.from_numpy(rounded), 1.0, _INPUT_ZERO),
            *(self._weight, self._scales, self._zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),  # No bias, and float32 out as it is.
        )
        _scale_rows(products.numpy(), scales, self._bias)
        return products


class FrozenInt8Linear(nn.Module):
    """A frozen layer that passes gradients back to its input, in 8 bits both ways."""

    def __init__(self, linear: nn.Linear, input_sizes: Tensor | None = None) -> None:
        super().__init__()
        self.multiply = Int8Linear(linear.weight, linear.bias, input_sizes)
        transposed = linear.weight.T.contiguous()
        self.multiply_back = Int8Linear(transposed, torch.zeros(linear.in_features))

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = inputs.flatten(0, -2)
        outputs: Tensor = _FrozenProduct.apply(tokens, self)
        return outputs.view(*inputs.shape[:-1], -1)


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tokens: Tensor, layer: FrozenInt8Linear) -> Tensor:
        context.layer = layer
        return layer.multiply(tokens.detach().contiguous())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.multiply_back(gradients[0].contiguous()), None


@compiled
def _round_rows(tokens: Floats, smoothing: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """Each row in 8 bits, and the scale that gives it back."""
    rounded = np.empty(tokens.shape, np.uint8)
    scales = np.empty(len(tokens), np.float32)
    sizes = np.empty(tokens.shape[1], np.float32)
    bits = sizes.view(np.int32)  # They sort as the sizes do, and are quicker to compare.
    for row in range(len(tokens)):
        for column in range(len(sizes)):
            sizes[column] = abs(tokens[row, column] * smoothing[column])
        largest = np.int32(0)
        for column in range(len(bits)):
            largest = max(largest, bits[column])
        bits[0] = largest
        scales[row] = max(sizes[0], 1e-30) / _LARGEST_INPUT
        step = np.float32(1) / scales[row]
        for column in range(len(sizes)):
            value = tokens[row, column] * smoothing[column] * step
            rounded[row, column] = np.int32(value + np.float32(_INPUT_ZERO + 0.5))
    return rounded, scales


@compiled
def _scale_rows(products: Floats, scales: Floats, bias: Floats) -> None:
    for row in range(len(products)):
        for column in range(len(bias)):
            products[row, column] = products[row, column] * scales[row] + bias[column]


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
