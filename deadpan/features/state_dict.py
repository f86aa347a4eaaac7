"""What a trained thing is stored as: named arrays and JSON values, and never code."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray


@dataclass
class StateDict:
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_module(cls, module: torch.nn.Module, **values: Any) -> Self:
        """The trainable weights of `module`, in half precision."""
        arrays = {
            name: weights.detach().cpu().numpy().astype(np.float16)
            for name, weights in module.named_parameters()
            if weights.requires_grad
        }
        return cls(arrays, values)

    @classmethod
    def nest(cls, **children: "StateDict | None") -> Self:
        """One state dict from several, each under its name."""
        nested = cls()
        for prefix, child in children.items():
            if child is not None:
                nested.arrays |= {f"{prefix}.{name}": a for name, a in child.arrays.items()}
                nested.values |= {f"{prefix}.{name}": v for name, v in child.values.items()}
        return nested

    def child(self, name: str) -> "StateDict":
        """What `nest` put under `name`."""
        return StateDict(_below(self.arrays, f"{name}."), _below(self.values, f"{name}."))

    def load_into(self, module: torch.nn.Module) -> None:
        """Set every trainable weight of `module`. A missing one is a `KeyError`."""
        with torch.no_grad():
            for name, weights in module.named_parameters():
                if weights.requires_grad:
                    weights.copy_(torch.tensor(self.arrays[name]))


def _below(entries: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {key.removeprefix(prefix): v for key, v in entries.items() if key.startswith(prefix)}
