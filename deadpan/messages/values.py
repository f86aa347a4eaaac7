"""One field's value, read as text, a name or a link, however a tool saved it."""

import ast
import html
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from deadpan.errors import BadComment

MAX_BODY = 500_000
MAX_NAME = 200
MAX_URL = 600
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ENTITY = re.compile(r"&(lt|gt|amp|quot|apos|nbsp|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_BYTES = re.compile(r"""b'(?:[^'\\]|\\.)*+'|b"(?:[^"\\]|\\.)*+["]""")
_WORKBOOK_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_TWO_BEYOND_ASCII = re.compile(r"[^\0-\x7f]{2}")
_URL = re.compile(r"https?://[^\s\x00-\x1f\x7f/]+[^\s\x00-\x1f\x7f]*", re.IGNORECASE)


def is_given(value: object) -> bool:
    """pandas writes a missing value as NaN."""
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def first_given(fields: Mapping[str, Any], names: Sequence[str]) -> str | None:
    for name in names:
        if is_given(fields.get(name)):
            return name
    return None


def as_whole_number(value: object) -> object:
    """pandas turns a column of integers into floats if one is missing."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def read_text(value: object, field: str, escaped: bool) -> str:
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
    """Undo a workbook's escapes, Python's way of writing bytes, and a wrong encoding."""
    if "_x00" in text:
        text = _WORKBOOK_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    if text.startswith(("b'", 'b"')) and len(text) <= MAX_BODY and _BYTES.fullmatch(text):
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            text = ast.literal_eval(text).decode()
    if text.isascii() or not _TWO_BEYOND_ASCII.search(text):
        return text
    import ftfy  # It is slow, to import and to ask.

    return ftfy.fix_encoding(text) if len(text) <= MAX_BODY else text


def read_name(fields: Mapping[str, Any], field: str) -> str | None:
    value = fields.get(field)
    if type(value) is not str:
        value = as_whole_number(value)
        if not is_given(value):
            return None
        value = str(value) if type(value) is int else value
    name = read_text(value, field, escaped=False).strip()
    limit = MAX_URL if name.startswith(("https://", "http://")) else MAX_NAME
    if len(name) > limit:
        raise BadComment(f"{field} longer than the limit of {limit} characters")
    return name or None


def read_link(written: object) -> str | None:
    """Anything but a web address is dropped, such as Reddit's own links, which have no host."""
    if not isinstance(written, str) or len(written) > MAX_URL:
        return None
    return written if _URL.fullmatch(written) and not _SURROGATE.search(written) else None
