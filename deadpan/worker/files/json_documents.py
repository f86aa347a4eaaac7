"""JSON that isn't one comment a line. Comments are found wherever they are nested."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import ijson

from deadpan.errors import BadComment, UserError
from deadpan.messages.columns import Columns
from deadpan.messages.fields import paths_in, squashed, value_at
from deadpan.messages.json_objects import MAX_LINE, parse_object
from deadpan.worker.files.rows import Row, Rows

log = logging.getLogger(__name__)

MAX_ITEM = 32_000_000
_MAX_DEPTH = 300  # Each reply in a thread lies five levels under its parent.
_DEPTH_CHANGE = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_MOST_VALUES = 4_000_000  # In one item. Each costs far more memory than its few characters.
_START = re.compile(r'\s*(\[\s*([\[\]{"]|$)|\{[ \t]*[\r\n])')
_COMMENT_FIELDS = {
    squashed(n) for f in ("id", "author", "created_utc") for n in Columns().names_for(f)
}
_PANDAS = re.compile(r'\s*\{\s*(("[^"]*"\s*:\s*\{\s*)?"0"\s*:|"columns"\s*:\s*\[)')
PANDAS_FIX = 'it is in one of pandas\' own layouts. Save it with to_json(orient="records")'


def is_document(first_lines: Sequence[str], name: str, columns: Columns) -> bool:
    """Say whether a file that starts with these lines is for `read_document`."""
    head = "".join(first_lines)
    if _PANDAS.match(head):
        raise UserError(f"Can't read {name}: {PANDAS_FIX}.")
    if _START.match(head) or (
        head.startswith("{") and len(first_lines[0]) > MAX_LINE and "[" in head
    ):
        return True
    for line in first_lines:
        with suppress(BadComment):
            if is_nested(parse_object(line), columns):
                return True
    return False


def is_nested(item: dict[str, Any], columns: Columns) -> bool:
    """Say whether this object has comments inside it."""
    return any(found is not item for found in _Walk(columns).rows_in(item))


def read_document(pieces: Iterable[str], name: str, columns: Columns) -> Rows:
    return read_items(_items(pieces), name, columns)


def read_items(items: Iterable[tuple[Any, int]], name: str, columns: Columns) -> Rows:
    """Find the comments in values of JSON or Parquet. Each value comes with its size."""
    return Rows(_rows(items, name, _Walk(columns)), unit="row")


def _rows(items: Iterable[tuple[Any, int]], name: str, walk: "_Walk") -> Iterator[Row]:
    number = 0
    try:
        for item, length in items:
            found = walk.rows_in(item)
            for comment in found:
                number += 1
                fields = partial(_as_object, comment)
                yield Row(number, None, fields, fields, size=length // len(found))
    except (ijson.JSONError, UnicodeError) as error:
        cause = str(error).partition("\\n")[0].partition("\n")[0][:200]
        raise UserError(
            f"{name} is not valid JSON in UTF-8, after row {number} ({cause}). Fix it, or save it "
            "as JSON Lines."
        ) from error
    if walk.left_out:
        log.warning("%s: %d more comments of its threads weren't in the file.", name, walk.left_out)
    if walk.posts and not number:
        raise UserError(f"{name} holds posts, and no comments: save each post's thread.")
    if walk.posts:
        log.info("%s: %d posts gave their titles, and weren't scored.", name, walk.posts)


def _items(pieces: Iterable[str]) -> Iterator[tuple[Any, int]]:
    """Yield each item of the outermost array, or else each value, with its rough length."""
    length = values = 0

    def counted() -> Iterator[bytes]:
        nonlocal length
        for piece in pieces:
            length += len(piece)
            if length > MAX_ITEM:
                raise ijson.JSONError(f"an item is past the limit of {MAX_ITEM:,} characters")
            yield piece.encode()

    events = ijson.basic_parse(ijson.from_iter(counted()), multiple_values=True, use_float=True)
    builder, depth, in_array = ijson.ObjectBuilder(), 0, False
    for event, value in events:
        if not depth and event == ("end_array" if in_array else "start_array"):
            in_array = not in_array
            continue
        builder.event(event, value)
        depth += _DEPTH_CHANGE.get(event, 0)
        if depth > _MAX_DEPTH:
            raise ijson.JSONError(f"it is nested deeper than the limit of {_MAX_DEPTH}")
        if (values := values + 1) > _MOST_VALUES:
            raise ijson.JSONError(f"an item has more than the limit of {_MOST_VALUES:,} values")
        if not depth:
            yield builder.value, length
            builder, length, values = ijson.ObjectBuilder(), 0, 0


class _Walk:
    """Finds comments, each before its replies. A comment is an object with text, in a list."""

    def __init__(self, columns: Columns) -> None:
        self._named = columns.named.get("text")
        self._text_names = set(map(squashed, columns.names_for("text")))
        self.posts = self.left_out = 0
        self._titles: dict[str, Any] = {}
        """The last post's title, by its fullname. Reddit's saved thread has its post first."""

    def rows_in(self, item: Any) -> list[Any]:
        """Return the item's comments or, if it has none, what looks like rows, to be rejected."""
        before = self.posts + self.left_out
        found = list(self.comments_in(item))
        if found or self.posts + self.left_out > before or _is_empty_list(item):
            return found
        inner = (value_at(item, path) for path in paths_in(item)) if isinstance(item, dict) else ()
        lists = [v for v in inner if isinstance(v, list) and v and isinstance(v[0], dict)]
        is_wrapper = lists and not any(squashed(key) in _COMMENT_FIELDS for key in item)
        return max(lists, key=len) if is_wrapper else [item]

    def comments_in(self, item: Any, title: Any = None, listed: bool = True) -> Iterator[Any]:
        if isinstance(item, list):
            groups = [list(self.comments_in(each, title)) for each in item]
            has_comments = any(groups)
            for each, found in zip(item, groups, strict=True):
                # Among comments, an object with no text is a bad row, which mustn't vanish.
                is_bad_row = (
                    not found and isinstance(each, dict) and not each.keys() & {"kind", "title"}
                )
                yield from [each] if is_bad_row and has_comments else found
        elif isinstance(item, dict) and "kind" in item and isinstance(item.get("data"), dict):
            yield from self._in_reddit_thing(item["kind"], item["data"], title)
        elif isinstance(item, dict):
            yield from self._in_object(item, title, listed)

    def _in_reddit_thing(self, kind: Any, data: dict[str, Any], title: Any) -> Iterator[Any]:
        if kind == "t3":
            self.posts += 1
            self._titles = {f"t3_{data.get('id')}": data.get("title")}
        elif kind == "more":
            count = data.get("count")
            self.left_out += max(1, count if isinstance(count, int) else 0)
        else:
            yield from self.comments_in(data, title or self._titles.get(str(data.get("link_id"))))

    def _in_object(self, item: dict[str, Any], title: Any, listed: bool) -> Iterator[Any]:
        text_key = self._text_key(item)
        is_post = bool(item.get("title")) and not item.get("parent_id")
        by_id = len(item) > 1 and all(
            isinstance(v, dict) and self._text_key(v) for v in item.values()
        )
        nested = {}
        for key, value in item.items():
            if value and isinstance(value, list | dict):
                found = self.comments_in(value, item["title"] if is_post else title, by_id)
                # Under a comment, a list of hashtags or attachments may have text too.
                if replies := [r for r in found if not text_key or self._is_reply(r, text_key)]:
                    nested[key] = replies
        wraps = any(
            self._text_key(replies[0]) not in (text_key, None) for replies in nested.values()
        )
        if (nested or "comments" in item) and (is_post or (text_key and wraps)):
            self.posts += 1
        elif text_key and listed:
            rest = {key: value for key, value in item.items() if key not in nested}
            yield {"link_title": title} | rest if title else rest if nested else item
        for replies in nested.values():
            yield from replies

    def _text_key(self, item: dict[str, Any]) -> str | None:
        if self._named and isinstance(value_at(item, self._named), str):
            return self._named
        texts = (key for key, value in item.items() if isinstance(value, str))
        return next((key for key in texts if squashed(key) in self._text_names), None)

    def _is_reply(self, item: dict[str, Any], parents_key: str) -> bool:
        return self._text_key(item) == parents_key or any(
            squashed(key) in _COMMENT_FIELDS for key in item
        )


def _is_empty_list(item: Any) -> bool:
    """A thread with no comments has an empty list, or an empty listing."""
    return item == [] or (isinstance(item, dict) and item.get("kind") == "Listing")


def _as_object(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadComment("not a JSON object")
    return value
