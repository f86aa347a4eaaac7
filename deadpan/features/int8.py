"""Linear layers that multiply in 8-bit integers, on an x86 CPU."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from deadpan.features.arrays import Floats
from deadpan.features.compiling import compiled

# Weights keep to 7 bits, since processors without VNNI add products in 16 bits, which would clip.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 127
_INPUT_ZERO = 128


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
