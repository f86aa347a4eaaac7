"""The requests that we make of an instance, whichever of the three APIs it speaks."""

import logging
import re
from typing import Any, NamedTuple
from urllib.parse import urlencode

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.names import LEMMY, PIEFED
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.lemmy.http import NoReply, Reply, exchange
from deadpan.worker.platforms.lemmy.views import View
from deadpan.worker.platforms.platform import Refused, Unanswered
from deadpan.worker.service.lifecycle import Lifecycle

log = logging.getLogger(__name__)
Fields = dict[str, Any]
PAGE = 50  # Lemmy gives no more.
_SLOW_DOWN = ("rate_limit_error", "too_many_requests")
_NOT_FOUND = ("couldnt_find_comment", "not_found")
# PieFed has no codes. It passes on its JWT library's words, as after its secret key has changed.
_NOT_LOGGED_IN = re.compile(r"not_logged_in|incorrect_login|signature|token", re.IGNORECASE)
_RESTRICTIONS = ("private", "unlisted", "hidden", "nsfw")
_NEVER_REACHED_IT = (502, 503)
_SECONDS_WHEN_SLOWED = 30


class Api(NamedTuple):
    title: str
    platform: str
    root: str
    items: str
    """The key of a list of comments."""
    page_field: str
    login: str
    user_field: str


# Both of the first two also answer to some of the last one's paths.
LEMMY_1 = Api(
    "Lemmy 1.0",
    LEMMY,
    "/api/v4",
    "items",
    "page_cursor",
    "/account/auth/login",
    "username_or_email",
)
PIEFED_ALPHA = Api("PieFed", PIEFED, "/api/alpha", "comments", "page", "/user/login", "username")
LEMMY_0 = Api(
    "Lemmy 0.19", LEMMY, "/api/v3", "comments", "page", "/user/login", "username_or_email"
)


class Declined(Refused):
    """The instance answered, in its own JSON, that it won't."""

    def __init__(self, host: str, reply: Reply) -> None:
        fields = reply.fields or {}
        self.code = str(fields.get("error") or fields.get("message") or reply.status)[:100]
        self.not_logged_in = reply.status == 401 or bool(_NOT_LOGGED_IN.search(self.code))
        has_no_code = reply.status == 400 and "error" not in fields  # As PieFed's answers have.
        missing = reply.status == 404 or self.code in _NOT_FOUND or has_no_code
        self.not_found = missing and not self.not_logged_in
        super().__init__(f"{host} says {self.code!r}")


class Community(NamedTuple):
    number: int
    restriction: str | None
    """Why its comments may not be listed for everyone, as in `private`."""


class Page(NamedTuple):
    views: list[View]
    """Newest first, by when they were written."""
    unreadable: dict[str, BadComment]
    """By the comment's number, as far as that can be read."""
    next: str | None


