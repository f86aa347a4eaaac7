"""The metrics, but for each platform's own. No label takes its values from comments."""

from functools import cache
from itertools import product

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from deadpan.messages.verdict import Verdict
from deadpan.worker.batch import Outcome

disable_created_metrics()  # type: ignore[no-untyped-call]
SOURCES = ("live", "backfill")

COMMENTS = Counter("deadpan_comments", "Inputs, by what became of them.", ["source", "outcome"])
OTHER_EVENTS = Counter(
    "deadpan_other_events",
    "Piped lines that were passed over, as they lack `--column text`'s path.",
)
FLAGS = Counter(
    "deadpan_flags",
    "New flags. `cause` is `score`, or `marker` or `mocking` when only that raised it.",
    ["source", "cause"],
)
MARKED = Counter(
    "deadpan_marked_comments",
    "Comments marked `/s`. The share with `caught` true, whose score alone reached the "
    "threshold, is live recall.",
    ["source", "caught"],
)
ALERTS = Counter("deadpan_alerts", "Conversations for which an alert was raised.", ["source"])
HOSTILITY = Histogram(
    "deadpan_hostility",
    "Hostility of new comments, from a bundle that gives it.",
    ["source"],
    buckets=(0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9),
)
SCORES = Histogram(
    "deadpan_score",
    "Scores of new comments.",
    ["source"],
    buckets=(0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95),
)
STAGE_SECONDS = Histogram(
    "deadpan_stage_seconds",
    "Time for one batch in each step of the commit order: `score`, `store`, `send`, `advance`.",
    ["stage"],
    buckets=(0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
FLAG_DELAY = Histogram(
    "deadpan_flag_delay_seconds",
    "From a live comment's `created_utc` to its flag going out.",
    buckets=(0.5, 1, 2, 5, 10, 30, 60, 300, 900, 3600),
)
READY = Gauge("deadpan_ready", "1 while `/readyz` answers 200.")
LAG = Gauge(
    "deadpan_consumer_lag",
    "Unread messages in this worker's partitions. NaN while it can't tell, as in an outage.",
    ["source"],
)
LOST_OFFSETS = Counter("deadpan_lost_offsets", "Offsets that Kafka dropped before we read them.")
REWOUND_OFFSETS = Counter(
    "deadpan_rewound_offsets", "Offsets that the database had lost, as in a restore."
)
PAUSED = Gauge("deadpan_paused", "1 while a flood of bad messages holds this worker.")
OUTAGES = Counter("deadpan_outages", "Failed tries to reach a server.", ["server"])
ERASED = Counter(
    "deadpan_erased_comments", "Stored comments erased, as `expired` or `deleted`.", ["reason"]
)
EXPIRY_LAG = Gauge(
    "deadpan_expiry_lag_seconds", "How long ago the oldest stored comment should have been erased."
)
MODEL = Gauge("deadpan_model_info", "1, for the model and the device in use.", ["model", "device"])
POLICY_BROKEN = Gauge("deadpan_policy_broken", "1 while a broken edit keeps the old policy in use.")

REPORTS = Counter(
    "deadpan_reports",
    "What became of each `flag`, `alert` and `digest`, once for each destination that it had.",
    ["kind", "outcome"],
)
UNSENT = Gauge(
    "deadpan_unsent_deliveries",
    "Deliveries that are `waiting` for their destination or `ungraded`, and those of the last day "
    "that were `refused`, `unanswered` or held back by the `daily_cap`.",
    ["destination", "state"],
)
FEEDBACK = Gauge(
    "deadpan_feedback_flags",
    "Stored flags that have an answer, from `serve`. The share with `right` true is precision.",
    ["right"],
)

# A series that starts at its first event hides that event from rate() and increase().
for _metric, _values in (
    (COMMENTS, product(SOURCES, Outcome)),
    (FLAGS, product(SOURCES, ("score", "marker", "mocking"))),
    (ALERTS, product(SOURCES)),
    (HOSTILITY, product(SOURCES)),
    (MARKED, product(SOURCES, ("true", "false"))),
    (OUTAGES, product(("database", "kafka", "reddit"))),
    (ERASED, product(("expired", "deleted"))),
):
    for _labels in _values:
        _metric.labels(*_labels)


_scores_of = cache(SCORES.labels)  # Finding a series takes longer than adding a score to it.
_hostility_of = cache(HOSTILITY.labels)


def count_verdict(verdict: Verdict, now: float, *, resent: bool) -> None:
    """Count a verdict that has just gone out."""
    if verdict.flagged and verdict.source == "live" and verdict.created_utc:
        FLAG_DELAY.observe(max(0, now - verdict.created_utc))
    if resent:
        return
    caught = verdict.score >= verdict.threshold
    _scores_of(verdict.source).observe(verdict.score)
    if verdict.hostility is not None:
        _hostility_of(verdict.source).observe(verdict.hostility)
    if verdict.flagged:
        FLAGS.labels(verdict.source, verdict.cause).inc()
    if verdict.marker:
        MARKED.labels(verdict.source, str(caught).lower()).inc()
