"""The settings for Discourse."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, SecretStr

from deadpan.worker.config.values import Duration, DurationOrOff, HostUrls


def _check_keys(keys: SecretStr) -> SecretStr:
    for pair in keys.get_secret_value().split(","):
        if not re.fullmatch(r"[\w.:-]+=([\w.-]+:)?\w+", pair, re.ASCII):
            raise ValueError("write HOST=KEY or HOST=USERNAME:KEY, so that only that host gets it")
    return keys


class DiscourseSettings(BaseModel, use_attribute_docstrings=True):
    discourse_keys: Annotated[SecretStr, AfterValidator(_check_keys)] | None = None
    """`HOST=KEY`, or several with commas: the API key for a closed forum. For a key that isn't
    one user's, write `HOST=USERNAME:KEY`."""
    discourse_poll_interval: Duration = Field(timedelta(seconds=10), le=timedelta(seconds=15))
    """The wait between two polls of a Discourse forum. At most `15s`."""
    discourse_request_gap: Duration = timedelta(seconds=1.2)
    """The least time between two requests to one forum. A key is allowed 60 a minute."""
    discourse_deletion_check_interval: DurationOrOff = timedelta(minutes=5)
    """The rest between two passes over a forum's stored posts for changed ones, or `off`."""
    discourse_urls: HostUrls = ""
    """`HOST=URL`, or several with commas: where to ask, in place of `https://HOST`. For a forum in
    a subfolder, a proxy or a test."""
