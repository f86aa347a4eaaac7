"""Reporting a comment through the instance that our account is on, which passes the report on."""

from deadpan.errors import UserError
from deadpan.messages.verdict import Verdict
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.lemmy.client import Declined, LemmyClient
from deadpan.worker.platforms.lemmy.views import CommentView
from deadpan.worker.platforms.platform import Refused, Target
from deadpan.worker.service.lifecycle import Lifecycle


class LemmyReporter:
    def __init__(self, settings: Settings, lifecycle: Lifecycle, *, sending: bool) -> None:
        self.account = (settings.lemmy_account or "").lower()
        self.server = self.account.partition("@")[2]
        if sending and not settings.lemmy_password:
            raise UserError("Reporting on Lemmy or PieFed needs DEADPAN_LEMMY_PASSWORD too.")
        self._client = LemmyClient(self.server, settings, lifecycle, signed_in=sending)

    def sign_in(self) -> None:
        self._client.log_in()

    def find(self, flag: Verdict, *, with_thread: bool) -> Target:
        view = self._look_up(flag)
        if view.ap_id != flag.comment_id:
            raise Refused(f"{self.server} took its id for another comment's")
        exempt = view.official or view.author.lower() == self.account
        return Target(str(view.number), view.body, f"{view.title}\n{view.flair}", view.gone, exempt)

    def report(self, target: Target, reason: str) -> None:
        self._client.report(int(target.handle), reason)

    def _look_up(self, flag: Verdict) -> CommentView:
        """PieFed resolves no deleted comment, but says that it is deleted if asked by number."""
        try:
            return self._client.resolve(flag.comment_id or "")
        except Declined as error:
            number = (flag.permalink or "").removeprefix(self._client.link(""))
            if not (error.not_found and number.isdecimal()):
                raise
        return self._client.comment(number)
