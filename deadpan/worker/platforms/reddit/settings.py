"""The settings for Reddit."""

from datetime import timedelta

from pydantic import BaseModel, SecretStr

from deadpan.worker.config.values import Duration, DurationOrOff


class RedditSettings(BaseModel, use_attribute_docstrings=True):
    reddit_client_id: SecretStr | None = None
    """Your Reddit app's id."""
    reddit_client_secret: SecretStr | None = None
    """Its secret."""
    reddit_user_agent: str | None = None
    """In Reddit's form: `linux:my-deadpan:1.0 (by /u/you)`."""
    reddit_poll_interval: Duration = timedelta(seconds=2)
    """The wait between polls while comments are few."""
    reddit_deletion_check_interval: DurationOrOff = timedelta(minutes=5)
    """The rest between two passes over stored comments for deleted ones, or `off`."""
    reddit_url: str | None = None
    """Where to get tokens, in place of Reddit: for a proxy or a test."""
    reddit_oauth_url: str | None = None
    """Where to send API requests, likewise."""
    reddit_username: str | None = None
    """The account with which we report on Reddit. Its own comments are never flagged."""
    reddit_password: SecretStr | None = None
    """Its password."""
