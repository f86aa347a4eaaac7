"""A row's platform, and the ids of its comment, its post and its parent."""

import re
from collections.abc import Mapping
from typing import Any

from deadpan.messages.names import REDDIT, UNKNOWN
from deadpan.messages.values import as_whole_number, read_link, read_name

_ID_IN_BASE_10 = re.compile(r"\d{9,13}")
# Six or seven digits in base 36, but not a word and a counter, such as row001.
_BARE_REDDIT_ID = re.compile(r"(?![a-z]+\d{2,}$)[a-z][a-z0-9]{5,6}")
_REDDIT_REFERENCE = re.compile(r"t[135]_|(https://([\w-]+\.)?reddit\.com)?/r/")
_REFERENCE_FIELDS = ("link_id", "parent_id", "id", "name", "subreddit_id", "permalink")


def has_platform(fields: Mapping[str, Any]) -> bool:
    """Whether a row names its platform, or has an id or a link in Reddit's form."""
    for name in _REFERENCE_FIELDS:
        if _REDDIT_REFERENCE.match(str(fields.get(name))):
            return True
    return bool(
        read_name(fields, "platform") or _BARE_REDDIT_ID.fullmatch(read_name(fields, "id") or "")
    )


def read_platform(fields: Mapping[str, Any]) -> str:
    if fields.get("platform") in (None, REDDIT):
        return REDDIT
    name = re.sub(r"[^a-z0-9_]+", "-", (read_name(fields, "platform") or REDDIT).lower())
    return REDDIT if name.startswith(REDDIT) else name


def is_post(fields: Mapping[str, Any]) -> bool:
    """Scrapers put a thread's opening post among its comments, under the thread's own id."""
    name, thread = str(fields.get("id")), str(fields.get("link_id")).removeprefix("t3_")
    if name.startswith("t3_"):
        return True
    is_thread = name == thread and name not in ("None", "") and not name.isdecimal()
    return is_thread and not fields.get("parent_id")


def read_comment_id(fields: Mapping[str, Any], platform: str, ours: bool) -> str | None:
    if ours and platform in (REDDIT, UNKNOWN):
        name = read_name(fields, "id")  # A number here is never Pushshift's base 10.
        if platform == UNKNOWN or (name or "").startswith("row_"):  # `replay` made that one up.
            return name
        fields = {"id": name}
    if platform == REDDIT:
        return reddit_fullname(fields, "id", "t1_")
    return qualified_id(fields, "id", platform)


def qualified_id(fields: Mapping[str, Any], field: str, platform: str) -> str | None:
    """An id that no other platform's can equal, and that no bot can take for Reddit's."""
    name, prefix = read_name(fields, field), f"{platform}:"
    return name if not name or name.startswith(prefix) or read_link(name) else prefix + name


def reddit_fullname(fields: Mapping[str, Any], field: str, prefix: str) -> str | None:
    value = as_whole_number(fields.get(field))
    if type(value) is int and 0 <= value < 2**63:
        from numpy import base_repr  # Here, so that --help needs no NumPy.

        return prefix + base_repr(value, 36).lower()
    name = read_name(fields, field)
    is_whole = not name or name.startswith(("t1_", "t3_", "https://", "http://"))
    return name if is_whole else f"{prefix}{name}"


def reddit_parent_id(fields: Mapping[str, Any]) -> str | None:
    """Pushshift gave some parents' ids in base 10, and a table then holds that number as text."""
    written = fields.get("parent_id")
    if isinstance(written, str) and (digits := written.strip().removesuffix(".0")).isdecimal():
        id_is_a_number = str(fields.get("id")).strip().isdecimal()
        in_base_10 = _ID_IN_BASE_10.fullmatch(digits) and not id_is_a_number
        fields = {"parent_id": int(digits) if in_base_10 else digits}
    return reddit_fullname(fields, "parent_id", "t1_")
