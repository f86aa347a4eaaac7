"""Notices to a chat, an email or a webhook. Importing this needs the `notify` extra."""

import logging
from urllib.parse import quote

from deadpan.errors import Outage, UserError

try:
    import apprise
except ImportError as missing:
    raise UserError(
        "Notices need Apprise: run pip install '.[notify]' in deadpan's folder."
    ) from missing


class Notifier:
    """Of what a user wrote, a notice holds only a link, so it mentions and marks up nothing."""

    def __init__(self, url: str) -> None:
        logging.getLogger("apprise").disabled = True  # It may log the URL, which is a secret.
        self._apprise = apprise.Apprise()
        if not self._apprise.add(url):
            raise UserError("Apprise doesn't know the URL for notices: see docs/bots.md.")

    def send(self, words: str, link: str) -> None:
        """Apprise doesn't say why a notice failed, so any failure is an `Outage`."""
        # The angle brackets keep a chat from showing a preview of the comment.
        body = f"{words} <{quote(link, safe=':/?=&%#+,;')}>"
        if not self._apprise.notify(body, "deadpan", body_format=apprise.NotifyFormat.TEXT):
            raise Outage("A notice wasn't taken. If this lasts, check its URL.")
