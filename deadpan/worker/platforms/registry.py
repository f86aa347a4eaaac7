"""The platforms that we read by ourselves. Each has a folder, and a row here.

Every command that takes `-r` imports this module, so it loads a platform's code only on demand.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from deadpan.errors import UserError
from deadpan.messages.comment import typed_subreddit_key
from deadpan.messages.names import LEMMY, REDDIT, network_of, shown_name
from deadpan.messages.typed_names import split_names
from deadpan.worker.platforms.platform import Feed, Reporter
from deadpan.worker.service.lifecycle import Lifecycle

if TYPE_CHECKING:
    from deadpan.worker.config.settings import Settings
    from deadpan.worker.store.database import Database

_HOST = r"[a-z0-9][a-z0-9.-]*(:\d{1,5})?"


class Platform(NamedTuple):
    name: str
    """Its folder, and the prefix of its names, its settings and its metrics."""
    example: str
    keys: str
    """A pattern for the keys that it can read. With no `community`, one means all of a `host`."""
    feed: str
    reporter: str | None = None
    account: str = ""
    """The setting that names the account with which we report."""
    dry_run_account: str = ""
    """A setting that is enough to look comments up, where that needs no account."""

    def load(self, name: str) -> Any:
        """Import a class, given as `MODULE:NAME`, from the platform's folder."""
        return resolve_name(f"{__package__}.{self.name}.{name}")


PLATFORMS = (
    Platform(
        REDDIT,
        example="boardgames on Reddit",
        keys=r"(?P<host>)(?P<community>[a-z0-9_][\w.-]*)",
        feed="feed:RedditFeed",
        reporter="reporter:RedditReporter",
        account="reddit_username",
        dry_run_account="reddit_client_id",
    ),
    Platform(
        LEMMY,
        example="boardgames@lemmy.example on Lemmy or PieFed",
        keys=rf"(lemmy:(?P<community>[\w.-]*))?@(?P<host>{_HOST})",
        feed="feed:LemmyFeed",
        reporter="reporter:LemmyReporter",
        account="lemmy_account",
    ),
    Platform(
        "discourse",
        example="discourse:forum.example on Discourse",
        keys=rf"discourse:(?P<host>(?=[^/]*\.){_HOST})(/(?P<community>[\w-]+(/[\w-]+)*))?",
        feed="feed:DiscourseFeed",
    ),
)
EXAMPLES = ", or ".join(platform.example for platform in PLATFORMS)
REPORTABLE_NETWORKS = {network_of(platform.name) for platform in PLATFORMS if platform.reporter}


class Location(NamedTuple):
    platform: Platform
    host: str
    community: str
    """Empty for all of the host's."""


def locate(key: str) -> Location | None:
    """Find the platform and the host of a key. None means that we can't read it ourselves."""
    for platform in PLATFORMS:
        if found := re.fullmatch(platform.keys, key):
            return Location(platform, found["host"], found["community"] or "")
    return None


def subreddit_keys(written: Iterable[str] | None, *, instances: bool = False) -> tuple[str, ...]:
    """Turn typed names into keys. With `instances`, `@lemmy.example` may stand for a whole site."""
    keys = {typed_subreddit_key(name) for entry in written or () for name in split_names(entry)}
    for key in keys:
        place = locate(key)
        # A file's or a pipe's communities may have any name. Those that we fetch may not.
        if "://" in key or not key or (instances and not place and ":" not in key):
            raise UserError(f"{shown_name(key)!r} is not a subreddit's name: write {EXAMPLES}.")
        if place and not place.community and not instances:
            raise UserError(f"Only watch and ingest take a whole instance, as {key} is.")
    return tuple(sorted(keys))


def open_feeds(
    keys: Sequence[str], settings: "Settings", lifecycle: Lifecycle, database: "Database | None"
) -> list[Feed]:
    """Make one feed for each host. Nothing is contacted yet."""
    by_host = defaultdict(list)
    for key in keys:
        if not (place := locate(key)):
            raise UserError(
                f"We can't read {shown_name(key)!r} ourselves. Write a name such as {EXAMPLES}. "
                "For any other site, pipe its comments to - as JSON Lines."
            )
        by_host[place.platform, place.host].append(place.community)
    return [
        platform.load(platform.feed)(host, communities, settings, lifecycle, database)
        for (platform, host), communities in by_host.items()
    ]


def check_readable(key: str, settings: "Settings") -> None:
    """Ask once for a community's comments. Raises `UserError` or `Outage`, with the cause."""
    [feed] = open_feeds([key], settings, Lifecycle(), None)
    feed.check()


def open_reporters(
    settings: "Settings", lifecycle: Lifecycle, *, sending: bool
) -> dict[str, Reporter]:
    """Make a reporter for each network that we have an account on. A dry run needs no password."""
    reporters = {}
    for platform in PLATFORMS:
        can_look_up = not sending and getattr(settings, platform.dry_run_account, None)
        if platform.reporter and (getattr(settings, platform.account) or can_look_up):
            reporter = platform.load(platform.reporter)(settings, lifecycle, sending=sending)
            reporters[network_of(platform.name)] = reporter
    return reporters
