"""The retention, the time of an edit, and what outlasts an erased flag."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_DAY = 86_400
_DEFAULT_RETENTION = 30 * _DAY
# A store that holds older comments was not kept under the default, so it gets no retention.
_SET_RETENTION = """
UPDATE installation SET retention = :retention
WHERE coalesce((SELECT scored_at FROM comments ORDER BY seq LIMIT 1), :cutoff) >= :cutoff
"""


def upgrade() -> None:
    op.add_column("comments", sa.Column("edited_utc", sa.BigInteger))
    op.add_column("installation", sa.Column("retention", sa.BigInteger))
    cutoff = int(time.time()) - _DEFAULT_RETENTION - _DAY
    op.execute(sa.text(_SET_RETENTION).bindparams(retention=_DEFAULT_RETENTION, cutoff=cutoff))
    op.create_table(
        "past_verdicts",
        sa.Column("subreddit_key", sa.Text),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("threshold", sa.Double, nullable=False),
        sa.Column("flagged", sa.Boolean, nullable=False),
        sa.Column("feedback", sa.Boolean),
        sa.Column("created_utc", sa.BigInteger),
        sa.Column("scored_at", sa.BigInteger, nullable=False),
    )
    op.create_index("past_verdicts_by_subreddit", "past_verdicts", ["subreddit_key"])
