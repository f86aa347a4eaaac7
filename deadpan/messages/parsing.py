"""From a JSON object or a table's row to a `Comment`. Every source comes through here."""

import ast
import html
import json
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from deadpan.errors import BadComment
from deadpan.messages.comment import SCHEMA, Comment, author_or_none, subreddit_name
from deadpan.messages.names import REDDIT, UNKNOWN
from deadpan.messages.times import parse_time

MAX_LINE = 4_000_000
MAX_BODY = 500_000
MAX_NESTING = 64
MAX_NAME = 200
MAX_URL = 600
MAX_PARENT_TEXT = 10_000
MAX_TITLE = 500
TEXT_FIELDS = ("body", "comment", "text", "headline")
LABEL_FIELDS = ("label", "is_sarcastic")
PARENT_TEXT_FIELDS = ("parent_text", "parent_comment", "link_title")

_TRUTH_FIELDS = (*LABEL_FIELDS, "grade")
_OUR_SCHEMA = (f"{SCHEMA}", f"{SCHEMA}.0")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ENTITY = re.compile(r"&(lt|gt|amp|quot|apos|nbsp|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_BYTES = re.compile(r"""b'(?:[^'\\]|\\.)*+'|b"(?:[^"\\]|\\.)*+["]""")
_TWO_BEYOND_ASCII = re.compile(r"[^\0-\x7f]{2}")
_ID_IN_BASE_10 = re.compile(r"\d{9,13}")
# Six or seven digits in base 36, but not a word and a counter, such as row001.
_BARE_REDDIT_ID = re.compile(r"(?![a-z]+\d{2,}$)[a-z][a-z0-9]{5,6}")
_REDDIT_REFERENCE = re.compile(r"t[135]_|(https://([\w-]+\.)?reddit\.com)?/r/")
_REFERENCE_FIELDS = ("link_id", "parent_id", "id", "name", "subreddit_id", "permalink")
_URL = re.compile(r"https?://[^\s\x00-\x1f\x7f/]+[^\s\x00-\x1f\x7f]*", re.IGNORECASE)


class BadTime(BadComment):
    """All but the row's date can be read."""


def parse_object(line: str | bytes) -> dict[str, Any]:
    """One JSON object, within the limits on size and nesting."""
    if len(line) > MAX_LINE:
        raise BadComment(f"longer than the limit of {MAX_LINE:,} characters")
    try:
        fields = json.loads(line)
    except RecursionError:
        raise BadComment(f"nested deeper than the limit of {MAX_NESTING}") from None
    except json.JSONDecodeError as error:
        raise BadComment(f"not JSON (it breaks at character {error.pos + 1})") from None
    except ValueError:
        raise BadComment("not JSON in UTF-8") from None
    if not isinstance(fields, dict):
        raise BadComment("not a JSON object")
    if _openings(line) > MAX_NESTING:
        _check_nesting(fields)
    if fields.get("kind") == "t1" and isinstance(fields.get("data"), dict):
        return dict(fields["data"])
    return fields


