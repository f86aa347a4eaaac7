"""Skimming in a process of its own, so that a dump is decompressed while comments are scored.

A thread beside the scorer would spend its time waiting for the interpreter's lock.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from queue import Queue
from threading import Thread
from typing import BinaryIO, cast

from xopen import xopen

from deadpan.errors import UserError
from deadpan.worker.files.skimming import Skimmer

_DAMAGED = 3  # The process's exit status if the file can't be decompressed.
_PIECE_BYTES = 2**15
_PIECES_AHEAD = 512  # The process reads up to 16 MB ahead, about one batch of a dump's rows.


class SkimmingProcess:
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
        skimmer = Skimmer(xopen(file, "rb", threads=0))
        while skimmer.passed < start and skimmer.read1(start - skimmer.passed):
            pass
        skimmer.names = [name.encode() for name in names]
        while piece := skimmer.read1(_PIECE_BYTES):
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
    while piece := ahead.get():
        if isinstance(piece, Exception):
            print(piece, file=sys.stderr)
            return _DAMAGED
        sys.stdout.buffer.write(piece)
    return 0


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
