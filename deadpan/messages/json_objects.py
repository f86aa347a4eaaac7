"""From a line of JSON to an object, within limits on size and nesting."""

import json
from typing import Any

from deadpan.errors import BadComment

MAX_LINE = 4_000_000
MAX_NESTING = 64
_CONTAINERS = dict, list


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
