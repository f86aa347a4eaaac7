"""Linear layers that multiply in 8-bit integers, on a CPU."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

# Weights keep to 7 bits, since processors without VNNI add products in 16 bits, which would clip.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 127
_INPUT_ZERO = 128


class Int8Linear(nn.Module):
    """Each token is scaled alone, so that its result doesn't depend on the rest of the batch.

    A few input columns of a Transformer are far larger than the others, and would use up the 8
    bits. Given `input_sizes`, we move half of that size into the weights, as SmoothQuant does.
    """

    def __init__(self, linear: nn.Linear, input_sizes: Tensor | None) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self._smoothing = None
        if input_sizes is not None:
            factors = input_sizes.clamp(min=1e-3).sqrt() / weight.abs().amax(0).sqrt()
            weight, self._smoothing = weight * factors, 1 / factors
        self._scales = weight.abs().amax(1) / _LARGEST_WEIGHT
        rounded = (weight / self._scales[:, None]).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = linear.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = inputs.flatten(0, -2)
        if self._smoothing is not None:
            tokens = tokens * self._smoothing
        scales = tokens.abs().amax(1, keepdim=True).clamp_(min=1e-9) / _LARGEST_INPUT
        rounded = (tokens / scales).add_(_INPUT_ZERO + 0.5).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            *(rounded, 1.0, _INPUT_ZERO),
            *(self._weight, self._scales, self._zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),  # No bias, and float32 out as it is.
        )
        return torch.addcmul(self._bias, products, scales).view(*inputs.shape[:-1], -1)


def quantize(network: nn.Module, width: int, run_sample: Callable[[], object]) -> None:
    """Replace each linear layer of `network`. Those that read `width` columns are smoothed."""
    layers = {name: m for name, m in network.named_modules() if isinstance(m, nn.Linear)}
    sizes: dict[nn.Module, Tensor] = {}

    def measure(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        sizes[layer] = inputs[0].abs().flatten(0, -2).amax(0)

    for layer in layers.values():
        if layer.in_features == width:
            layer.register_forward_pre_hook(measure)
    with torch.no_grad():
        run_sample()
    for name, layer in layers.items():
        network.set_submodule(name, Int8Linear(layer, sizes.get(layer)))
