"""What a data set's row says of its comment: a label, a grade, its hostility and a weight."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from deadpan.errors import BadComment
from deadpan.messages.parsing import LABEL_FIELDS
from deadpan.messages.values import first_given, is_given

_YES_OR_NO = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}


def parse_label(fields: Mapping[str, Any]) -> bool | None:
    """None when the row has no label."""
    name = first_given(fields, LABEL_FIELDS)
    written = fields[name] if name else ""
    return None if written == "" else parse_yes_or_no(written, "label")


def parse_grade(fields: Mapping[str, Any]) -> int | None:
    """A grade runs from 0, for a sincere comment, to 4 for clear sarcasm. None is ungraded."""
    grade = _number(fields, "grade")
    if grade is not None and grade not in range(5):
        raise BadComment(f"grade {grade:g} is not a whole number from 0 to 4")
    return None if grade is None else int(grade)


def parse_sample_weight(fields: Mapping[str, Any]) -> float:
    """How many comments a row stands for, where some kinds were sampled more than others."""
    weight = _number(fields, "sample_weight")
    if weight is not None and not 0 <= weight < math.inf:
        raise BadComment(f"sample_weight {weight:g} is not a number from 0 up")
    return 1.0 if weight is None else weight


def parse_hostile(fields: Mapping[str, Any]) -> bool | None:
    """None when the row doesn't say."""
    written = str(fields["hostile"]).strip() if is_given(fields.get("hostile")) else ""
    return parse_yes_or_no(written, "hostile") if written else None


def parse_yes_or_no(written: object, what: str) -> bool:
    word = str(written).strip().lower()
    with suppress(ValueError):
        number = _YES_OR_NO[word] if word in _YES_OR_NO else float(word.replace(",0", ".0"))
        if number in (0, 1):
            return bool(number)
    raise BadComment(f"{what} {str(written)[:40]!r} is neither 1 nor 0")


def _number(fields: Mapping[str, Any], name: str) -> float | None:
    written = str(fields[name]).strip() if is_given(fields.get(name)) else ""
    try:
        return float(written.replace(",", ".")) if written else None
    except ValueError:
        raise BadComment(f"{name} {written[:40]!r} is not a number") from None