def parse_comment(fields: Mapping[str, Any], *, escaped: bool = True) -> Comment:
    """Read our own message, a Reddit or Pushshift object, or a data set's row.

    `escaped` says whether the source writes `&` as `&amp;`; our own messages never do.
    """
    ours = "schema" in fields
    if ours and str(fields["schema"]).strip() not in _OUR_SCHEMA:
        raise BadComment(f"schema {str(fields['schema'])[:20]!r}, where we read only {SCHEMA}")
    platform = _platform(fields)
    if fields.get("type") == "deletion":
        if not (deleted_id := _own_id(fields, platform, ours)):
            raise BadComment("a deletion with no id")
        return Comment.deletion(deleted_id, platform)
    escaped = escaped and not ours and platform == REDDIT
    text_field = first_given(fields, TEXT_FIELDS)
    if text_field is None:
        if "selftext" in fields or "title" in fields:
            raise BadComment("a submission, not a comment")
        raise BadComment("no body")
    if platform == REDDIT and _is_post(fields):
        raise BadComment("a submission, not a comment")
    body = _prose(fields[text_field], text_field, escaped)
    if len(body) > MAX_BODY:
        raise BadComment(f"body longer than the limit of {MAX_BODY:,} characters")
    meta = fields.get("_meta")
    if isinstance(meta, dict) and meta.get("was_deleted_later"):
        body = "[deleted]"

    author, subreddit = _name(fields, "author"), _name(fields, "subreddit")
    if platform == REDDIT:
        link_id, parent_id = _fullname(fields, "link_id", "t3_"), _parent_id(fields)
        if link_id and fields.get("parent_id") == link_id[3:] and not link_id[3:].isdecimal():
            parent_id = link_id  # With no prefix, the post's id looks like a comment's.
    elif ours and platform == UNKNOWN:
        link_id, parent_id = _name(fields, "link_id"), _name(fields, "parent_id")
    else:
        link_id, parent_id = (_qualified(fields, n, platform) for n in ("link_id", "parent_id"))
    parent_field = next(
        (n for n in PARENT_TEXT_FIELDS if fields.get(n) and is_given(fields[n])), None
    )
    parent_text = parent_field and _prose(fields[parent_field], parent_field, escaped)
    title = fields.get("link_title")
    title = _prose(title, "link_title", escaped)[:MAX_TITLE] if isinstance(title, str) else None
    return Comment(
        id=_own_id(fields, platform, ours),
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
        permalink=_link(fields.get("permalink")),
        type="restoration" if fields.get("type") == "restoration" else "comment",
        edited_utc=_edit_time(fields.get("edited_utc") or fields.get("edited")),
    )


def parse_for_storage(fields: Mapping[str, Any], source: str = UNKNOWN) -> Comment:
    """Like `parse_comment`, but ids that belong to no platform get `source` as their prefix.

    So two sources that both count from 1 can't erase each other's comments, or report Reddit's.
    """
    comment = parse_comment(fields)
    if has_platform(fields):
        return comment
    if "schema" in fields:  # The producer chose an id, and may have stored others like it.
        return replace(comment, platform=UNKNOWN)
    own, post, parent = (_qualified(fields, n, source) for n in ("id", "link_id", "parent_id"))
    return replace(comment, platform=UNKNOWN, id=own, link_id=post, parent_id=parent or post)


def has_platform(fields: Mapping[str, Any]) -> bool:
    """Whether a row names its platform, or has an id or a link in Reddit's form."""
    for name in _REFERENCE_FIELDS:
        if _REDDIT_REFERENCE.match(str(fields.get(name))):
            return True
    return bool(_name(fields, "platform") or _BARE_REDDIT_ID.fullmatch(_name(fields, "id") or ""))


def has_truth(fields: Mapping[str, Any]) -> bool:
    """Whether this is a data set's row, with a label or a grade."""
    return any(is_given(fields.get(name)) and fields[name] != "" for name in _TRUTH_FIELDS)


_CONTAINERS = dict, list


def _openings(line: str | bytes) -> int:
    if isinstance(line, str):
        return line.count("{") + line.count("[")
    return line.count(b"{") + line.count(b"[")


def _check_nesting(fields: dict[str, Any]) -> None:
    level: list[Any] = [fields]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, _CONTAINERS)
        ]
        if not level:
            return
    raise BadComment(f"nested deeper than the limit of {MAX_NESTING}")


def is_given(value: object) -> bool:
    """pandas writes a missing value as NaN."""
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def first_given(fields: Mapping[str, Any], names: Sequence[str]) -> str | None:
    for name in names:
        if is_given(fields.get(name)):
            return name
    return None


