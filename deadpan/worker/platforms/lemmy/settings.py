"""The settings for Lemmy and PieFed."""

from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, Field, SecretStr

from deadpan.worker.config.values import Duration, DurationOrOff, HostUrls


class LemmySettings(BaseModel, use_attribute_docstrings=True):
    lemmy_poll_interval: Duration = Field(timedelta(seconds=10), le=timedelta(seconds=15))
    """The wait between two polls of an instance of Lemmy or PieFed. At most `15s`."""
    lemmy_request_gap: Duration = timedelta(seconds=0.5)
    """The least time between two requests to one instance."""
    lemmy_deletion_check_interval: DurationOrOff = timedelta(minutes=5)
    """The rest between two passes over an instance's stored comments for deleted ones, or `off`."""
    lemmy_urls: HostUrls = ""
    """`HOST=URL`, or several with commas: where to ask about a host's communities, in place of
    `https://HOST`. For a proxy, a test, or reading through your own instance."""
    lemmy_account: Annotated[str, Field(pattern=r"^[^@\s]+@[A-Za-z0-9.:-]+$")] | None = None
    """`NAME@HOST`, with which we report on Lemmy and PieFed, and read that host. Its own comments
    are never flagged."""
    lemmy_password: SecretStr | None = None
    """Its password."""
