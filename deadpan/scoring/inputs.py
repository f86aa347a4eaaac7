"""What callers of the library hand us, as checked comments."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from deadpan.errors import BadComment
from deadpan.messages.comment import Comment
from deadpan.messages.fields import with_our_names
from deadpan.messages.labels import parse_label
from deadpan.messages.parsing import parse_comment

Item = str | Mapping[str, Any] | Comment
Items = Item | Iterable[Item]

_MISSING = ("nan", "<NA>", "NaT", "None")  # How Python, numpy and pandas print a missing value.


def read_items(items: Items, *, labelled: bool = False) -> Iterator[tuple[Comment, bool | None]]:
    """Each item's comment and, with `labelled`, its label if it has one.

    A bad item raises `BadComment`, which gives its position.
    """
    for position, item in enumerate(_each(items)):
        try:
            yield _read(item, labelled)
        except BadComment as cause:
            raise BadComment(f"Can't use item {position}: {cause}.") from cause


def _each(items: Any) -> Iterable[object]:
    if isinstance(items, Mapping) and items and all(map(_is_column, items.values())):
        columns = [list(_each(column)) for column in items.values()]
        if len(set(map(len, columns))) > 1:
            raise BadComment("Can't use these columns: they differ in length.")
        return [dict(zip(items, row, strict=True)) for row in zip(*columns, strict=True)]
    table: Any = items
    for method in ("to_pylist", "to_dicts"):  # Arrow's tables and columns, and polars' tables.
        if hasattr(type(table), method):
            return list(getattr(table, method)())
    if hasattr(table, "iterrows"):  # Iterating over a pandas table would give its column names.
        return list(table.to_dict("records"))
    return items if _is_column(items) else [items]


def _is_column(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _read(item: object, labelled: bool) -> tuple[Comment, bool | None]:
    if isinstance(item, str):
        return parse_comment({"body": str(item)}, escaped=False), None
    if isinstance(item, Comment):
        item = msgspec.structs.asdict(item)
    if isinstance(item, Mapping):
        fields = {name: _plain(value) for name, value in item.items() if not _is_missing(value)}
        fields = with_our_names(fields)
        return parse_comment(fields), parse_label(fields) if labelled else None
    if _is_missing(item):
        raise BadComment('it is missing; drop it, or fill it as with fillna("")')
    raise BadComment(f"it is {type(item).__name__}, and not a text, a mapping or a Comment")


def _is_missing(value: object) -> bool:
    return not isinstance(value, str) and str(value) in _MISSING


def _plain(value: Any) -> object:
    """A date as its text, and a numpy number as Python's."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value.item() if getattr(value, "ndim", None) == 0 else value
