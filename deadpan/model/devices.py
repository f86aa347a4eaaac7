"""Where the networks run."""

import logging
import re

import torch

from deadpan.errors import UserError

log = logging.getLogger(__name__)


def choose_device(wanted: str) -> torch.device:
    """Resolve `auto`, `cpu` or `cuda`."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", wanted):
        raise UserError(f"There is no device {wanted!r}: give auto, cpu or cuda.")
    if wanted == "cpu":
        return torch.device("cpu")
    gpu = torch.device("cuda" if wanted == "auto" else wanted)
    problem = _problem_with(gpu)
    if wanted == "auto":
        log.info("Running on %s.", "the CPU" if problem else "the GPU")
        if problem and torch.cuda.is_available():
            log.warning("The GPU is not used: %s.", problem)
    elif problem:
        raise UserError(f"Can't use {wanted}: {problem}. Use --device cpu, or another torch build.")
    return torch.device("cpu") if problem else gpu


def _problem_with(gpu: torch.device) -> str | None:
    """torch also calls a GPU available when it has no kernels for it, so we try one."""
    if not torch.cuda.is_available():
        return "no GPU was found"
    try:
        torch.ones(1, device=gpu).add(1).item()
    except RuntimeError as error:
        return f"torch can't run on the GPU ({str(error).splitlines()[0]})"
    return None


def trains_reduced(precision: str, device: torch.device) -> bool:
    """A CPU without bfloat16 instructions emulates them, far slower than it does float32."""
    native = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
    return precision != "float32" and (device.type == "cuda" or native)


def supports_int8(device: torch.device) -> bool:
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))
