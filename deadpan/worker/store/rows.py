"""Between a row of the comments table and the comment and verdict that it holds."""

import re
from collections.abc import Mapping
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import msgspec
from sqlalchemy import Row

from deadpan.features.users.documents import TextProbabilities
from deadpan.messages.comment import Comment, permalink
from deadpan.messages.names import REDDIT, network_of
from deadpan.messages.verdict import Evidence, KnownContext, ScoredComment, Verdict
from deadpan.model.utterance import Mark
from deadpan.worker.store.plans import Transition

MARK_COLUMNS = "author_key", "subreddit_key", "marked", "platform", "text_sarcasm", "text_hostility"
_FILE_ORIGIN = re.compile(r"file:[0-9a-f]{16}:(\d+)")
_SHARED = ("author", "subreddit", "link_id", "parent_id", "created_utc")
_OF_COMMENT = (
    *_SHARED,
    *("id", "body", "parent_text", "link_title", "permalink", "edited_utc", "observed_at"),
)
_OF_VERDICT = (
    *("scored_at", "source", "model", "score", "probability", "hostility", "threshold"),
    *("marker", "flagged", "actionable", "reason"),
)
_COPIED = _OF_COMMENT + _OF_VERDICT
_of_comment, _of_verdict = attrgetter(*_OF_COMMENT), attrgetter(*_OF_VERDICT)


def to_row(change: Transition) -> dict[str, Any]:
    """The row of a comment that has just been scored."""
    assert change.cause and change.assessment
    comment, (verdict, marked, text_probabilities) = change.comment, change.assessment
    text_sarcasm, text_hostility = text_probabilities or (None, None)
    return dict(
        zip(_COPIED, _of_comment(comment) + _of_verdict(verdict), strict=True),
        restored_at=change.after.restored_at or None,
        official=comment.official or None,
        approved=comment.approved or None,
        platform=None if comment.platform == REDDIT else comment.platform,
        origin=change.cause.origin,
        topic_id=change.cause.topic_id,
        author_key=comment.author_key,
        subreddit_key=comment.subreddit_key,
        branch=change.branch,
        marked=marked,
        text_sarcasm=text_sarcasm,
        text_hostility=text_hostility,
        tone=verdict.tone,
        author_comments=verdict.context.author_comments,
        subreddit_comments=verdict.context.subreddit_comments,
        had_parent=verdict.context.parent,
        evidence=verdict.evidence and msgspec.json.encode(verdict.evidence).decode(),
    )


def to_comment(row: Row[Any]) -> Comment:
    fields = {name: getattr(row, name) for name in _OF_COMMENT}
    return Comment(
        **fields,
        platform=row.platform or REDDIT,
        marker_cut=(row.marked_unanswered if row.answers else row.marked) is None,
        official=bool(row.official),
        approved=bool(row.approved),
        threaded=(row.branch or 0) >= 0,
    )


def mark_of(row: Mapping[Any, Any]) -> Mark:
    """What a row, with its `MARK_COLUMNS`, adds to its documents."""
    sarcasm, hostility = row["text_sarcasm"], row["text_hostility"]
    text_probabilities = None if sarcasm is None else TextProbabilities(sarcasm, hostility)
    network = network_of(row["platform"])
    return Mark(row["author_key"], row["subreddit_key"], row["marked"], network, text_probabilities)


def to_scored_comment(row: Row[Any] | SimpleNamespace) -> ScoredComment:
    verdict = Verdict(
        **{name: getattr(row, name) for name in _SHARED + _OF_VERDICT},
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
