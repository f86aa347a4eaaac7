"""From the names that a user gives to feeds, and from a flag to its platform's reporter."""

from collections import defaultdict
from collections.abc import Sequence

from deadpan.errors import UserError
from deadpan.messages.names import LEMMY, network_of
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.platform import Feed, Reporter
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store.database import Database


def open_feeds(
    keys: Sequence[str], settings: Settings, lifecycle: Lifecycle, database: Database | None
) -> list[Feed]:
    """One for all the subreddits, and one for each instance. Nothing is contacted yet."""
    subreddits, by_host = [], defaultdict(list)
    for key in keys:
        community, at, host = key.removeprefix(f"{LEMMY}:").partition("@")
        if at and key.startswith(f"{LEMMY}:"):
            by_host[host].append(community)
        elif ":" in key:
            raise UserError(f"We can't read {key} ourselves: pipe its comments to - as JSON Lines.")
        else:
            subreddits.append(key)

    feeds: list[Feed] = []
    if subreddits:
        from deadpan.worker.platforms.reddit.feed import RedditFeed

        feeds.append(RedditFeed.open(subreddits, settings, lifecycle, database))
    for host, communities in by_host.items():
        from deadpan.worker.platforms.lemmy.feed import LemmyFeed

        feeds.append(LemmyFeed(host, communities, settings, lifecycle, database))
    return feeds


def check_readable(key: str, settings: Settings) -> None:
    """Ask once for a community's comments. Raises `UserError` or `Outage`, with the cause."""
    [feed] = open_feeds([key], settings, Lifecycle(), None)
    feed.check()


def open_reporters(
    settings: Settings, lifecycle: Lifecycle, *, sending: bool
) -> dict[str, Reporter]:
    """By network, for each that the settings have an account on. A dry run needs no password."""
    reporters: dict[str, Reporter] = {}
    if settings.reddit_username or (settings.reddit_client_id and not sending):
        from deadpan.worker.platforms.reddit.reporter import RedditReporter

        reporters[network_of("reddit")] = RedditReporter(settings, sending=sending)
    if settings.lemmy_account:
        from deadpan.worker.platforms.lemmy.reporter import LemmyReporter

        reporters[LEMMY] = LemmyReporter(settings, lifecycle, sending=sending)
    return reporters
