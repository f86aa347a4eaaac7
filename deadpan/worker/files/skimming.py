"""Passing over most of a dump a block at a time, before any of it is decoded."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from deadpan.features.arrays import Integers
from deadpan.features.compiling import compiled

_BLOCK_BYTES = 2**20
_STRETCH = 128
_SMALL_LETTER = 0x20  # The bit that tells a from A.
_NEWLINE, _RETURN = b"\n\r"


class Skimmer(io.BufferedIOBase):
    """A stream that, once it has `names`, empties most lines that hold none of them."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.passed = 0
        """How many bytes were read from `stream`, unskimmed, before `names` was set."""
        self._ready = io.BytesIO()
        self.names: Sequence[bytes] = ()

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        if ready := self._ready.read(size):
            return ready
        if not self.names:
            whole = bytes(self.stream.read1(size))
            self.passed += len(whole)
            return whole
        self._ready = io.BytesIO(skim(self.stream.read1(_BLOCK_BYTES), self.names))
        return self._ready.read(size)


def skim(block: bytes, names: Sequence[bytes]) -> bytes:
    """As many lines as `block` has. Any that holds a name, in either case, is left as it is.

    So are those at the two ends, which may be parts of longer lines.
    """
    codes = _codes(block)
    places = [_find(codes, _codes(name)) for name in names]
    if b"\r" in block:  # Alone, it ends a line too, which we mustn't lose count of.
        places.append(np.flatnonzero((codes[:-1] == _RETURN) & (codes[1:] != _NEWLINE)))
    # These fall in the first line, the last whole line, and any part of a line after it.
    ends = 0, block.rfind(b"\n"), len(block) - 1

    parts, done = [], 0
    for place in sorted([*ends, *np.concatenate(places).tolist()]):
        if place < done:
            continue
        start = block.rfind(b"\n", 0, place) + 1
        end = block.find(b"\n", place) + 1 or len(block)
        lines_passed_over = np.count_nonzero(codes[done:start] == _NEWLINE)
        parts += [b"\n" * int(lines_passed_over), block[start:end]]
        done = end
    return b"".join(parts)


def _codes(text: bytes) -> Integers:
    return np.frombuffer(text, np.uint8)


@compiled
def _find(codes: Integers, name: Integers) -> Integers:
    """Where `name` starts, in either case. Two of its letters rule out most stretches at once."""
    bits, reach = np.uint8(_SMALL_LETTER), len(name) - 1
    first, last = np.uint8(name[0] | bits), np.uint8(name[reach] | bits)
    places = []
    for start in range(0, len(codes) - reach, _STRETCH):
        lasts = codes[start + reach : start + reach + _STRETCH]
        firsts = codes[start : start + len(lasts)]
        may_hold = False
        for place in range(len(lasts)):
            may_hold |= (np.uint8(firsts[place] | bits) == first) & (
                np.uint8(lasts[place] | bits) == last
            )
        if not may_hold:
            continue
        for place in range(start, start + len(lasts)):
            matched = 0
            while matched <= reach and codes[place + matched] | bits == name[matched] | bits:
                matched += 1
            if matched > reach:
                places.append(place)
    return np.array(places, np.int64)
