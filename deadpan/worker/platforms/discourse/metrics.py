"""The metrics of the feeds from Discourse."""

from prometheus_client import Counter, Gauge

COMMENTS = Counter(
    "deadpan_discourse_comments",
    "What was read from a Discourse forum: a `comment`, a `deletion` or a `restoration`.",
    ["host", "kind"],
)
LAST_POLL = Gauge(
    "deadpan_discourse_last_poll_timestamp_seconds",
    "When a poll of the forum last succeeded; until one has, when polling began.",
    ["host"],
)
GAPS = Counter(
    "deadpan_discourse_gaps", "Polls that reached their last page before their cursor.", ["host"]
)
UNREADABLE = Gauge(
    "deadpan_discourse_unreadable", "Named categories that the forum won't show us.", ["host"]
)
