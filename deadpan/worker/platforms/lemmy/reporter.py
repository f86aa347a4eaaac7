"""Reporting a comment through the instance that our account is on, which passes the report on."""

from collections.abc import Callable
from typing import TypeVar

from deadpan.errors import UserError
from deadpan.messages.verdict import Verdict
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.lemmy.client import Declined, LemmyClient
from deadpan.worker.platforms.platform import Refused, Target
from deadpan.worker.service.lifecycle import Lifecycle

T = TypeVar("T")


class LemmyReporter:
    def __init__(self, settings: Settings, lifecycle: Lifecycle, *, sending: bool) -> None:
        self._name, _, host = (settings.lemmy_account or "").partition("@")
        self.server = host.lower()
        self._client = LemmyClient(self.server, settings, lifecycle)
        if sending and not settings.lemmy_password:
            raise UserError("Reporting on Lemmy or PieFed needs DEADPAN_LEMMY_PASSWORD too.")
        self._password = settings.lemmy_password if sending else None
        self._logged_in = False

    def find(self, flag: Verdict, *, with_thread: bool) -> Target:
        view = self._as_user(lambda: self._client.resolve(flag.comment_id or ""))
        if view.ap_id != flag.comment_id:
            raise Refused(f"{self.server} took its id for another comment's")
        if view.gone:
            raise Refused("the comment is deleted")
        return Target(str(view.number), view.body, f"{view.title}\n{view.flair}")

    def report(self, target: Target, reason: str) -> None:
        self._as_user(lambda: self._client.report(int(target.handle), reason))

    def _as_user(self, request: Callable[[], T]) -> T:
        """Logs in at first, and once more if the token has run out."""
        if self._logged_in:
            try:
                return request()
            except Declined as error:
                if not error.not_logged_in:
                    raise
                self._logged_in = False
        if self._password:
            self._client.log_in(self._name, self._password.get_secret_value())
            self._logged_in = True
        return request()
