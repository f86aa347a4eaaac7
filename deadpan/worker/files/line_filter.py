"""Passing over most of a dump a block at a time, before any of it is decoded.

A large dump gets a process of its own, so that it is decompressed while comments are scored. With
a bytes pattern in this process, `replay -r` ran at half the speed.
"""

import io
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from queue import Queue
from threading import Thread
from typing import Any, BinaryIO, cast

import numpy as np
from xopen import xopen

from deadpan.errors import UserError
from deadpan.features.arrays import Integers, compiled

_BLOCK_BYTES = 2**20
_STRETCH = 128
_SMALL_LETTER = 0x20  # The bit that tells a from A.
_NEWLINE, _RETURN = b"\n\r"
_DAMAGED = 3  # The process's exit status if the file can't be decompressed.
_PIECE_BYTES = 2**15
_PIECES_AHEAD = 512  # The process reads up to 16 MB ahead, about one batch of a dump's rows.


class LineFilter(io.BufferedIOBase):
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
    """Empty the lines of `block` that hold none of the names, in either case.

    The lines at the two ends are kept too, since they may be parts of longer lines.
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
    """Find `name` in either case. Its first and last letters rule out most stretches at once."""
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


class LineFilterProcess:
    """The skimmed text of `file`, without the first `start` bytes of its decompressed text.

    The process shares the file's position, so `file.tell()` shows how far it has read. Nothing
    else may read from `file` meanwhile.
    """

    def __init__(self, file: BinaryIO, start: int, names: Sequence[str]) -> None:
        self._name = file.name
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, file.name, str(start), *names],
            bufsize=0,
            stdin=file,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C must not end it while we finish a batch.
        )
        self._text = cast(BinaryIO, self._process.stdout)

    def read1(self, size: int) -> bytes:
        """Waits for text. Raises `OSError` at damage, and `UserError` if the process died."""
        if text := self._text.read(size):
            return text
        said = cast(BinaryIO, self._process.stderr).read().decode(errors="replace")
        status = self._process.wait()
        if status == _DAMAGED:
            raise OSError(said.splitlines()[-1])
        if status:
            raise UserError(
                f"The process that reads {self._name} ended with status {status}, perhaps for "
                f"lack of memory. The same command goes on from here. {said}".strip()
            )
        return b""

    def close(self) -> None:
        with self._process:
            self._process.kill()


def _skimmed(path: str, start: int, names: Sequence[str]) -> Iterator[bytes]:
    # We read standard input, but name it `path`, since xopen tells the format by the extension.
    with open(path, "rb", opener=lambda path, flags: sys.stdin.fileno()) as file:
        file.seek(0)
        text_only = LineFilter(xopen(file, "rb", threads=0))
        while text_only.passed < start and text_only.read1(start - text_only.passed):
            pass
        text_only.names = [name.encode() for name in names]
        while piece := text_only.read1(_PIECE_BYTES):
            yield piece


def _main(path: str, start: str, *names: str) -> int:
    """One thread reads ahead, since writing blocks while the other process scores a batch."""
    ahead: Queue[bytes | Exception] = Queue(_PIECES_AHEAD)

    def read() -> None:
        try:
            for piece in _skimmed(path, int(start), names):
                ahead.put(piece)
            ahead.put(b"")
        except Exception as error:  # Each decompressor has an error type of its own.
            ahead.put(error)

    Thread(target=read, daemon=True).start()
    # Under PYTHONUNBUFFERED, `sys.stdout.buffer` may write only part of a piece.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        while piece := ahead.get():
            if isinstance(piece, Exception):
                print(piece, file=sys.stderr)
                return _DAMAGED
            output.write(piece)
    return 0


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
