"""The times of changes, answers that outlast an edit, branches and alerts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_NEW_COLUMNS: dict[str, dict[str, Any]] = {
    "comments": {
        "observed_at": sa.Double,
        "restored_at": sa.Double,
        "was_flagged": sa.Boolean,
        "official": sa.Boolean,
        "approved": sa.Boolean,
        "representative": sa.Boolean,
        "branch": sa.BigInteger,
    },
    "reviews": {"answered_body": sa.Text, "outdated": sa.Boolean},
    "past_verdicts": {"representative": sa.Boolean},
    "tombstones": {"observed_at": sa.Double},
    "positions": {"last_seq": sa.BigInteger, "readmits": sa.Boolean},
    "installation": {"clock_at": sa.BigInteger},
}


def upgrade() -> None:
    for table, columns in _NEW_COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    op.execute("UPDATE positions SET last_seq = (SELECT max(seq) FROM comments)")
    op.create_index("comments_by_time", "comments", ["scored_at"])
    _create_partial_index("comments_by_branch", ["branch", "seq"], "branch IS NOT NULL")
    _create_partial_index("titles_by_thread", ["link_id", "seq"], "link_title IS NOT NULL")
    op.create_table(
        "held_edits",
        sa.Column("comment_id", sa.Text, primary_key=True),
        sa.Column("author_key", sa.Text),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("held_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("branch", sa.BigInteger),
        sa.Column("subreddit_key", sa.Text),
        sa.Column("raised_at", sa.BigInteger, nullable=False),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("actionable", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("origin", "outcome", "closed_by")),
        sa.Column("closed_at", sa.BigInteger),
    )
    op.create_index("alerts_by_branch", "alerts", ["branch"])
    op.create_index("alerts_by_origin", "alerts", ["origin"])
    op.create_index("alerts_by_time", "alerts", ["raised_at"])
    op.create_table(
        "alert_comments",
        sa.Column("alert_id", sa.Text, primary_key=True),
        sa.Column("comment_id", sa.Text, primary_key=True),
        sa.Column("is_hostile", sa.Boolean, nullable=False),
    )
    op.create_index("alerts_by_comment", "alert_comments", ["comment_id"])


def _create_partial_index(name: str, columns: list[str], condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, "comments", columns, postgresql_where=where, sqlite_where=where)