class LemmyClient:
    """It talks only to `url`, and leaves a gap between any two requests."""

    def __init__(
        self, host: str, settings: Settings, lifecycle: Lifecycle, *, signed_in: bool = False
    ) -> None:
        """With `signed_in`, it uses the settings' account, if `url` is that account's instance."""
        urls = dict(pair.split("=") for pair in settings.lemmy_urls.split(",") if pair)
        self.host, self.url = host, urls.get(host, f"https://{host}").rstrip("/")
        self._gap, self._lifecycle = settings.lemmy_request_gap.total_seconds(), lifecycle
        self._free_at = 0.0
        self._api: Api | None = None
        self._token: str | None = None
        self._relayed = host in urls
        self._name, _, home = (settings.lemmy_account or "").partition("@")
        at_home = urls.get(home.lower(), f"https://{home.lower()}").rstrip("/") == self.url
        self._password = settings.lemmy_password if signed_in and at_home else None
        self.has_account = bool(self._password)

    @property
    def api(self) -> Api:
        """Found by asking, the first time and whenever the instance stops speaking it."""
        if not self._api:
            self._api = self._discover()
            log.info("%s speaks the API of %s.", self.host, self._api.title)
        return self._api

    def link(self, number: int | str) -> str:
        """On the instance that the user named, where its moderators can act."""
        return f"{self.url}/comment/{number}"

    def community(self, name: str) -> Community:
        """`name` is `NAME@HOST`."""
        fields = self._ask("/community", {"name": name})
        try:
            found = fields["community_view"]["community"]
            visibility = str(found.get("visibility")).lower()
            restrictions = (word for word in _RESTRICTIONS if found.get(word) or word in visibility)
            return Community(int(found["id"]), next(restrictions, None))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise Outage(f"{self.host}'s answer was not a community.") from error

    def newest(self, community: int | None, page: str | None) -> Page:
        """With no community, those of the host's own, and perhaps other hosts' too."""
        api = self.api
        listing = "All" if community or self._relayed or api is PIEFED_ALPHA else "Local"
        query: dict[str, Any] = {"sort": "New", "type_": listing}
        if api is LEMMY_1:
            query = {name: word.lower() for name, word in query.items()}
        query |= {"limit": PAGE, "community_id": community, api.page_field: page}
        fields = self._ask("/comment/list", query)
        if not isinstance(items := fields.get(api.items), list):
            raise Outage(f"{self.host}'s answer was not a list of comments.")
        views, unreadable = [], {}
        for item in items:
            try:
                views.append(View.read(item))
            except BadComment as cause:
                unreadable[_number_in(item)] = cause
        following = fields.get("next_page")
        if api is LEMMY_0 and len(items) >= PAGE:
            following = int(page or 1) + 1
        return Page(views, unreadable, str(following) if following and items else None)

    def comment(self, number: int | str) -> View:
        return self._view(self._ask("/comment", {"id": number}).get("comment_view"))

    def resolve(self, ap_id: str) -> View:
        """The instance, and not we, fetches a comment that it doesn't have."""
        fields = self._ask("/resolve_object", {"q": ap_id})
        return self._view(fields if self.api is LEMMY_1 else fields.get("comment"))

    def log_in(self) -> None:
        self._token = None
        if not self._password:
            return
        message = {self.api.user_field: self._name, "password": self._password.get_secret_value()}
        try:
            fields = self._ask_twice(self.api.login, None, message)
        except Declined as error:
            raise UserError(
                f"Can't log in, as {error}: check DEADPAN_LEMMY_ACCOUNT and DEADPAN_LEMMY_PASSWORD."
            ) from error
        except Unanswered as error:
            raise Outage(f"{error}.") from error
        if not isinstance(token := fields.get("jwt"), str) or not token.isprintable():
            raise UserError(f"{self.host} gave {self._name} no token: is the account approved yet?")
        self._token = token

    def report(self, number: int, reason: str) -> None:
        message: dict[str, Any] = {"comment_id": number, "reason": reason}
        if self.api is PIEFED_ALPHA:
            message["report_remote"] = True  # Or a community on another instance never hears.
        self._ask("/comment/report", None, message)

    def _discover(self) -> Api:
        statuses = []
        for api in (LEMMY_1, PIEFED_ALPHA, LEMMY_0):
            reply = self._send(f"{api.root}/comment/list?limit=1")
            if reply.status == 200 and api.items in (reply.fields or {}):
                return api
            if (reply.fields or {}).get("error") == "instance_is_private":
                raise UserError(f"{self.host} is a private instance, which we can't read.")
            if "api is not enabled" in str((reply.fields or {}).get("message")):
                raise UserError(
                    f"{self.host} has its API switched off: ask its admin to set ENABLE_ALPHA_API."
                )
            statuses.append(reply.status)
        if 403 in statuses:
            raise Outage(f"{self.host} blocks us, with status 403.")
        raise Outage(
            f"{self.url} speaks the API of neither Lemmy nor PieFed (statuses {statuses}). If this "
            "lasts, check the host's name. We follow no redirect."
        )

    def _ask(self, path: str, query: Fields | None, message: Fields | None = None) -> Fields:
        """With an account, it logs in at first, and once more if the token is refused."""
        if self._token:
            try:
                return self._ask_twice(path, query, message)
            except Declined as error:
                if not error.not_logged_in:
                    raise
        self.log_in()
        return self._ask_twice(path, query, message)

    def _ask_twice(self, path: str, query: Fields | None, message: Fields | None) -> Fields:
        """An instance declines in the same way when its own database fails.

        So we believe a refusal only if it comes again, just after the instance has listed comments.
        """
        try:
            return self._ask_once(path, query, message)
        except Declined as error:
            if error.not_logged_in:
                raise
        if (status := self._send(f"{self.api.root}/comment/list?limit=1").status) != 200:
            raise Outage(f"{self.host} fails every request, with status {status}.")
        return self._ask_once(path, query, message)

    def _ask_once(self, path: str, query: Fields | None, message: Fields | None) -> Fields:
        given = urlencode({k: v for k, v in (query or {}).items() if v is not None})
        reply = self._send(f"{self.api.root}{path}{given and '?'}{given}", message)
        if reply.fields is None:  # A firewall's page, or an upgrade has moved the API.
            self._api = None
            if message and reply.status == 200:
                raise Unanswered(f"{self.host}'s answer was not JSON")
            raise Outage(f"{self.host} answered with a web page, of status {reply.status}.")
        if reply.status != 200:
            raise Declined(self.host, reply)
        return reply.fields

    def _send(self, path: str, message: dict[str, Any] | None = None) -> Reply:
        if (early := self._free_at - self._lifecycle.clock()) > 0:
            self._lifecycle.wait(early)
        try:
            reply = exchange(self.url + path, message, self._token)
        except NoReply as error:
            if message and error.sent:
                raise Unanswered(f"{self.host} didn't answer ({error})") from error
            raise Outage(f"Can't reach {self.host} ({error}).") from error
        finally:
            self._free_at = self._lifecycle.clock() + self._gap
        if reply.status == 429 or (reply.fields or {}).get("error") in _SLOW_DOWN:
            seconds = reply.retry_after or _SECONDS_WHEN_SLOWED
            raise Outage(f"{self.host} asks us to slow down.", seconds)
        if reply.status >= 500:
            if message and reply.status not in _NEVER_REACHED_IT:
                raise Unanswered(f"{self.host} answered with status {reply.status}")
            raise Outage(f"{self.host} answered with status {reply.status}.", reply.retry_after)
        self._lifecycle.answered(self.host)
        return reply

    def _view(self, fields: Any) -> View:
        try:
            return View.read(fields)
        except BadComment as cause:
            raise Refused(f"{self.host}'s answer was {cause}") from cause


def _number_in(item: Any) -> str:
    try:
        return str(item["comment"]["id"])[:20]
    except (KeyError, TypeError):
        return ""
