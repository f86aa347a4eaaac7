"""Who may call us. A browser must never let another site post to us or read from us."""

import hmac
import ipaddress
from collections.abc import Callable
from typing import NoReturn
from urllib.parse import urlsplit

from flask import Request, abort

from deadpan.messages.comment import typed_subreddit_key
from deadpan.messages.names import shown_name
from deadpan.messages.typed_names import split_names
from deadpan.worker.store.reviews import ANYONE, Reviewer, holder_of

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_caller(
    request: Request, token: str | None, reviewers: Callable[[], dict[str, Reviewer]]
) -> Reviewer:
    """Identify the caller, or refuse. The page's files hold no data, and so need no token."""
    # Another site can point its own name at 127.0.0.1, but the browser then sends that name.
    named_loopback = is_loopback(urlsplit(f"//{request.host}").hostname)
    if not (named_loopback or token or reviewers()):
        abort(403, "Ask for localhost, or start serve without --no-token to serve other names.")
    if not request.path.startswith("/api/"):
        return ANYONE
    if _from_another_site(request):
        abort(403, "Pages on other sites may not call this API.")
    given = _bearer_token(request)
    if token and hmac.compare_digest(given, token.encode()):
        return ANYONE
    known = reviewers()
    if reviewer := holder_of(given, known):
        return reviewer
    if token or known or not named_loopback:
        abort(401, "Send your token, as the header Authorization: Bearer TOKEN.")
    return ANYONE


def chosen_subreddits(caller: Reviewer, written: str) -> tuple[str, ...]:
    """Return the keys of the subreddits asked for, or else the caller's. Empty means all."""
    keys = tuple(filter(None, map(typed_subreddit_key, split_names(written))))
    if caller.subreddits and not set(keys) <= set(caller.subreddits):
        refuse_other_subreddits(caller)
    return keys or caller.subreddits


def refuse_other_subreddits(caller: Reviewer) -> NoReturn:
    abort(403, f"Your token is only for {', '.join(map(shown_name, caller.subreddits))}.")


def _bearer_token(request: Request) -> bytes:
    """Read by hand, since Werkzeug takes a token with an = inside for a list of parameters."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip(" ").encode("latin-1", "replace") if scheme.lower() == "bearer" else b""


def _from_another_site(request: Request) -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.origin is not None and request.origin.partition("://")[2] != request.host
