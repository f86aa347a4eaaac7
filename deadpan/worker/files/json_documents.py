"""JSON that isn't one comment a line: an array, Reddit's listings, and saved threads."""

import logging
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import ijson

from deadpan.errors import BadComment, UserError
from deadpan.worker.files.lines import Row, Rows

log = logging.getLogger(__name__)

MAX_ITEM = 32_000_000
_MAX_DEPTH = 300  # Each reply in a thread lies five levels under its parent.
_DEPTH_CHANGE = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_START = re.compile(r'\s*(\[\s*([\[\]{"]|$)|\{[ \t]*[\r\n]|\{\s*"data"\s*:\s*\[)')
_NESTING = re.compile(r'"(replies|comments)"\s*:\s*\[\s*\{|"kind"\s*:\s*"Listing"')
_PANDAS = re.compile(r'\s*\{\s*(("[^"]*"\s*:\s*\{\s*)?"0"\s*:|"columns"\s*:\s*\[)')
PANDAS_FIX = 'it is in one of pandas\' own layouts. Save it with to_json(orient="records")'


def is_document(head: str, name: str) -> bool:
    """Whether a file that starts like this is for `read_document`."""
    if _PANDAS.match(head):
        raise UserError(f"Can't read {name}: {PANDAS_FIX}.")
    return bool(_START.match(head) or (head.lstrip().startswith("{") and _NESTING.search(head)))


def read_document(pieces: Iterable[str], name: str) -> Rows:
    return Rows(_rows(pieces, name), unit="row")


def _rows(pieces: Iterable[str], name: str) -> Iterator[Row]:
    walk, number = _Walk(), 0
    try:
        for item in _items(pieces):
            for comment in walk.comments_in(item):
                number += 1
                fields = partial(_as_object, comment)
                yield Row(number, None, fields, fields)
    except (ijson.JSONError, UnicodeError) as error:
        cause = str(error).partition("\\n")[0].partition("\n")[0][:200]
        raise UserError(
            f"{name} is not valid JSON in UTF-8, after row {number} ({cause}). Fix it, or save it "
            "as JSON Lines."
        ) from error
    if walk.left_out:
        log.warning("%s: %d more comments of its threads weren't in the file.", name, walk.left_out)
    if walk.titles and not number:
        raise UserError(f"{name} holds posts, and no comments: save each post's thread.")


def _items(pieces: Iterable[str]) -> Iterator[Any]:
    """Each item of the outermost array, or each value if there is no array, one at a time."""
    length = 0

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
        if not depth:
            yield builder.value
            builder, length = ijson.ObjectBuilder(), 0


class _Walk:
    """Finds the comments in nested objects, each before its replies."""

    def __init__(self) -> None:
        self.left_out = 0
        self.titles: dict[str, Any] = {}
        """The last post's title, by its fullname. A saved thread has its post first."""

    def comments_in(self, item: Any, title: Any = None) -> Iterator[Any]:
        if not isinstance(item, dict):
            if _is_list_of_objects(item):
                yield from self._each(item, title)
            else:
                yield item
            return
        kind, data = item.get("kind"), item.get("data")
        if kind and isinstance(data, dict):
            yield from self._in_reddit_thing(kind, data, title)
        elif _is_list_of_objects(data):  # As Pushshift's and Arctic Shift's APIs answer.
            yield from self._each(data, title)
        elif _is_list_of_objects(item.get("comments")):  # A post, as scrapers save it.
            yield from self._each(item["comments"], item.get("title"))
        else:
            yield from self._with_replies(item, title)

    def _each(self, items: Any, title: Any) -> Iterator[Any]:
        for item in items if isinstance(items, list) else ():
            yield from self.comments_in(item, title)

    def _in_reddit_thing(self, kind: Any, data: dict[str, Any], title: Any) -> Iterator[Any]:
        if kind == "Listing":
            yield from self._each(data.get("children"), title)
        elif kind == "t3":
            self.titles = {f"t3_{data.get('id')}": data.get("title")}
        elif kind == "more":
            count = data.get("count")
            self.left_out += max(1, count if isinstance(count, int) else 0)
        else:
            yield from self._with_replies(data, title or self.titles.get(str(data.get("link_id"))))

    def _with_replies(self, comment: dict[str, Any], title: Any) -> Iterator[Any]:
        replies = comment.get("replies")
        nested = _is_list_of_objects(replies) or (isinstance(replies, dict) and "kind" in replies)
        if nested:
            del comment["replies"]
        if title:
            comment.setdefault("link_title", title)
        yield comment
        if nested:
            yield from self.comments_in(replies, title)


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _as_object(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadComment("not a JSON object")
    return value
