"""Any producer's comments, as JSON Lines on standard input."""

import logging
import os
import select
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

import msgspec

from deadpan.errors import BadComment
from deadpan.messages.columns import OUR_NAMES, Columns
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.fields import squashed, value_at, with_our_names
from deadpan.messages.json_objects import MAX_LINE, parse_object
from deadpan.messages.parsing import parse_for_storage
from deadpan.messages.times import parse_time
from deadpan.worker.platforms.platform import Feed, Update
from deadpan.worker.service import metrics

log = logging.getLogger(__name__)
_BYTES_A_READ = 65_536
_IDLE_SECONDS = 0.2
_SECONDS_TO_END_A_LINE = 2


class PipeFeed(Feed):
    """Gives each line as soon as it ends. Told to stop, it takes no byte past the line in hand."""

    name = "pipe"

    def __init__(
        self,
        stopping: threading.Event,
        descriptor: int = 0,
        *,
        columns: Columns | None = None,
        platform: str | None = None,
    ) -> None:
        """`platform` is for lines that name none."""
        self._columns, self._platform = columns or Columns(), platform
        self._displaced = {
            squashed(name) for ours in self._columns.named for name in self._columns.names_for(ours)
        }
        self._passed_over = 0
        self._stopping, self._descriptor = stopping, descriptor
        self._unfinished = b""
        self._number = 0

    def next_update(self) -> Update | None:
        taken = self._read()
        if taken is None and not self._unfinished:
            if self._passed_over:
                log.info("Passed over %d events of other kinds.", self._passed_over)
            return None
        *lines, rest = (self._unfinished + (b"\n" if taken is None else taken)).split(b"\n")
        self._unfinished = rest[: MAX_LINE + 1]  # That much is enough to reject it.
        comments, rejections = [], []
        for line in lines:
            self._number += 1
            try:
                is_blank = not line.strip() and len(line) <= MAX_LINE
                if not is_blank and (comment := self._parse(line)):
                    comments.append(comment)
            except BadComment as cause:
                where = f"standard input, line {self._number}"
                rejections.append(Rejection(where, str(cause), "live"))
        return Update(comments, rejections=rejections)

    def _parse(self, line: bytes) -> Comment | None:
        """Return None for an event of another kind, which has nothing at the path for text."""
        fields = self._renamed(parse_object(line))
        path = self._columns.named.get("text")
        if path and fields["body"] is None and fields.get("type") != "deletion":
            if not self._passed_over:
                log.info("Passing over lines with no %r, such as line %d.", path, self._number)
            self._passed_over += 1
            metrics.OTHER_EVENTS.inc()
            return None
        fields = with_our_names(fields)
        if self._platform and not fields.get("platform"):
            fields["platform"] = self._platform
        return _as_live(parse_for_storage(fields))

    def _renamed(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Take the values that `--column` names, and drop other keys that could pass for them."""
        if self._displaced:
            named = {
                OUR_NAMES[ours][0]: _value_named(fields, path)
                for ours, path in self._columns.named.items()
            }
            fields = {k: v for k, v in fields.items() if squashed(k) not in self._displaced} | named
        for name in ("created_utc", "edited_utc") if self._columns.day_first is not None else ():
            with suppress(ValueError):
                fields[name] = parse_time(fields.get(name), self._columns.day_first)
        return fields

    def _read(self) -> bytes | None:
        """Return what has arrived, which may be nothing yet, or None if the input is over."""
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


def _value_named(fields: dict[str, Any], path: str) -> Any:
    """As in a file, a key's case and punctuation don't matter."""
    key = next((key for key in fields if squashed(key) == squashed(path)), path)
    return value_at(fields, path if path in fields else key) if path else None


def _as_live(comment: Comment) -> Comment:
    """Give the comment an id and a time, if its feed left those to us."""
    return msgspec.structs.replace(
        comment,
        id=comment.id or f"feed:{uuid.uuid4().hex}",
        created_utc=int(time.time()) if comment.created_utc is None else comment.created_utc,
    )
