"""The metrics of Reddit's feed."""

from prometheus_client import Counter, Gauge

COMMENTS = Counter("deadpan_reddit_comments", "New comments read from Reddit.")
LAST_POLL = Gauge(
    "deadpan_reddit_last_poll_timestamp_seconds",
    "When a poll of Reddit last succeeded; until one has, when polling began. Else 0.",
)
GAPS = Counter(
    "deadpan_reddit_gaps", "Polls that paged to the listing's end without meeting a known comment."
)
DELETION_CHECK_DUE = Gauge(
    "deadpan_deletion_check_due_timestamp_seconds",
    "When the next check for deleted comments is due. It moves on when one succeeds. 0 if off.",
)
UNREADABLE = Gauge("deadpan_reddit_unreadable", "Subreddits that are private or banned.")
