"""Any producer's comments, as JSON Lines on standard input."""

import os
import sys
import time
import uuid
from typing import BinaryIO

import msgspec

from deadpan.errors import BadComment
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.fields import with_our_names
from deadpan.messages.parsing import MAX_LINE, parse_for_storage, parse_object
from deadpan.worker.platforms.platform import Update


class PipeFeed:
    """Gives each line as soon as it ends."""

    name = "pipe"
    server = None

    def __init__(self, lines: BinaryIO | None = None) -> None:
        # A reader of its own: at exit, Python would wait for the lock that we hold on sys.stdin.
        self._lines = lines or os.fdopen(os.dup(sys.stdin.fileno()), "rb")
        self._number = 0

    def resume(self, cursor: str) -> None:
        """A pipe has no cursor."""

    def next_update(self) -> Update | None:
        line = rest = self._lines.readline(MAX_LINE + 1)
        if not line:
            return None
        while len(rest) > MAX_LINE and not rest.endswith(b"\n"):
            rest = self._lines.readline(MAX_LINE + 1)
        self._number += 1
        if not line.strip() and len(line) <= MAX_LINE:
            return Update([])
        try:
            return Update([_as_live(parse_for_storage(with_our_names(parse_object(line))))])
        except BadComment as cause:
            where = f"standard input, line {self._number}"
            return Update([], rejections=[Rejection(where, str(cause), "live")])


def _as_live(comment: Comment) -> Comment:
    """With an id and a time, which a feed may leave to us."""
    return msgspec.structs.replace(
        comment,
        id=comment.id or f"feed:{uuid.uuid4().hex}",
        created_utc=int(time.time()) if comment.created_utc is None else comment.created_utc,
    )
