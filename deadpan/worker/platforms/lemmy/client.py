"""The requests that we make of an instance, whichever of the three APIs it speaks."""

import logging
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.names import LEMMY, PIEFED
from deadpan.messages.values import read_link
from deadpan.worker.config.settings import Settings
from deadpan.worker.config.values import by_host, url_of
from deadpan.worker.platforms.http import Reply, Site
from deadpan.worker.platforms.lemmy.views import CommentView
from deadpan.worker.platforms.platform import Refused, Unanswered
from deadpan.worker.service.lifecycle import Lifecycle

log = logging.getLogger(__name__)
Fields = dict[str, Any]
PAGE = 50  # Lemmy gives no more.
_NOT_FOUND = ("couldnt_find_comment", "not_found")
_NOT_LOGGED_IN = ("not_logged_in", "incorrect_login")
# PieFed has no codes. With its API off, 1.6 gives only its web framework's words for status 400.
_API_IS_OFF = ("400 Bad Request", "alpha api is not enabled")
_PROBE = "/comment/list?limit=1"
_RESTRICTIONS = ("private", "unlisted", "hidden", "nsfw")


class Dialect(NamedTuple):
    title: str
    platform: str
    root: str
    items: str
    """The key of a list of comments."""
    page_field: str = "page"
    login: str = "/user/login"
    user_field: str = "username_or_email"


# Both of the first two also answer to some of the last one's paths.
LEMMY_1 = Dialect("Lemmy 1.0", LEMMY, "/api/v4", "items", "page_cursor", "/account/auth/login")
PIEFED_ALPHA = Dialect("PieFed", PIEFED, "/api/alpha", "comments", user_field="username")
LEMMY_0 = Dialect("Lemmy 0.19", LEMMY, "/api/v3", "comments")


class Declined(Refused):
    """The instance answered, in its own JSON, that it won't."""

    def __init__(self, host: str, reply: Reply) -> None:
        fields = reply.fields or {}
        self.code = str(fields.get("error") or fields.get("message") or reply.status)[:100]
        self.not_logged_in = reply.status == 401 or self.code in _NOT_LOGGED_IN
        has_no_code = reply.status == 400 and "error" not in fields  # As PieFed's answers have.
        missing = reply.status == 404 or self.code in _NOT_FOUND or has_no_code
        self.not_found = missing and not self.not_logged_in
        super().__init__(f"{host} says {self.code!r}")


class Community(NamedTuple):
    number: int
    restriction: str | None
    """Why its comments may not be listed for everyone, as in `private`."""
    is_empty: bool
    """The instance counts no comment in it."""


class CommentPage(NamedTuple):
    views: list[CommentView]
    """Newest first, by when they were written."""
    unreadable: dict[str, BadComment]
    """By the comment's number, as far as that can be read."""
    next: str | None


