"""From a JSON object or a table's row to a `Comment`. Every source comes through here."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from deadpan.errors import BadComment
from deadpan.messages.comment import SCHEMA, Comment, author_or_none, subreddit_name
from deadpan.messages.ids import (
    has_platform,
    is_post,
    qualified_id,
    read_comment_id,
    read_platform,
    reddit_fullname,
    reddit_parent_id,
)
from deadpan.messages.names import REDDIT, UNKNOWN
from deadpan.messages.times import parse_time
from deadpan.messages.values import MAX_BODY, first_given, is_given, read_link, read_name, read_text

MAX_PARENT_TEXT = 10_000
MAX_TITLE = 500
TEXT_FIELDS = ("body", "comment", "text", "headline")
LABEL_FIELDS = ("label", "is_sarcastic")
PARENT_TEXT_FIELDS = ("parent_text", "parent_comment", "link_title")

_TRUTH_FIELDS = (*LABEL_FIELDS, "grade")
_APPROVAL_FIELDS = ("approved", "approved_by", "ignore_reports")
_UNSET = frozenset({"", "none", "null", "nan", "na", "false", "f", "no", "0", "0.0"})
_LATEST_SECOND = 4e9
_OUR_SCHEMA = (f"{SCHEMA}", f"{SCHEMA}.0")


class BadTime(BadComment):
    """All but the row's date can be read."""


def parse_comment(fields: Mapping[str, Any], *, escaped: bool = True) -> Comment:
    """Read our own message, a Reddit or Pushshift object, or a data set's row.

    `escaped` says whether the source writes `&` as `&amp;`; our own messages never do.
    """
    ours = "schema" in fields
    if ours and str(fields["schema"]).strip() not in _OUR_SCHEMA:
        raise BadComment(f"schema {str(fields['schema'])[:20]!r}, where we read only {SCHEMA}")
    platform = read_platform(fields)
    if fields.get("type") == "deletion":
        if not (deleted_id := read_comment_id(fields, platform, ours)):
            raise BadComment("a deletion with no id")
        return replace(Comment.deletion(deleted_id, platform), observed_at=_observed(fields))
    escaped = escaped and not ours and platform == REDDIT
    text_field = first_given(fields, TEXT_FIELDS)
    if text_field is None:
        if "selftext" in fields or "title" in fields:
            raise BadComment("a submission, not a comment")
        raise BadComment("no body")
    if platform == REDDIT and is_post(fields):
        raise BadComment("a submission, not a comment")
    body = read_text(fields[text_field], text_field, escaped)
    if len(body) > MAX_BODY:
        raise BadComment(f"body longer than the limit of {MAX_BODY:,} characters")
    meta = fields.get("_meta")
    if isinstance(meta, dict) and meta.get("was_deleted_later"):
        body = "[deleted]"

    author, subreddit = read_name(fields, "author"), read_name(fields, "subreddit")
    if platform == REDDIT:
        link_id, parent_id = reddit_fullname(fields, "link_id", "t3_"), reddit_parent_id(fields)
        if link_id and fields.get("parent_id") == link_id[3:] and not link_id[3:].isdecimal():
            parent_id = link_id  # With no prefix, the post's id looks like a comment's.
    elif ours and platform == UNKNOWN:
        link_id, parent_id = read_name(fields, "link_id"), read_name(fields, "parent_id")
    else:
        link_id, parent_id = (qualified_id(fields, n, platform) for n in ("link_id", "parent_id"))
    parent_field = next(
        (n for n in PARENT_TEXT_FIELDS if fields.get(n) and is_given(fields[n])), None
    )
    parent_text = parent_field and read_text(fields[parent_field], parent_field, escaped)
    title = fields.get("link_title") or fields.get("post_title")
    title = read_text(title, "link_title", escaped)[:MAX_TITLE] if isinstance(title, str) else None
    return Comment(
        id=read_comment_id(fields, platform, ours),
        body=body,
        author=author and author_or_none(author),
        subreddit=(subreddit and subreddit_name(subreddit)) or None,
        link_id=link_id,
        parent_id=parent_id or link_id,
        created_utc=_time(fields.get("created_utc")),
        parent_text=parent_text[:MAX_PARENT_TEXT] if parent_text else None,
        marker_cut=fields.get("marker_cut") is True or has_truth(fields),
        link_title=title or None,
        platform=platform,
        permalink=read_link(fields.get("permalink")),
        type="restoration" if fields.get("type") == "restoration" else "comment",
        edited_utc=_edit_time(fields.get("edited_utc") or fields.get("edited")),
        observed_at=_observed(fields),
        official=_is_official(fields),
        approved=any(map(_is_set, map(fields.get, _APPROVAL_FIELDS))),
        threaded=not link_id or ("parent_id" in fields and fields.get("threaded") is not False),
    )


def parse_for_storage(fields: Mapping[str, Any], source: str = UNKNOWN) -> Comment:
    """Like `parse_comment`, but ids that belong to no platform get `source` as their prefix.

    So two sources that both count from 1 can't erase each other's comments, or report Reddit's.
    """
    comment = parse_comment(fields)
    if has_platform(fields):
        return comment
    if "schema" in fields:  # The producer chose an id, and may have stored others like it.
        parent = read_name(fields, "parent_id")
        if not parent or comment.parent_id == comment.link_id:
            parent = comment.link_id
        return replace(comment, platform=UNKNOWN, id=read_name(fields, "id"), parent_id=parent)
    name, post, parent = (qualified_id(fields, n, source) for n in ("id", "link_id", "parent_id"))
    return replace(comment, platform=UNKNOWN, id=name, link_id=post, parent_id=parent or post)


def has_truth(fields: Mapping[str, Any]) -> bool:
    """Whether this is a data set's row, with a label or a grade."""
    return any(is_given(fields.get(name)) and fields[name] != "" for name in _TRUTH_FIELDS)


def _observed(fields: Mapping[str, Any]) -> float | None:
    written = fields.get("observed_at")
    if isinstance(written, float) and 0 < written < _LATEST_SECOND:
        return written
    return _edit_time(written)


def _is_official(fields: Mapping[str, Any]) -> bool:
    """Reddit's `distinguished` names a role, and Lemmy's is true or false."""
    role = fields.get("distinguished")
    if role and str(role).strip().lower() in ("moderator", "admin", "true"):
        return True
    return _is_set(fields.get("official"))


def _is_set(written: object) -> bool:
    return bool(written) and str(written).strip().lower() not in _UNSET


def _time(written: object) -> int | None:
    if not is_given(written) or not str(written).strip():
        return None
    try:
        return parse_time(written)
    except ValueError as error:
        raise BadTime(f"can't read created_utc {str(written)[:40]!r}: {error}") from error


def _edit_time(written: object) -> int | None:
    """Reddit writes `false` here for no edit, and its oldest dumps `true` for one of no date."""
    if not written or str(written).lower() in ("false", "true"):  # dateutil is slow to refuse them.
        return None
    try:
        return parse_time(written) or None
    except ValueError:
        return None
