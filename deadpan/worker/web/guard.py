"""Who may call us. A browser must never let another site post to us or read from us."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from flask import Request, abort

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


def check_caller(request: Request, token: str | None) -> None:
    """The page's own files hold no data, and need no token: the page asks for it."""
    # Another site can point its own name at 127.0.0.1, but the browser then sends that name.
    if not token and not is_loopback(urlsplit(f"//{request.host}").hostname):
        abort(403, "Ask for localhost, or set DEADPAN_SERVE_TOKEN to serve other names.")
    if not request.path.startswith("/api/"):
        return
    if _from_another_site(request):
        abort(403, "Pages on other sites may not call this API.")
    if token:
        given = request.authorization.token if request.authorization else None
        if not hmac.compare_digest((given or "").encode(), token.encode()):
            abort(401, "Send the token, as the header Authorization: Bearer TOKEN.")


def _from_another_site(request: Request) -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.origin is not None and request.origin.partition("://")[2] != request.host
