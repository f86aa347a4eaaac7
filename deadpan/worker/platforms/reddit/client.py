"""The requests that we make of Reddit, and what its errors mean for us."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import praw
import prawcore
from requests import ReadTimeout

from deadpan.errors import Outage, UserError
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.platform import Refused, Unanswered

PAGE = 100
_CREDENTIALS = (
    "DEADPAN_REDDIT_CLIENT_ID, DEADPAN_REDDIT_CLIENT_SECRET and DEADPAN_REDDIT_USER_AGENT"
)
_CLOSING = (
    "Reddit is reported to have stopped taking API applications on 2026-10-31, and to cut off "
    "unregistered apps from 2027-01-12 and the rest in March. Dumps, Lemmy and PieFed "
    "(-r boardgames@lemmy.example) and a feed on standard input (-) need no credentials."
)
_REFUSED = f"Reddit refused our credentials: check {_CREDENTIALS}. {_CLOSING}"
_REFUSALS = prawcore.Forbidden, prawcore.NotFound, prawcore.UnavailableForLegalReasons


class Listing(NamedTuple):
    things: list[dict[str, Any]]
    """Newest first."""
    after: str | None


class RedditClient:
    """Asks for raw JSON: PRAW's objects would fetch behind our back, a request a comment."""

    def __init__(self, settings: Settings, *, logged_in: bool = False) -> None:
        client_id, secret = settings.reddit_client_id, settings.reddit_client_secret
        if not (client_id and secret and settings.reddit_user_agent):
            raise UserError(
                f"Reading Reddit live needs {_CREDENTIALS}, of a script app that Reddit has "
                f"approved (https://www.reddit.com/prefs/apps). {_CLOSING}"
            )
        options: dict[str, Any] = {
            "reddit_url": settings.reddit_url,
            "oauth_url": settings.reddit_oauth_url,
        }
        if logged_in:
            if not (settings.reddit_username and settings.reddit_password):
                raise UserError("Reporting on Reddit needs DEADPAN_REDDIT_PASSWORD too.")
            password = settings.reddit_password.get_secret_value()
            options |= {"username": settings.reddit_username, "password": password}
        self._reddit = praw.Reddit(
            client_id=client_id.get_secret_value(),
            client_secret=secret.get_secret_value(),
            user_agent=settings.reddit_user_agent,
            check_for_updates=False,
            **{name: value for name, value in options.items() if value},
        )
        self._reddit.read_only = not logged_in

    def newest(self, subreddits: Sequence[str], after: str | None = None) -> Listing:
        older = {"after": after} if after else {}
        return self._listing(f"/r/{'+'.join(subreddits)}/comments/", {"limit": PAGE, **older})

    def look_up(self, fullnames: Sequence[str]) -> list[dict[str, Any]]:
        """Fetch up to `PAGE` comments as they are now. Reddit leaves out those it won't show."""
        return self._listing("/api/info/", {"id": ",".join(fullnames)}).things

    def account_is_gone(self, name: str) -> bool:
        """A suspended account, or one that has blocked ours, is still there."""
        try:
            self._request("GET", f"/user/{quote(name, safe='')}/about/")
        except Refused as error:
            return isinstance(error.__cause__, prawcore.NotFound)
        return False

    def report(self, fullname: str, reason: str) -> None:
        try:
            self._request("POST", "/api/report/", data={"id": fullname, "reason": reason})
        except Outage as outage:
            if isinstance(getattr(outage.__cause__, "original_exception", None), ReadTimeout):
                raise Unanswered("Reddit didn't answer") from outage
            raise

    @property
    def requests_left(self) -> int | None:
        """Count the requests left in Reddit's current period, if Reddit has told us."""
        remaining = self._reddit.auth.limits["remaining"]
        return None if remaining is None else int(remaining)

    def _listing(self, path: str, params: dict[str, Any]) -> Listing:
        listing = self._request("GET", path, params=params)
        try:
            data = listing["data"]
            return Listing([dict(child["data"]) for child in data["children"]], data.get("after"))
        except (KeyError, TypeError, ValueError) as error:
            raise Outage("Reddit's answer was not a listing.") from error

    def _request(self, method: str, path: str, **fields: Any) -> Any:
        try:
            return self._reddit.request(method=method, path=path, **fields)
        except (praw.exceptions.RedditAPIException, prawcore.Redirect) as error:
            raise Refused("Reddit refused the request") from error
        except _REFUSALS as error:
            if not _is_json(error.response):
                status = error.response.status_code
                raise Outage(f"Reddit blocked us, with a web page of status {status}.") from error
            raise Refused("Reddit refused the request") from error
        except prawcore.TooManyRequests as error:
            wait = error.retry_after or ""
            raise Outage(
                "Reddit asks us to slow down.", int(wait) if wait.isdigit() else 10
            ) from error
        except prawcore.OAuthException as error:
            raise UserError(_REFUSED) from error
        except (prawcore.InvalidToken, KeyError) as error:  # KeyError: a 401 that names no cause.
            raise Outage("Reddit keeps refusing the tokens that it gives us.") from error
        except prawcore.ResponseException as error:
            if error.response.status_code == 401:
                raise UserError(_REFUSED) from error
            raise Outage(f"Reddit answered with status {error.response.status_code}.") from error
        except (prawcore.PrawcoreException, praw.exceptions.PRAWException) as error:
            raise Outage(f"Can't reach Reddit ({type(error).__name__}).") from error


def _is_json(response: Any) -> bool:
    """The API refuses in JSON. A page of HTML comes from the firewall before it, and will pass."""
    try:
        response.json()
    except ValueError:
        return False
    return True
