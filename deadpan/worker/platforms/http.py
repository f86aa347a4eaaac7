"""JSON requests to one site, bounded in size and time. No redirect is ever followed."""

import asyncio
import json
import ssl
import zlib
from functools import cache
from typing import Any, NamedTuple

import httpx

from deadpan import __version__

MAX_REPLY_BYTES = 16_000_000
MAX_SECONDS = 30.0
_HEADERS = {
    "User-Agent": f"deadpan/{__version__}",
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
}
_trusted_certificates = cache(ssl.create_default_context)  # The system's, and not certifi's.


class Reply(NamedTuple):
    status: int
    fields: dict[str, Any] | None
    """None unless the body is a JSON object."""
    retry_after: int


class NoReply(OSError):
    def __init__(self, cause: object, *, sent: bool) -> None:
        super().__init__(str(cause))
        self.sent = sent
        """Whether the request may have reached the server."""


def exchange(url: str, credentials: dict[str, str], message: dict[str, Any] | None = None) -> Reply:
    """POST `message`, or else GET. `credentials` are headers."""
    headers = _HEADERS | credentials
    try:
        # With asyncio, since a socket's timeout doesn't stop a server that sends a byte at a time.
        return asyncio.run(asyncio.wait_for(_exchange(url, message, headers), MAX_SECONDS))
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
        raise NoReply(error, sent=False) from error
    except TimeoutError:
        raise NoReply(f"no whole reply within {MAX_SECONDS:g} s", sent=True) from None
    except (httpx.HTTPError, zlib.error) as error:
        raise NoReply(type(error).__name__, sent=True) from error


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
                raise NoReply(f"a reply is over the limit of {MAX_REPLY_BYTES:,} bytes", sent=True)
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    wait = response.headers.get("Retry-After", "")
    seconds = int(wait) if wait.isdecimal() and len(wait) < 5 else 0
    return Reply(response.status_code, fields if isinstance(fields, dict) else None, seconds)
