"""JSON requests to one site, bounded in size and time. No redirect is ever followed."""

import asyncio
import json
import ssl
import zlib
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

import httpx

from deadpan import __version__
from deadpan.errors import Outage
from deadpan.worker.platforms.platform import Unanswered
from deadpan.worker.service.lifecycle import Lifecycle

MAX_REPLY_BYTES = 16_000_000
MAX_SECONDS = 30.0
_HEADERS = {
    "User-Agent": f"deadpan/{__version__}",
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
}
_SLOW_DOWN = ("rate_limit_error", "too_many_requests")  # Lemmy may give these with status 400.
_NEVER_REACHED_IT = (502, 503)
_trusted_certificates = cache(ssl.create_default_context)  # The system's, and not certifi's.


class Reply(NamedTuple):
    status: int
    fields: dict[str, Any] | None
    """None unless the body is a JSON object."""
    retry_after: int


class Site:
    """Talks only to one address, and leaves a gap between any two requests."""

    seconds_when_slowed = 60
    """How long to wait if the site asks us to slow down, and doesn't say for how long."""

    def __init__(self, host: str, url: str, gap: timedelta, lifecycle: Lifecycle) -> None:
        self.host, self.url = host, url
        self._gap, self._lifecycle = gap.total_seconds(), lifecycle
        self._free_at = 0.0

    def _request(
        self, path: str, credentials: dict[str, str], message: dict[str, Any] | None = None
    ) -> Reply:
        """POST `message`, or else GET. `credentials` are headers.

        Raises `Outage` where trying again is safe, and `Unanswered` if `message` may have arrived.
        """
        if (early := self._free_at - self._lifecycle.clock()) > 0:
            self._lifecycle.wait(early)
        # With asyncio, since a socket's timeout doesn't stop a server that sends a byte at a time.
        exchange = _exchange(self.url + path, message, _HEADERS | credentials)
        try:
            reply = asyncio.run(asyncio.wait_for(exchange, MAX_SECONDS))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise Outage(f"Can't reach {self.host} ({error}).") from error
        except (TimeoutError, OverflowError, httpx.HTTPError, zlib.error) as error:
            cause = error if isinstance(error, OverflowError) else type(error).__name__
            said = f"{self.host} gave no whole reply ({cause})"
            raise Unanswered(said) if message else Outage(f"{said}.") from error
        finally:
            self._free_at = self._lifecycle.clock() + self._gap
        if reply.status == 429 or (reply.fields or {}).get("error") in _SLOW_DOWN:
            seconds = reply.retry_after or self.seconds_when_slowed
            self._free_at = self._lifecycle.clock() + seconds  # Even if our caller goes on.
            raise Outage(f"{self.host} asks us to slow down.", seconds)
        if reply.status >= 500:
            said = f"{self.host} answered with status {reply.status}"
            if message and reply.status not in _NEVER_REACHED_IT:
                raise Unanswered(said)
            raise Outage(f"{said}.", reply.retry_after)
        self._lifecycle.answered(self.host)
        return reply


async def _exchange(url: str, message: dict[str, Any] | None, headers: dict[str, str]) -> Reply:
    timeout = httpx.Timeout(None, connect=MAX_SECONDS / 2)
    client = httpx.AsyncClient(headers=headers, timeout=timeout, verify=_trusted_certificates())
    body = bytearray()
    async with client, client.stream("POST" if message else "GET", url, json=message) as response:
        gzipped = response.headers.get("Content-Encoding") == "gzip"
        unzip, received = zlib.decompressobj(wbits=31), 0
        async for piece in response.aiter_raw():  # httpx's own decoding has no limit on size.
            received += len(piece)
            body += unzip.decompress(piece, MAX_REPLY_BYTES + 1) if gzipped else piece
            if max(received, len(body)) > MAX_REPLY_BYTES:
                raise OverflowError(f"it is over the limit of {MAX_REPLY_BYTES:,} bytes")
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    wait = response.headers.get("Retry-After", "")
    seconds = int(wait) if wait.isdecimal() and len(wait) < 5 else 0
    return Reply(response.status_code, fields if isinstance(fields, dict) else None, seconds)
