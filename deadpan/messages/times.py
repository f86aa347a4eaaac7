"""Times, as dumps, data sets, spreadsheets and people write them."""

import re
import warnings
from datetime import UTC, datetime

from dateutil import parser

from deadpan.errors import DeadpanError

_LATEST = 32_503_680_000  # The year 3000.
_PLAUSIBLE = 1e9, 4.1e9  # 2001 to 2099. A count of smaller units is known by landing in here.
_UNITS_A_SECOND = 1e3, 1e6, 1e9
_DIGITS_OF_A_DATE = re.compile(r"20\d\d[01]\d[0-3]\d")
_ROUNDED = re.compile(r"\d(\.\d{1,7})?E\+\d\d")
_SPREADSHEET_DAYS = range(38_000, 60_000)  # 2004 to 2064, counted in days.
_SPREADSHEET_1970 = 25_569
_YEAR_OR_MONTH = re.compile(r"(19|20)\d\d([01]\d|\.\d+)?")
# dateutil would read GMT-0500 as POSIX does, with the opposite sign.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-]\d[\d:]*)(?: \(.*)?", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"\d{4}\D")
_DOTTED = re.compile(r"\d{1,2}\.\d{1,2}\.\d{2,4}")
_TWO_DEFAULTS = (datetime(2001, 1, 1, tzinfo=UTC), datetime(2002, 2, 2, tzinfo=UTC))
SECONDS_A_DAY = 86_400


class AmbiguousDate(DeadpanError, ValueError):
    """The date reads two ways, and so may every other date in its file."""


def parse_time(written: object, day_first: bool | None = None) -> int:
    """Seconds since 1970, from seconds, milliseconds or a date. Without a zone, it is in UTC."""
    if type(written) is int and _PLAUSIBLE[0] <= written < _PLAUSIBLE[1]:
        return written  # As nearly all are.
    if isinstance(written, bool) or not isinstance(written, int | float | str):
        raise ValueError("it is neither a number nor a date")
    text = str(written).strip()
    if _ROUNDED.fullmatch(text):
        raise ValueError("a spreadsheet has rounded it; format the column as a whole number")
    if _DIGITS_OF_A_DATE.fullmatch(text):
        return int(_parse_date(text, day_first).timestamp())
    try:
        seconds = float(written)
    except ValueError:
        return int(_parse_date(text, day_first).timestamp())
    except OverflowError:
        seconds = float("inf")
    for units in _UNITS_A_SECOND:
        if _PLAUSIBLE[0] <= seconds / units < _PLAUSIBLE[1]:
            return int(seconds / units)
    if not 0 <= seconds < _LATEST:
        raise ValueError("it is out of range for seconds since 1970")
    if int(seconds) in _SPREADSHEET_DAYS:
        return round((seconds - _SPREADSHEET_1970) * SECONDS_A_DAY)
    if _YEAR_OR_MONTH.fullmatch(text):
        raise ValueError("it is only a year or a month; write the date as 2024-01-31")
    return int(seconds)


def iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M")


def _parse_date(written: str, day_first: bool | None) -> datetime:
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        moment = _parse_loosely(_NAMED_OFFSET.sub(r"\1", written[:100]), day_first)
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not 0 <= moment.timestamp() < _LATEST:
        raise ValueError("its year is out of range")
    return moment


def _parse_loosely(written: str, day_first: bool | None) -> datetime:
    if _YEAR_FIRST.match(written):
        day_first = False
    elif day_first is None and _DOTTED.match(written):
        day_first = True
    orders = [False, True] if day_first is None else [day_first]
    try:
        with warnings.catch_warnings(action="error"):  # An unknown zone is only a warning.
            readings = [
                {parser.parse(written, default=day, dayfirst=order) for day in _TWO_DEFAULTS}
                for order in orders
            ]
    except (ValueError, ArithmeticError, Warning):
        raise ValueError("it is not a date; write it as 2024-01-31 23:59:00") from None
    if len(readings[0]) > 1:
        raise ValueError("it lacks a year, month or day; write it as 2024-01-31 23:59:00")
    if readings[0] != readings[-1]:
        raise AmbiguousDate(
            "its day and month could be swapped; give --column dates=day-first or month-first"
        )
    return readings[0].pop()
