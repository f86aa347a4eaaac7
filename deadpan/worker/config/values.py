"""The types of the settings' values, and how each is written."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def _duration(written: object) -> object:
    if not isinstance(written, str) or written.startswith("P"):
        return written
    if match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd]?)", written.strip().lower()):
        return float(match[1]) * _UNITS[match[2]]
    raise ValueError("write a duration such as 90s, 15m, 48h or 30d")


def write_duration(duration: timedelta | None) -> str:
    """Write a duration as a setting would give it, such as `48h` or `off`."""
    if duration is None:
        return "off"
    seconds = duration.total_seconds()
    unit = next((unit for unit in "dhm" if not seconds % _UNITS[unit]), "s")
    return f"{seconds / _UNITS[unit]:g}{unit}"


def unless_off(written: object) -> object:
    return None if str(written).lower() == "off" else written


def _duration_or_off(written: object) -> object:
    return _duration(unless_off(written))


def _check_keys(keys: SecretStr) -> SecretStr:
    for pair in keys.get_secret_value().split(","):
        if not re.fullmatch(r"[\w.:-]+=([\w.-]+:)?\w+", pair, re.ASCII):
            raise ValueError("write HOST=KEY or HOST=USERNAME:KEY, so that only that host gets it")
    return keys


Duration = Annotated[timedelta, BeforeValidator(_duration), Field(gt=timedelta(0))]
DurationOrOff = Annotated[
    Annotated[timedelta, Field(gt=timedelta(0))] | None, BeforeValidator(_duration_or_off)
]
HostUrls = Annotated[str, Field(pattern=r"^([^=,\s]+=https?://[^=,\s]+,?)*$")]
HostKeys = Annotated[SecretStr, AfterValidator(_check_keys)]
Listed = Annotated[
    str | None, BeforeValidator(lambda v: ",".join(map(str, v)) if type(v) is list else v)
]
Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
Upper = BeforeValidator(lambda written: str(written).upper())


def by_host(written: str) -> dict[str, str]:
    """Read `HOST=VALUE`, or several of those with commas between."""
    pairs = (pair.partition("=") for pair in written.split(",") if pair)
    return {host.lower(): value for host, _, value in pairs}


def url_of(host: str, urls: str) -> str:
    """Say where to send a host's requests. `urls` is a setting of the type `HostUrls`."""
    return by_host(urls).get(host.lower(), f"https://{host.lower()}").rstrip("/")
