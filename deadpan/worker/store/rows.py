"""Between a row of the comments table and the comment and verdict that it holds."""

import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Row

from deadpan.features.users.documents import TextProbabilities
from deadpan.messages.comment import Comment, permalink
from deadpan.messages.names import REDDIT, network_of
from deadpan.messages.verdict import Evidence, KnownContext, ScoredComment, Verdict
from deadpan.model.utterance import Mark
from deadpan.worker.store.plans import Transition

MARK_COLUMNS = (
    *("author_key", "subreddit_key", "marked", "platform", "text_sarcasm", "text_hostility"),
)
_FILE_ORIGIN = re.compile(r"file:[0-9a-f]{16}:(\d+)")
_SHARED = ("author", "subreddit", "link_id", "parent_id", "created_utc")
_OF_COMMENT = (*_SHARED, "id", "body", "parent_text", "link_title", "permalink", "edited_utc")
_OF_VERDICT = (
    *_SHARED,
    *("scored_at", "source", "model", "score", "probability", "hostility", "threshold"),
    *("marker", "flagged", "actionable", "reason"),
)


class Assessment(NamedTuple):
    """What scoring gave for one comment."""

    verdict: Verdict
    marked: bool | None
    text_probabilities: TextProbabilities | None


def to_row(change: Transition, assessment: Assessment, branch: int | None) -> dict[str, Any]:
    comment, arrival = change.after.comment, change.cause
    assert comment and arrival
    verdict, marked, text_probabilities = assessment
    text_sarcasm, text_hostility = text_probabilities or (None, None)
    return {
        "id": comment.id,
        "author": comment.author,
        "subreddit": comment.subreddit,
        "link_id": comment.link_id,
        "parent_id": comment.parent_id,
        "created_utc": comment.created_utc,
        "edited_utc": comment.edited_utc,
        "observed_at": comment.observed_at,
        "restored_at": change.after.restored_at or None,
        "official": comment.official or None,
        "approved": comment.approved or None,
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
        "branch": branch,
        "marked": marked,
        "text_sarcasm": text_sarcasm,
        "text_hostility": text_hostility,
        "tone": verdict.tone,
        "author_comments": verdict.context.author_comments,
        "subreddit_comments": verdict.context.subreddit_comments,
        "had_parent": verdict.context.parent,
        "evidence": verdict.evidence and msgspec.json.encode(verdict.evidence).decode(),
    }


def to_comment(row: Row[Any]) -> Comment:
    fields = {name: getattr(row, name) for name in _OF_COMMENT}
    return Comment(
        **fields,
        platform=row.platform or REDDIT,
        marker_cut=(row.marked_unanswered if row.answers else row.marked) is None,
        observed_at=row.observed_at,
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


def with_line(verdict: Verdict, origin: str) -> Verdict:
    return msgspec.structs.replace(verdict, line=line_of(origin))


def line_of(origin: str) -> int | None:
    """A file's origins are `file:HASH:LINE`."""
    found = _FILE_ORIGIN.fullmatch(origin)
    return int(found[1]) if found else None
