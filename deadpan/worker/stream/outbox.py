"""Standard output as a sink that loses no flag, though its consumer may stall or go away."""

import logging
import os
from collections.abc import Sequence
from functools import partial

from deadpan.errors import UserError
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.verdict import ScoredComment
from deadpan.worker.batch import Sink
from deadpan.worker.store.outbox import mark_delivered, undelivered_flags
from deadpan.worker.stream.pipeline import Pipeline

log = logging.getLogger(__name__)


class OutboxSink:
    """The pipeline puts each flag in the outbox as it stores it. This takes it out once printed."""

    def __init__(self, sink: Sink, pipeline: Pipeline) -> None:
        self._sink, self._pipeline, self._retry = sink, pipeline, pipeline.lifecycle.retry

    def send_undelivered(self) -> None:
        find = partial(undelivered_flags, self._pipeline.database, self._pipeline.outbox)
        if flags := self._retry("database", find):
            log.info(
                "Printing %d flags that an earlier run stored and never delivered.", len(flags)
            )
            self.send(flags, [])

    def send(self, verdicts: Sequence[ScoredComment], rejections: Sequence[Rejection]) -> None:
        flags = [own.verdict.comment_id or "" for own in verdicts if own.verdict.flagged]
        try:
            self._retry("standard output", partial(self._sink.send, verdicts, rejections))
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python's last flush would fail too.
            raise UserError(
                f"Standard output was closed. The next run prints the {len(flags)} flags that may "
                "not have been delivered."
            ) from None
        if flags:
            self._retry("database", partial(mark_delivered, self._pipeline.database, flags))
