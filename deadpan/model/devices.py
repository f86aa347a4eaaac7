"""Where the networks run."""

import logging
import re

import torch

from deadpan.errors import UserError

log = logging.getLogger(__name__)


def choose_device(wanted: str) -> torch.device:
    """Resolve `auto`, `cpu` or `cuda`."""
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
        log.info("Running on %s.", "the GPU" if wanted == "cuda" else "the CPU: no GPU was found")
    elif not re.fullmatch(r"cpu|cuda(:\d+)?", wanted):
        raise UserError(f"There is no device {wanted!r}: give auto, cpu or cuda.")
    elif wanted != "cpu" and not torch.cuda.is_available():
        raise UserError("torch finds no CUDA GPU: use --device cpu, or install a CUDA build.")
    return torch.device(wanted)


def trains_reduced(precision: str, device: torch.device) -> bool:
    """A CPU without bfloat16 instructions emulates them, far slower than it does float32."""
    native = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
    return precision != "float32" and (device.type == "cuda" or native)


def supports_int8(device: torch.device) -> bool:
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))
