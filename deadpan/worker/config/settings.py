"""Every setting, with its default and its description."""

from datetime import time, timedelta
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from deadpan.worker.config.values import (
    Duration,
    DurationOrOff,
    HostKeys,
    HostUrls,
    Listed,
    Topic,
    Upper,
    unless_off,
)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="DEADPAN_",
        env_ignore_empty=True,
        frozen=True,
        extra="forbid",
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    communities: Listed = None
    """What `watch` reads if it is given no names: one name as for `-r`, or several with commas."""
    database_url: SecretStr | None = None
    """`postgresql://user:password@host/name` or `sqlite:///file`. Unset, it is a SQLite file in
    the user's data folder, except that `work` needs it set."""
    erasure_log: Path | None = None
    """A file to which `forget` adds a hash of what it erases, so that `forget --again` can repeat
    that after a restore. Unset, it is in the user's data folder."""
    retention: DurationOrOff = timedelta(days=30)
    """How long a comment is kept after it is stored, or `off`. Reddit advises `48h`. `work`,
    `watch`, `replay` and `migrate` save it in the database, where it stays until you set
    another."""
    deduplication_period: Duration = timedelta(days=30)
    """How long a hash of an expired comment's id is kept. Keep it above the topics' retention."""
    max_live_age: Duration = timedelta(hours=1)
    """A comment that is older, or dated as far ahead, counts as backfill, whoever sent it."""

    model: str = "cascade"
    """`cascade`, `accurate`, or a bundle's folder."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the neural network runs."""
    precision: Literal["auto", "float32", "half", "int8"] = "auto"
    """`auto` is `half` on a GPU. On an x86 CPU it is `int8` if the bundle asks for that, as
    `accurate` does, and else `float32`. `half` and `int8` move scores a little."""
    screen: bool = False
    """Speed `accurate` up, by giving it only the comments that `cascade` scores highest."""
    base_model: str | None = None
    """A folder that holds the pretrained model under the chosen bundle, in place of the hub."""
    batch_size: int = Field(5000, ge=1, le=5000)
    """The most comments in one transaction. Batches shrink by themselves when they are slow."""

    kafka_brokers: Listed = None
    """`host:port`, or several with commas."""
    kafka_security_protocol: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], Upper
    ] = "PLAINTEXT"
    """How to connect to the brokers."""
    kafka_sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], Upper] = (
        "PLAIN"
    )
    """Used with the two SASL protocols."""
    kafka_sasl_username: str | None = None
    """The SASL user."""
    kafka_sasl_password: SecretStr | None = None
    """That user's password."""
    kafka_ssl_cafile: Path | None = None
    """The authority that signed the brokers' certificates, if the system doesn't know it."""
    kafka_ssl_certfile: Path | None = None
    """Our certificate, for mutual TLS."""
    kafka_ssl_keyfile: Path | None = None
    """That certificate's key."""
    kafka_comments_topic: Topic = "deadpan.comments"
    """Live comments."""
    kafka_backfill_topic: Topic = "deadpan.backfill"
    """Comments from `replay --publish`."""
    kafka_flags_topic: Topic = "deadpan.flags"
    """Flags."""
    kafka_alerts_topic: Topic = "deadpan.alerts"
    """Alerts."""
    kafka_dead_letters_topic: Topic = "deadpan.dead-letters"
    """Rejected messages."""
    kafka_group_id: str = "deadpan"
    """The workers' consumer group, and the prefix of their transactional ids."""
    kafka_create_topics: bool = True
    """Whether we may create missing topics."""
    kafka_partitions: int = Field(6, ge=1)
    """Partitions of each topic that we create, and so the most workers that can share it."""
    kafka_replication_factor: int | None = Field(None, ge=1, le=100)
    """Copies of each topic that we create. Unset, it is the broker's default."""
    kafka_compression: Literal["zstd", "lz4", "snappy", "gzip", "none"] = "zstd"
    """How we compress what we send. We can read them all."""
    kafka_max_message_bytes: int = Field(4_000_000, ge=1_000_000)
    """The largest request that we send, and the largest message of the topics that we create."""
    kafka_session_timeout: Duration = Field(timedelta(seconds=30), ge=timedelta(seconds=6))
    """How long a silent worker keeps its partitions. Transactions get half as long, and a silent
    Postgres five seconds more than that."""
    max_dead_letters_per_minute: int = Field(1000, ge=1)
    """Past this, a worker pauses for a minute."""
    max_backfill_lag: int = Field(200_000, ge=1)
    """`replay --publish` waits while this many of its comments are unread."""

    notify_url: SecretStr | None = None
    """An Apprise URL, or several with commas, for notices of alerts and for the daily digest."""
    send_every_flag: bool = False
    """Send a notice and a report for every flag. Otherwise a flag gets no notice, and is reported
    only if it is hostile."""
    daily_cap: int = Field(50, ge=0)
    """The most notices or reports that one community gets at one destination in 24 hours. One
    author can use a tenth of it."""
    digest_time: Annotated[time | None, BeforeValidator(unless_off)] = time(9)
    """When a chat gets its daily digest, by the machine's time zone, or `off`."""
    notice_excerpts: bool = False
    """Quote comments in notices. `forget` can't erase what a chat has been sent."""
    page_url: Annotated[str, Field(pattern=r"^https?://[^\s@#?]+$")] | None = None
    """The review page's address as moderators reach it, for links in notices."""

    llm_url: Annotated[str, Field(pattern=r"^https?://[^\s/@?]+(/[^\s?]*)?$")] | None = None
    """An OpenAI-compatible endpoint for `grade`, such as `http://localhost:11434/v1`. Unset, no
    comment is sent to any."""
    llm_model: str | None = None
    """The name of the model there."""
    llm_api_key: SecretStr | None = None
    """Its key, if it needs one."""
    llm_concurrency: int = Field(4, ge=1, le=64)
    """The most requests to it at once."""
    llm_daily_requests: int = Field(5000, ge=0)
    """The most requests in 24 hours, from all the commands that share the database."""
    llm_timeout: Duration = timedelta(minutes=2)
    """How long to wait for a reply."""

    metrics_host: str = "127.0.0.1"
    """The address for `/metrics`, `/healthz` and `/readyz`."""
    metrics_port: int | None = Field(None, ge=0, le=65_535)
    """Their port. Unset: 9701 for `ingest`, 9702 for `work`, 9703 for `watch`, 9704 for
    `serve` and 9705 for `report`, or a free one if that is taken."""
    page_port: int | None = Field(None, ge=0, le=65_535)
    """With this set, `watch` also serves the review page, on this port of 127.0.0.1."""
    serve_token: SecretStr | None = Field(None, min_length=16)
    """The shared token that the page asks for. Unset, `serve` makes one each time it starts."""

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

    discourse_keys: HostKeys | None = None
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

    @property
    def accounts(self) -> list[str]:
        """List the accounts with which we report."""
        return [name for name in (self.reddit_username, self.lemmy_account) if name]

    def metrics_ports(self, usual: int) -> list[int]:
        """List the ports to try, in order. 0 stands for any free one."""
        return [usual, 0] if self.metrics_port is None else [self.metrics_port]

    @property
    def kafka_topics(self) -> tuple[str, ...]:
        return (
            self.kafka_comments_topic,
            self.kafka_backfill_topic,
            self.kafka_flags_topic,
            self.kafka_dead_letters_topic,
            self.kafka_alerts_topic,
        )


def data_folder() -> Path:
    """Files go here unless the settings give them a place. The folder may not exist yet."""
    return platformdirs.user_data_path("deadpan")


def make_folder_for(file: Path) -> None:
    """Make the data folder, for its owner alone, if `file` lies there. Any other must exist."""
    if file.parent == data_folder():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
