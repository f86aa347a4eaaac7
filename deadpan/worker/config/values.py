"""Kinds of value that the core's settings and the platforms' share."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field

UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def _duration(written: object) -> object:
    if not isinstance(written, str) or written.startswith("P"):
        return written
    if match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd]?)", written.strip().lower()):
        return float(match[1]) * UNITS[match[2]]
    raise ValueError("write a duration such as 90s, 15m, 48h or 30d")


def unless_off(written: object) -> object:
    return None if str(written).lower() == "off" else written


def _duration_or_off(written: object) -> object:
    return _duration(unless_off(written))


Duration = Annotated[timedelta, BeforeValidator(_duration), Field(gt=timedelta(0))]
DurationOrOff = Annotated[
    Annotated[timedelta, Field(gt=timedelta(0))] | None, BeforeValidator(_duration_or_off)
]
HostUrls = Annotated[str, Field(pattern=r"^([^=,\s]+=https?://[^=,\s]+,?)*$")]


def by_host(written: str) -> dict[str, str]:
    """From `HOST=VALUE`, or several with commas."""
    pairs = (pair.partition("=") for pair in written.split(",") if pair)
    return {host.lower(): value for host, _, value in pairs}


def url_of(host: str, urls: str) -> str:
    """Where to send a host's requests. `urls` is a setting of the type `HostUrls`."""
    return by_host(urls).get(host.lower(), f"https://{host.lower()}").rstrip("/")
