"""Between a row of the comments table and the comment and verdict that it holds."""

import re
from typing import Any

import msgspec
from sqlalchemy import Row

from deadpan.messages.comment import Comment, permalink
from deadpan.messages.names import REDDIT
from deadpan.messages.verdict import Evidence, KnownContext, ScoredComment, Verdict
from deadpan.worker.batch import Arrival

_FILE_ORIGIN = re.compile(r"file:[0-9a-f]{16}:(\d+)")
_SHARED = ("author", "subreddit", "link_id", "parent_id", "created_utc")
_OF_COMMENT = (*_SHARED, "id", "body", "parent_text", "link_title", "permalink", "edited_utc")
_OF_VERDICT = (
    *_SHARED,
    *("scored_at", "source", "model", "score", "probability", "hostility", "threshold"),
    *("marker", "flagged", "actionable", "reason"),
)


def to_row(arrival: Arrival, marked: bool | None, verdict: Verdict) -> dict[str, Any]:
    comment = arrival.comment
    return {
        "id": comment.id,
        "author": comment.author,
        "subreddit": comment.subreddit,
        "link_id": comment.link_id,
        "parent_id": comment.parent_id,
        "created_utc": comment.created_utc,
        "edited_utc": comment.edited_utc,
        "body": comment.body,
        "parent_text": comment.parent_text,
        "link_title": comment.link_title,
        "permalink": comment.permalink,
        "scored_at": verdict.scored_at,
        "source": verdict.source,
        "model": verdict.model,
        "score": verdict.score,
        "probability": verdict.probability,
        "hostility": verdict.hostility,
        "threshold": verdict.threshold,
        "marker": verdict.marker,
        "flagged": verdict.flagged,
        "actionable": verdict.actionable,
        "reason": verdict.reason,
        "platform": None if comment.platform == REDDIT else comment.platform,
        "origin": arrival.origin,
        "topic_id": arrival.topic_id,
        "author_key": comment.author_key,
        "subreddit_key": comment.subreddit_key,
        "marked": marked,
        "tone": verdict.tone,
        "author_comments": verdict.context.author_comments,
        "subreddit_comments": verdict.context.subreddit_comments,
        "had_parent": verdict.context.parent,
        "evidence": verdict.evidence and msgspec.json.encode(verdict.evidence).decode(),
    }


def to_comment(row: Row[Any]) -> Comment:
    fields = {name: getattr(row, name) for name in _OF_COMMENT}
    return Comment(**fields, platform=row.platform or REDDIT)


def to_scored_comment(row: Row[Any]) -> ScoredComment:
    verdict = Verdict(
        **{name: getattr(row, name) for name in _OF_VERDICT},
        comment_id=row.id,
        line=line_of(row.origin),
        tone="sarcasm" if row.marker else row.tone,
        permalink=row.permalink or permalink(row.link_id, row.id),
        platform=row.platform or REDDIT,
        context=KnownContext(row.author_comments, row.subreddit_comments, row.had_parent),
        evidence=row.evidence and msgspec.json.decode(row.evidence, type=Evidence),
    )
    return ScoredComment(verdict, row.body)


def line_of(origin: str) -> int | None:
    """A file's origins are `file:HASH:LINE`."""
    found = _FILE_ORIGIN.fullmatch(origin)
    return int(found[1]) if found else None
