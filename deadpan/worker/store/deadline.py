"""A Postgres connection that gives up on a server that has gone silent.

The server's own timeouts can't help when its answers never arrive. Nor can TCP's, when a proxy
between us still acknowledges what we send.
"""

import logging
import time
from collections.abc import Generator
from typing import Any

import psycopg

log = logging.getLogger(__name__)
Steps = Generator[Any, Any, Any]


class ConnectionWithDeadline(psycopg.Connection[Any]):
    timeout: float | None = None
    """How many seconds of silence end the connection. None waits for ever."""

    def wait(self, gen: Steps, *arguments: Any, **options: Any) -> Any:
        """psycopg sends every statement, commit and ping through here."""
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: Steps) -> Steps:
        heard_at = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                socket_is_ready = yield wanted  # We are woken several times a second if it isn't.
                if socket_is_ready:
                    heard_at = time.monotonic()
                elif self.timeout and time.monotonic() - heard_at > self.timeout:
                    log.warning("Postgres was silent for %g s, so we hung up.", self.timeout)
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer for {self.timeout:g} s")
                wanted = steps.send(socket_is_ready)
        except StopIteration as end:
            return end.value
