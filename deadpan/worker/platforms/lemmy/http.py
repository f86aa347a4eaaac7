"""JSON requests to one instance, bounded in size and time. No redirect is ever followed."""

import json
import threading
import time
import urllib.request
import zlib
from concurrent.futures import Future
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError

from deadpan import __version__

MAX_REPLY_BYTES = 16_000_000
MAX_SECONDS = 30.0
_HEADERS = {
    "User-Agent": f"deadpan/{__version__}",
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
    "Content-Type": "application/json",
}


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


class _StayPut(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any) -> None:
        return None


def exchange(url: str, message: dict[str, Any] | None = None, token: str | None = None) -> Reply:
    """POST `message`, or else GET."""
    headers = _HEADERS | ({"Authorization": f"Bearer {token}"} if token else {})
    request = urllib.request.Request(
        url, json.dumps(message).encode() if message else None, headers
    )
    outcome: Future[Reply] = Future()

    def run() -> None:
        try:
            outcome.set_result(_exchange(request))
        except URLError as error:  # It wraps only a failure to connect, or to send.
            outcome.set_exception(NoReply(error.reason, sent=False))
        except (OSError, HTTPException, zlib.error, ValueError) as error:
            cause = error if type(error) is OSError else type(error).__name__  # Ours, or its kind.
            outcome.set_exception(NoReply(cause, sent=True))

    # In a thread, since a socket's timeout doesn't stop a server that sends a byte now and then.
    threading.Thread(target=run, name="request", daemon=True).start()
    try:
        return outcome.result(MAX_SECONDS)
    except TimeoutError:
        raise NoReply(f"no whole reply within {MAX_SECONDS:g} s", sent=True) from None


def _exchange(request: urllib.request.Request) -> Reply:
    deadline = time.monotonic() + MAX_SECONDS
    try:
        response = urllib.request.build_opener(_StayPut).open(request, timeout=MAX_SECONDS)
    except HTTPError as error:
        response = error
    body = bytearray()
    with response:
        while len(body) <= MAX_REPLY_BYTES and (piece := response.read1(65_536)):
            body += piece
            if time.monotonic() > deadline:
                raise OSError(f"no whole reply within {MAX_SECONDS:g} s")
    if response.headers.get("Content-Encoding") == "gzip" and len(body) <= MAX_REPLY_BYTES:
        body[:] = zlib.decompressobj(wbits=31).decompress(body, MAX_REPLY_BYTES + 1)
    if len(body) > MAX_REPLY_BYTES:
        raise OSError(f"a reply is over the limit of {MAX_REPLY_BYTES:,} bytes")
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    wait = response.headers.get("Retry-After", "")
    seconds = int(wait) if wait.isdecimal() and len(wait) < 5 else 0
    return Reply(response.status, fields if isinstance(fields, dict) else None, seconds)
