"""The feeds' metrics."""

from typing import NamedTuple

from prometheus_client import Counter, Gauge

REDDIT_COMMENTS = Counter("deadpan_reddit_comments", "New comments read from Reddit.")
REDDIT_LAST_POLL = Gauge(
    "deadpan_reddit_last_poll_timestamp_seconds",
    "When a poll of Reddit last succeeded; until one has, when polling began. Else 0.",
)
REDDIT_GAPS = Counter(
    "deadpan_reddit_gaps", "Polls that paged to the listing's end without meeting a known comment."
)
DELETION_CHECK_DUE = Gauge(
    "deadpan_deletion_check_due_timestamp_seconds",
    "When the next check for deleted comments is due. It moves on when one succeeds. 0 if off.",
)
REDDIT_UNREADABLE = Gauge("deadpan_reddit_unreadable", "Subreddits that are private or banned.")


class SiteMetrics(NamedTuple):
    """The metrics of a platform that has many sites. Each is labelled with the site's host."""

    comments: Counter
    last_poll: Gauge
    gaps: Counter
    unreadable: Gauge


def _site_metrics(platform: str) -> SiteMetrics:
    prefix = f"deadpan_{platform}"
    read = "Each `comment`, `deletion` and `restoration` read from the site."
    bots = " A comment by a `bot` is counted and passed over." if platform == "lemmy" else ""
    polled = "When a poll of the site last succeeded; until one has, when polling began."
    return SiteMetrics(
        Counter(f"{prefix}_comments", read + bots, ["host", "kind"]),
        Gauge(f"{prefix}_last_poll_timestamp_seconds", polled, ["host"]),
        Counter(f"{prefix}_gaps", "Polls that ran out of pages before catching up.", ["host"]),
        Gauge(f"{prefix}_unreadable", "Named communities that the site won't show us.", ["host"]),
    )


LEMMY, DISCOURSE = _site_metrics("lemmy"), _site_metrics("discourse")