def _whole(value: object) -> object:
    """pandas turns a column of integers into floats if one is missing."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _prose(value: object, field: str, escaped: bool) -> str:
    if not isinstance(value, str):
        raise BadComment(f"{field} is not text")
    if escaped:
        value = _repaired(value)
    if escaped and "&" in value:
        value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
    # Postgres takes no NUL, and UTF-8 has no half of a surrogate pair.
    value = value.replace("\0", "")
    return value if value.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", value)


def _repaired(text: str) -> str:
    """Text that a tool saved as Python's bytes, or read in the wrong encoding, as it was."""
    if text.startswith(("b'", 'b"')) and len(text) <= MAX_BODY and _BYTES.fullmatch(text):
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            text = ast.literal_eval(text).decode()
    if text.isascii() or not _TWO_BEYOND_ASCII.search(text):
        return text
    import ftfy  # It is slow, to import and to ask.

    return ftfy.fix_encoding(text) if len(text) <= MAX_BODY else text


def _name(fields: Mapping[str, Any], field: str) -> str | None:
    value = fields.get(field)
    if type(value) is not str:
        value = _whole(value)
        if not is_given(value):
            return None
        value = str(value) if type(value) is int else value
    name = _prose(value, field, escaped=False).strip()
    limit = MAX_URL if name.startswith(("https://", "http://")) else MAX_NAME
    if len(name) > limit:
        raise BadComment(f"{field} longer than the limit of {limit} characters")
    return name or None


def _is_post(fields: Mapping[str, Any]) -> bool:
    """Scrapers put a thread's opening post among its comments, under the thread's own id."""
    own = str(fields.get("id"))
    if own.startswith("t3_"):
        return True
    is_threads = own == str(fields.get("link_id")).removeprefix("t3_") and own not in ("None", "")
    return is_threads and not fields.get("parent_id") and not own.isdecimal()


def _platform(fields: Mapping[str, Any]) -> str:
    if fields.get("platform") in (None, REDDIT):
        return REDDIT
    name = re.sub(r"[^a-z0-9_]+", "-", (_name(fields, "platform") or REDDIT).lower())
    return REDDIT if name.startswith(REDDIT) else name


def _link(written: object) -> str | None:
    """Anything but a web address is dropped, such as Reddit's own links, which have no host."""
    if not isinstance(written, str) or len(written) > MAX_URL:
        return None
    return written if _URL.fullmatch(written) and not _SURROGATE.search(written) else None


def _own_id(fields: Mapping[str, Any], platform: str, ours: bool) -> str | None:
    if ours and platform in (REDDIT, UNKNOWN):
        return _name(fields, "id")
    if platform == REDDIT:
        return _fullname(fields, "id", "t1_")
    return _qualified(fields, "id", platform)


def _qualified(fields: Mapping[str, Any], field: str, platform: str) -> str | None:
    """An id that no other platform's can equal, and that no bot can take for Reddit's."""
    name, prefix = _name(fields, field), f"{platform}:"
    return name if not name or name.startswith(prefix) or _link(name) else prefix + name


def _fullname(fields: Mapping[str, Any], field: str, prefix: str) -> str | None:
    value = _whole(fields.get(field))
    if type(value) is int and 0 <= value < 2**63:
        from numpy import base_repr  # Here, so that --help needs no NumPy.

        return prefix + base_repr(value, 36).lower()
    name = _name(fields, field)
    return (
        name
        if not name or name.startswith(("t1_", "t3_", "https://", "http://"))
        else prefix + name
    )


def _parent_id(fields: Mapping[str, Any]) -> str | None:
    """Pushshift gave some parents' ids in base 10, and a table then holds that number as text."""
    written = fields.get("parent_id")
    if isinstance(written, str) and (digits := written.strip().removesuffix(".0")).isdecimal():
        own_id_is_a_number = str(fields.get("id")).strip().isdecimal()
        in_base_10 = _ID_IN_BASE_10.fullmatch(digits) and not own_id_is_a_number
        fields = {"parent_id": int(digits) if in_base_10 else digits}
    return _fullname(fields, "parent_id", "t1_")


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
