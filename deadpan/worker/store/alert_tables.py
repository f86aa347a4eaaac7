"""The tables of alerts. They hold ids, and no text."""

from sqlalchemy import BigInteger, Boolean, Column, ColumnElement, Index, Table, Text, exists

from deadpan.worker.store.tables import SECONDS_A_YEAR, Lifetime, metadata


def _is_spent(now: int) -> ColumnElement[bool]:
    has_comments = exists().where(alert_comments.c.alert_id == alerts.c.id)
    answer_is_spent = alerts.c.closed_at.is_(None) | (alerts.c.closed_at < now - SECONDS_A_YEAR)
    return answer_is_spent & ~has_comments


alerts = Table(
    "alerts",
    metadata,
    Column("id", Text, primary_key=True),
    # As in `comments`. Null for an alert that revision 0015 made.
    Column("branch", BigInteger),
    Column("subreddit_key", Text),
    # When the comment that raised it was written, and when its last hostile comment was.
    Column("raised_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("actionable", Boolean, nullable=False),
    # The origin of the message that raised it. If that is read again, the alert is sent again.
    Column("origin", Text),
    # `needed` or `not_needed`. All three are null while it is open.
    Column("outcome", Text),
    Column("closed_by", Text),
    Column("closed_at", BigInteger),
    Index("alerts_by_branch", "branch"),
    Index("alerts_by_origin", "origin"),
    Index("alerts_by_time", "raised_at"),
    info=Lifetime(
        "Until its last comment goes. A closed one stays for at least a year, for Results.",
        lapsed=_is_spent,
    ).info,
)

alert_comments = Table(
    "alert_comments",
    metadata,
    Column("alert_id", Text, primary_key=True),
    Column("comment_id", Text, primary_key=True),
    # Whether the comment counts toward the alert. `comments.hostile` is a language model's grade.
    Column("is_hostile", Boolean, nullable=False),
    Index("alerts_by_comment", "comment_id"),
    info=Lifetime("As long as its comment.", comment_id=True).info,
)
