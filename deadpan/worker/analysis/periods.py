"""The ways in which `summary` divides time. Days are counted from 1970, in UTC."""

from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

_NAMES = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


class Period(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    YEAR = "year"
    SUBREDDIT = "subreddit"
    """No period: all of a subreddit's comments count together."""

    def holding(self, day_number: int | None) -> str | None:
        """Name the period that holds this day. A week is named for its Monday."""
        if day_number is None or self == Period.SUBREDDIT:
            return None
        day = _as_date(day_number)
        if self == Period.WEEK:
            day -= timedelta(days=day.weekday())
        return day.strftime(_NAMES[self])


class Split(NamedTuple):
    """Two periods, `before` and `after`."""

    day_number: int
    """The first day of `after`."""

    def __str__(self) -> str:
        return _as_date(self.day_number).isoformat()

    def holding(self, day_number: int | None) -> str | None:
        if day_number is None:
            return None
        return "before" if day_number < self.day_number else "after"


def _as_date(day_number: int) -> date:
    return date(1970, 1, 1) + timedelta(days=day_number)
