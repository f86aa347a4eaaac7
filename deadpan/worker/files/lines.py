"""A file, or standard input, as numbered lines of text."""

import hashlib
import io
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO, Self, cast

from xopen import xopen

from deadpan.errors import BadComment, UserError
from deadpan.messages.json_objects import MAX_LINE
from deadpan.model.progress import progress_bar
from deadpan.worker.files.line_filter import LineFilter, LineFilterProcess
from deadpan.worker.service.logs import printable

_UNDECODED = re.compile(r"[\udc80-\udcff]")
STANDARD_INPUT = Path("-")
_HEAD_CHARACTERS = 8000
_MOST_BLANK_LINES = 2_000_000  # A spreadsheet may save all of its million rows.
# A skimming process takes a second to start, so only a file of this many bytes gets one.
_WORTH_A_PROCESS = 50_000_000
_MARK = "\N{BYTE ORDER MARK}"


def is_blank(line: str) -> bool:
    """A line past the limit was cut, and anything may have followed its spaces."""
    return not line.strip() and len(line) <= MAX_LINE


def is_decoded(text: str) -> bool:
    return text.isascii() or not _UNDECODED.search(text)


def check_decoded(text: str) -> None:
    if not is_decoded(text):
        raise BadComment("not UTF-8; save the file as UTF-8")


class LineFile:
    """Reads as a stream, so memory doesn't grow with the file. `raw` gives the bytes on disk."""

    def __init__(self, path: Path) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        if path.is_dir() and not any(path.rglob("*.parquet")):
            raise UserError(f"{path} is a folder with no Parquet files: give a file of comments.")
        self._joined = NamedTemporaryFile(prefix="deadpan-") if path.is_dir() else None  # noqa: SIM115
        if self._joined:
            from deadpan.worker.files.parquet import join_parts

            folder, path = path, Path(self._joined.name)
            join_parts(folder, path)
        self.path = path
        """Where the bytes are. A folder's Parquet files are joined into a temporary one."""
        if path.suffix == ".zst_blocks":
            raise UserError(f"{path} is in Arctic Shift's block format: get the .zst release.")
        try:
            self.raw: BinaryIO = sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb")
        except OSError as error:
            raise UserError(f"Can't open {path}: {error.strerror}. Check the path.") from error
        self.size = path.stat().st_size if path != STANDARD_INPUT and path.is_file() else None
        self._read_so_far = hashlib.sha256()
        self._ahead: list[str] = []
        self._pieces = self._read()
        self._process: LineFilterProcess | None = None
        self.skimming = False
        self.has_byte_order_mark = False
        """Known once something has been read."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._process:
            self._process.close()
        if self.path != STANDARD_INPUT:
            self.raw.close()
        if self._joined:
            self._joined.close()

    @property
    def bytes_read(self) -> int:
        return 0 if self.size is None else self.raw.tell()

    @cached_property
    def fingerprint(self) -> str | None:
        """Names the file by its whole content. A pipe has none."""
        if self.size is None:
            return None
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

    def place(self, line: int) -> str:
        """Names the line just read, in the same way whenever the same input is read again."""
        return f"{self.fingerprint or self._read_so_far.hexdigest()[:16]}:{line}"

    @cached_property
    def head(self) -> str:
        return "".join(self.first_lines)[:_HEAD_CHARACTERS]

    @cached_property
    def first_lines(self) -> list[str]:
        """Look at the start of the text, to tell its format. It can still be read afterwards."""
        length = 0
        while length < _HEAD_CHARACTERS and (piece := next(self._pieces, "")):
            self._ahead.append(piece)
            length += len(piece)
        return self._ahead

    def skim(self, names: Sequence[str]) -> None:
        """From here on, a line that holds none of `names` may come as an empty one.

        Call it once something has been read. A pipe is never skimmed, because `place` is a hash
        of all its lines so far.
        """
        if self.size is None or not names or not all(name and name.isascii() for name in names):
            return
        self.skimming = True
        if self.size < _WORTH_A_PROCESS:
            self._text_only.names = [name.encode() for name in names]
        else:
            self._process = LineFilterProcess(self.raw, self._text_only.passed, names)
            self._text_only.stream = self._process

    def pieces(self) -> Iterator[str]:
        """Yield the whole text by lines. A line longer than `MAX_LINE` comes in several pieces."""
        pieces = chain(self._ahead, self._pieces)
        return map(self._note_read, pieces) if self.size is None else pieces

    def __iter__(self) -> Iterator[str]:
        """Yield lines with their endings. A line past `MAX_LINE` is cut just after that limit.

        Bytes that aren't UTF-8 come through as lone surrogates, for the reader to reject.
        """
        pieces, blanks = self.pieces(), 0
        for piece in pieces:
            blanks = blanks + 1 if piece.isspace() and not self.skimming else 0
            if blanks > _MOST_BLANK_LINES:
                raise UserError(
                    f"{self.name} has over {_MOST_BLANK_LINES:,} empty lines in a row: remove them."
                )
            yield piece
            while len(piece) > MAX_LINE and not piece.endswith(("\n", "\r")):
                piece = next(pieces, "")

    def _note_read(self, piece: str) -> str:
        self._read_so_far.update(piece.encode(errors="surrogateescape"))
        return piece

    def _read(self) -> Iterator[str]:
        count = 0
        try:
            self._text_only = LineFilter(xopen(self.raw, "rb", threads=0))
            binary = cast(BinaryIO, self._text_only)
            text = io.TextIOWrapper(binary, "utf-8", "surrogateescape", newline="")
            self._text = text  # Or it would close the file as soon as the last line is read.
            while piece := text.readline(MAX_LINE + 1):
                if not count and piece.startswith(_MARK):
                    self.has_byte_order_mark = True
                    piece = piece[1:] + ("" if piece.endswith(("\n", "\r")) else text.read(1))
                count += 1
                yield piece
        except UserError:
            raise
        except Exception as error:  # Each decompressor has an error type of its own.
            raise UserError(
                f"{self.name} is cut short or damaged after line {count:,} ({error}): download it "
                "again."
            ) from error


@contextmanager
def file_progress(file: LineFile) -> Iterator[Callable[[], None]]:
    """Show how much of the file is read. Call the function that this yields now and then."""
    with progress_bar(printable(Path(file.name).name), file.size) as show:
        yield lambda: show(file.bytes_read)
