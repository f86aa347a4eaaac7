"""Sending text to a chat, an email or a webhook, through Apprise."""

import hashlib
import logging
import re
import sys
from collections.abc import Iterator
from typing import Any

import apprise
import requests
from apprise.utils.parse import parse_urls

from deadpan.errors import DeadpanError, Outage, UserError
from deadpan.worker.platforms.platform import Refused, Unanswered

_SECONDS_FOR_AN_ANSWER = 20  # Apprise's own 4 would give up on notices that do arrive.
_STATUS = re.compile(r"error=(\d{3})\b")
_LINK = re.compile(r"https?://\S+")
_CUT_OFF = requests.ReadTimeout, ConnectionResetError
_GATEWAY_TIMEOUT = 504


def open_chats(urls: str) -> list["Chat"]:
    """Make a chat for each URL in the list, so that each fails alone."""
    logger = logging.getLogger("apprise")  # It may log a URL, which is a secret.
    logger.propagate, logger.handlers = False, [logging.NullHandler()]
    logger.setLevel(logging.WARNING)
    listed = parse_urls(urls) or [urls]  # type: ignore[no-untyped-call]
    return [Chat(url) for url in dict.fromkeys(listed)]


class Chat:
    def __init__(self, url: str) -> None:
        self._url = url
        self._kept = self._service()
        scheme = self._kept.url().partition(":")[0]
        self.name = f"{scheme}-{hashlib.sha256(url.encode()).hexdigest()[:6]}"
        """Tells it from others in logs and metrics, and gives nothing of its URL away."""

    def send(self, text: str) -> None:
        """Raises `Outage`, `Refused` or `Unanswered`. `text` must hold no markup."""
        service, self._kept, failures = self._kept or self._service(), None, []
        if "socket_read_timeout" not in vars(service):  # The URL may set it, with ?rto=.
            service.socket_read_timeout = _SECONDS_FOR_AN_ANSWER
        if self.name.startswith("discord"):  # Or it would show a preview of each comment.
            text = _LINK.sub(r"<\g<0>>", text)
        # Converting text to Markdown would put backslashes into links.
        is_markdown = service.resolve_format("text") == apprise.NotifyFormat.MARKDOWN

        def note_failure(entry: Any, _: object) -> None:
            if failure := _failure(entry.message, sys.exception()):
                failures.append(failure)

        if not apprise.Apprise(service).notify(
            text,
            "deadpan",
            body_format="markdown" if is_markdown else "text",
            log_callback=note_failure,
            log_level=logging.WARNING,
        ):
            raise failures[-1] if failures else Outage("It didn't take the notice: check its URL.")
        # Keeping it spares a login. But with a Matrix token it gives each notice the same id, and
        # the server drops all but the first.
        if service.user or not self.name.startswith("matrix"):
            self._kept = service

    def _service(self) -> Any:
        if not (service := apprise.Apprise.instantiate(self._url)):
            raise UserError("Apprise doesn't know a URL for notices: see docs/moderators.md.")
        return service


def _failure(warning: str, handled: BaseException | None) -> DeadpanError | None:
    """Apprise tells of a failure only by a warning, which it logs while it handles any error."""
    if isinstance(handled, OSError):
        if any(isinstance(cause, _CUT_OFF) for cause in _chain(handled)):
            return Unanswered("The notice went out, and no answer came.")
        return Outage(f"It can't be reached ({type(handled).__name__}).")
    if not (found := _STATUS.search(warning)):
        return None
    status = int(found[1])
    said = f"It answered with status {status}."
    if status == _GATEWAY_TIMEOUT:
        return Unanswered(said)
    return Outage(said) if status >= 500 or status in (408, 429) else Refused(said)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__
