"""Finished stages of training, kept on disk so that a later run can pick up from them."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path

import msgspec
import safetensors
import safetensors.numpy

from deadpan.features.state_dict import StateDict

log = logging.getLogger(__name__)


def fingerprint(inputs: object) -> str:
    return hashlib.sha256(msgspec.json.encode(inputs, order="sorted")).hexdigest()[:16]


class Stages:
    """A stage's file is named for all its inputs, so a stale result is never reused."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._announced: set[Path] = set()
        folder.mkdir(parents=True, exist_ok=True)

    def path(self, name: str, inputs: object) -> Path:
        return self.folder / f"{name}-{fingerprint(inputs)}.safetensors"

    def run(self, name: str, inputs: object, work: Callable[[], StateDict]) -> StateDict:
        path = self.path(name, inputs)
        if path not in self._announced:
            self._announced.add(path)
            log.info("Stage %s%s.", name, ": finished earlier" if path.exists() else "")
        if not path.exists():
            state = work()
            unfinished = path.with_suffix(".unfinished")
            arrays = {key: array.copy(order="C") for key, array in state.arrays.items()}
            metadata = {"values": msgspec.json.encode(state.values).decode()}
            unfinished.write_bytes(
                safetensors.numpy.save(arrays, metadata)
            )  # So as to get OSError.
            unfinished.replace(path)
        with safetensors.safe_open(path, "numpy") as saved:
            values = msgspec.json.decode(saved.metadata()["values"])
        return StateDict(safetensors.numpy.load_file(path), values)
