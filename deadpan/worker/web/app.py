"""The routes. Every answer under `/api/`, an error too, is JSON."""

import logging
from typing import Annotated, Any, TypeVar

import msgspec
from flask import Flask, Response, abort, request
from msgspec import Meta
from werkzeug.exceptions import HTTPException

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.comment import author_name, comment_ids, subreddit_name
from deadpan.messages.parsing import MAX_NAME, parse_comment, parse_object
from deadpan.scoring.detector import Detector
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import StoredDocuments
from deadpan.worker.store.review import flagged_subreddits, recent_flags, record_feedback
from deadpan.worker.store.rows import to_judged
from deadpan.worker.web.guard import HEADERS, check_caller

log = logging.getLogger(__name__)
T = TypeVar("T")
MAX_REQUEST_BYTES = 256_000
FLAGS_A_PAGE = 50
Name = Annotated[str, Meta(max_length=MAX_NAME, pattern=r"\A[^\x00\ud800-\udfff]*\Z")]


class ScoreRequest(msgspec.Struct):
    text: str
    parent: str | None = None
    author: Name | None = None
    subreddit: Name | None = None


class FeedbackRequest(msgspec.Struct):
    comment_id: Name
    right: bool


class FlagsRequest(msgspec.Struct):
    subreddit: Name = ""
    before: Annotated[int, Meta(ge=0, le=2**62)] | None = None


def create_app(database: Database, judge: Detector, token: str | None = None) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.before_request(lambda: check_caller(request, token))
    for kind in (HTTPException, BadComment, msgspec.ValidationError, Outage, UserError):
        app.register_error_handler(kind, _as_error)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.post("/api/score")
    def score() -> Response:
        asked = _posted(ScoreRequest)
        if not asked.text.strip():
            abort(400, "text is empty: give the comment to score.")
        author = asked.author and author_name(asked.author)
        fields = {"body": asked.text, "parent_text": asked.parent, "subreddit": asked.subreddit}
        comment = parse_comment(fields | {"author": author}, escaped=False)
        with database.reading() as connection:
            documents = StoredDocuments(connection, judge.scorer.bundle.embedders_id)
            [verdict] = judge.assess([comment], documents).verdicts
        return _json(verdict)

    @app.get("/api/flags")
    def flags() -> Response:
        asked = msgspec.convert(request.args.to_dict(), FlagsRequest, strict=False)
        subreddit = subreddit_name(asked.subreddit).lower()
        rows = recent_flags(database, subreddit, asked.before, FLAGS_A_PAGE)
        return _json(
            {
                "flags": [to_judged(row)._asdict() | {"right": row.feedback} for row in rows],
                "before": rows[-1].seq if len(rows) == FLAGS_A_PAGE else None,
                "subreddits": flagged_subreddits(database),
            }
        )

    @app.post("/api/feedback")
    def feedback() -> Response:
        asked = _posted(FeedbackRequest)
        if not record_feedback(database, comment_ids(asked.comment_id), asked.right):
            abort(404, "No such comment is stored. It may have expired, or been erased.")
        return _json(asked)

    return app


def _posted(shape: type[T]) -> T:
    # No page on another site can send this type without asking us first.
    if not request.is_json:
        abort(415, "Send JSON, with the header Content-Type: application/json.")
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        abort(413, f"The request is over the limit of {MAX_REQUEST_BYTES:,} bytes.")
    return msgspec.convert(parse_object(request.get_data()), shape)


def _as_error(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = _json({"error": error.description}, error.code or 500)
        response.headers.extend(h for h in error.get_headers() if h[0] != "Content-Type")
        return response
    if isinstance(error, Outage | UserError):
        log.error("%s", error)
        return _json({"error": "The server can't answer now. Its log says why."}, 503)
    return _json({"error": f"Can't use this request: {error}."}, 400)


def _json(answer: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(answer), status, mimetype="application/json")
