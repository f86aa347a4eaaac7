"""Any producer's comments, as JSON Lines on standard input."""

import os
import select
import threading
import time
import uuid

import msgspec

from deadpan.errors import BadComment
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.fields import with_our_names
from deadpan.messages.json_objects import MAX_LINE, parse_object
from deadpan.messages.parsing import parse_for_storage
from deadpan.worker.platforms.platform import Update

_BYTES_A_READ = 65_536
_IDLE_SECONDS = 0.2
_SECONDS_TO_END_A_LINE = 2


class PipeFeed:
    """Gives each line as soon as it ends. Told to stop, it takes no byte past the line in hand."""

    name = "pipe"
    communities = ()
    server = None

    def __init__(self, stopping: threading.Event, descriptor: int = 0) -> None:
        self._stopping, self._descriptor = stopping, descriptor
        self._unfinished = b""
        self._number = 0

    def check(self) -> None:
        """A pipe can always be read."""

    def resume(self, community: str, cursor: str) -> None:
        """A pipe has no cursor."""

    def next_update(self) -> Update | None:
        taken = self._read()
        if taken is None and not self._unfinished:
            return None
        *lines, rest = (self._unfinished + (b"\n" if taken is None else taken)).split(b"\n")
        self._unfinished = rest[: MAX_LINE + 1]  # That much is enough to reject it.
        comments, rejections = [], []
        for line in lines:
            self._number += 1
            try:
                if line.strip() or len(line) > MAX_LINE:
                    comments.append(_as_live(parse_for_storage(with_our_names(parse_object(line)))))
            except BadComment as cause:
                where = f"standard input, line {self._number}"
                rejections.append(Rejection(where, str(cause), "live"))
        return Update(comments, rejections=rejections)

    def _read(self) -> bytes | None:
        """What has arrived, which may be nothing yet. None if no more is to be read."""
        if not self._stopping.is_set():
            is_ready = select.select([self._descriptor], [], [], _IDLE_SECONDS)[0]
            return (os.read(self._descriptor, _BYTES_A_READ) or None) if is_ready else b""
        rest = bytearray()
        while self._unfinished and not rest.endswith(b"\n") and len(rest) <= MAX_LINE:
            is_ready = select.select([self._descriptor], [], [], _SECONDS_TO_END_A_LINE)[0]
            if not (byte := is_ready and os.read(self._descriptor, 1)):
                break
            rest += byte
        return bytes(rest) or None


def _as_live(comment: Comment) -> Comment:
    """With an id and a time, which a feed may leave to us."""
    return msgspec.structs.replace(
        comment,
        id=comment.id or f"feed:{uuid.uuid4().hex}",
        created_utc=int(time.time()) if comment.created_utc is None else comment.created_utc,
    )
