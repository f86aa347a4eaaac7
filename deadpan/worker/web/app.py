"""The page and the API as one Flask app. Every answer under `/api/`, an error too, is JSON."""

import logging
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from flask import Flask, Response, abort, g, request
from werkzeug.exceptions import HTTPException

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.fields import with_our_names
from deadpan.messages.json_objects import parse_object
from deadpan.messages.parsing import PARENT_TEXT_FIELDS, TEXT_FIELDS
from deadpan.scoring.detector import Detector
from deadpan.worker.store.database import Database
from deadpan.worker.store.reviews import Reviewer, all_reviewers
from deadpan.worker.web.api import ROUTES, Api
from deadpan.worker.web.batcher import RequestBatcher
from deadpan.worker.web.guard import HEADERS, check_caller
from deadpan.worker.web.openapi import describe_api, shapes_of
from deadpan.worker.web.shapes import BatchRequest, ScoreRequest

log = logging.getLogger(__name__)
MAX_REQUEST_BYTES = 256_000
MAX_BATCH_BYTES = 2_000_000
# msgspec's words for what a person can get wrong in a form, and ours.
_PLAINER = {
    r"Expected `str` of length <= (\d+)": r"it is longer than the limit of \1 characters",
    r"Expected `array` of length <= (\d+)": r"it has more than the limit of \1 items",
    r"Expected `str` matching regex .*?(?= - at|$)": "it holds characters that can't be there",
}


def create_app(
    database: Database, detector: Detector, token: str | None = None, model: str | None = None
) -> Flask:
    """With no `token` and no reviewer, it answers anyone who asks for a loopback name."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BATCH_BYTES
    for kind in (HTTPException, BadComment, msgspec.ValidationError, Outage, UserError):
        app.register_error_handler(kind, _as_error)

    # Requests that wait share one query. It starts after they came, so a removal counts at once.
    reviewers: RequestBatcher[None, dict[str, Reviewer]] = RequestBatcher(
        lambda waiting: [all_reviewers(database)] * len(waiting)
    )

    @app.before_request
    def identify() -> None:
        g.caller = check_caller(request, token, lambda: reviewers.run([None])[0])

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    api = Api(database, detector, model)
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule("/api/openapi.json", "openapi", lambda: _json(describe_api()))
    for (method, path), handler in ROUTES.items():
        view = partial(_answer, partial(handler, api), shapes_of(handler)[0])
        app.add_url_rule(path, handler.__name__, view, methods=[method])
    return app


def _answer(handle: Callable[[Any, Any], object], shape: Any) -> Response:
    if request.method == "POST":
        posted = _posted()
        if shape is ScoreRequest:
            posted = _as_score_request(posted)
        elif shape is BatchRequest and isinstance(posted.get("comments"), list):
            posted["comments"] = list(map(_as_score_request, posted["comments"]))
        asked = msgspec.convert(posted, shape)
    else:
        asked = msgspec.convert(request.args.to_dict(), shape, strict=False)
    return _json(handle(g.caller, asked))


def _posted() -> dict[str, Any]:
    # No page on another site can send this type without asking us first.
    if not request.is_json:
        abort(415, "Send JSON, with the header Content-Type: application/json.")
    limit = MAX_BATCH_BYTES if request.endpoint == Api.score_batch.__name__ else MAX_REQUEST_BYTES
    if (request.content_length or 0) > limit:
        abort(413, f"The request is over the limit of {limit:,} bytes.")
    return parse_object(request.get_data())


def _as_score_request(posted: Any) -> Any:
    """A comment may have any of the field names that a file's row may."""
    if not isinstance(posted, dict):
        return posted
    fields = with_our_names(posted)
    for ours, names in (("text", TEXT_FIELDS), ("parent", PARENT_TEXT_FIELDS)):
        given = [fields[name] for name in (ours, *names) if fields.get(name) is not None]
        fields |= {ours: given[0]} if given else {}
    return fields


def _as_error(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = _json({"error": error.description}, error.code or 500)
        response.headers.extend(h for h in error.get_headers() if h[0] != "Content-Type")
        return response
    if isinstance(error, Outage | UserError):
        log.error("%s", error)
        return _json({"error": "The server can't answer now. Its log says why."}, 503)
    cause = str(error)
    for theirs, ours in _PLAINER.items():
        cause = re.sub(theirs, ours, cause)
    return _json({"error": f"Can't use this request: {cause}."}, 400)


def _json(answer: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(answer), status, mimetype="application/json")