class LemmyClient(Site):
    seconds_when_slowed = 30

    def __init__(
        self, host: str, settings: Settings, lifecycle: Lifecycle, *, signed_in: bool = False
    ) -> None:
        """With `signed_in`, it uses the settings' account, if `url` is that account's instance."""
        url = url_of(host, settings.lemmy_urls)
        super().__init__(host, url, settings.lemmy_request_gap, lifecycle)
        self._api: Dialect | None = None
        self._token: str | None = None
        self._relayed = host in by_host(settings.lemmy_urls)
        self._public_url = None if self._relayed else self.url
        self._name, _, home = (settings.lemmy_account or "").partition("@")
        at_home = url_of(home, settings.lemmy_urls) == self.url
        self._password = settings.lemmy_password if signed_in and at_home else None
        self.has_account = bool(self._password)

    @property
    def api(self) -> Dialect:
        """We ask which API the instance speaks at first, and again if it stops speaking it."""
        if not self._api:
            self._api = self._discover()
            log.info("%s speaks the API of %s.", self.host, self._api.title)
        return self._api

    def link(self, number: int | str) -> str:
        """Link to a comment at the public address of the instance that gave it this `number`.

        The first call may ask for that address, and so raise `Outage`.
        """
        self._public_url = self._public_url or self._ask_for_address()
        return f"{self._public_url}/comment/{number}"

    def community(self, name: str) -> Community:
        """`name` is `NAME@HOST`."""
        fields = self._ask("/community", {"name": name})
        try:
            view = fields["community_view"]
            found = view["community"]
            visibility = str(found.get("visibility")).lower()
            restrictions = (word for word in _RESTRICTIONS if found.get(word) or word in visibility)
            # PieFed lists any community to anyone, and its `hidden` only keeps one out of All.
            restriction = None if self.api is PIEFED_ALPHA else next(restrictions, None)
            is_empty = view.get("counts", found).get("comments") == 0
            return Community(int(found["id"]), restriction, is_empty)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise Outage(f"{self.host}'s answer was not a community.") from error

    def newest(self, community: int | None, page: str | None) -> CommentPage:
        """List the newest comments. With no community, other hosts' may be among them."""
        api = self.api
        if api is PIEFED_ALPHA and not community:
            raise UserError(
                f"{self.host} is read through PieFed, which lists its private communities too, and "
                f"doesn't say which they are. Name each that you want, as in games@{self.host}."
            )
        listing = "All" if community or self._relayed else "Local"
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
                views.append(CommentView.read(item))
            except BadComment as cause:
                unreadable[_number_in(item)] = cause
        following = fields.get("next_page")
        if api is LEMMY_0 and len(items) >= PAGE:
            following = int(page or 1) + 1
        return CommentPage(views, unreadable, str(following) if following and items else None)

    def comment(self, number: int | str) -> CommentView:
        return self._view(self._ask("/comment", {"id": number}).get("comment_view"))

    def resolve(self, ap_id: str) -> CommentView:
        """Look a comment up by its id. If the instance lacks it, the instance fetches it."""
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

    def _ask_for_address(self) -> str:
        try:
            fields = self._ask("/site", None)
            site = fields.get("site_view", fields)["site"]
            address = urlsplit(read_link(site.get("actor_id") or site.get("ap_id")) or self.url)
        except (Refused, AttributeError, KeyError, TypeError, ValueError):
            log.warning("%s doesn't give its public address, so links use this one.", self.url)
            return self.url
        return f"{address.scheme}://{address.netloc}"

    def _discover(self) -> Dialect:
        statuses = []
        for api in (LEMMY_1, PIEFED_ALPHA, LEMMY_0):
            reply = self._send(api.root + _PROBE, signed_in=False)
            fields = reply.fields or {}
            if reply.status == 200 and api.items in fields:
                return api
            if fields.get("error") == "instance_is_private":
                raise UserError(f"{self.host} is a private instance, which we can't read.")
            if api is PIEFED_ALPHA and str(fields.get("message")).startswith(_API_IS_OFF):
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
        If it lists them only when we leave our token out, then the token is at fault.
        """
        try:
            return self._ask_once(path, query, message)
        except Declined as error:
            if error.not_logged_in:
                raise
        probe = self.api.root + _PROBE
        if (reply := self._send(probe)).status != 200:
            if self._token and self._send(probe, signed_in=False).status == 200:
                raise Declined(self.host, reply._replace(status=401))
            raise Outage(f"{self.host} fails every request, with status {reply.status}.")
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

    def _send(self, path: str, message: Fields | None = None, *, signed_in: bool = True) -> Reply:
        token = self._token if signed_in else None
        return self._request(path, {"Authorization": f"Bearer {token}"} if token else {}, message)

    def _view(self, fields: Any) -> CommentView:
        try:
            return CommentView.read(fields)
        except BadComment as cause:
            raise Refused(f"{self.host}'s answer was {cause}") from cause


def _number_in(item: Any) -> str:
    try:
        return str(item["comment"]["id"])[:20]
    except (KeyError, TypeError):
        return ""
