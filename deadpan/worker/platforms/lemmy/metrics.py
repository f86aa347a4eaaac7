"""The metrics of the feeds from Lemmy and PieFed."""

from prometheus_client import Counter, Gauge

COMMENTS = Counter(
    "deadpan_lemmy_comments",
    "What was read from an instance of Lemmy or PieFed: a `comment`, a `deletion`, a "
    "`restoration`, or one by a `bot`, which is passed over.",
    ["host", "kind"],
)
LAST_POLL = Gauge(
    "deadpan_lemmy_last_poll_timestamp_seconds",
    "When a poll of the instance last succeeded; until one has, when polling began.",
    ["host"],
)
GAPS = Counter(
    "deadpan_lemmy_gaps", "Polls that reached their last page before they had caught up.", ["host"]
)
UNREADABLE = Gauge(
    "deadpan_lemmy_unreadable", "Communities that the instance won't show us.", ["host"]
)
