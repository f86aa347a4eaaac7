"""Deliveries: each report, notice and digest, on its way to one destination."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "deliveries",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("destination", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("subreddit_key", sa.Text),
        sa.Column("author_digest", sa.Text),
        sa.Column("due_at", sa.Double),
        sa.Column("content", sa.Text),
        sa.Column("comment_id", sa.Text),
        sa.Column("author_key", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("problem", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
        sa.Column("timeouts", sa.Integer, nullable=False, server_default="0"),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("tried_at", sa.Double),
    )
    op.create_index("deliveries_due", "deliveries", ["destination", "due_at"])
    for_caps = ["destination", "subreddit_key", "state", "tried_at"]
    op.create_index("deliveries_for_caps", "deliveries", for_caps)
    op.create_index("deliveries_by_comment", "deliveries", ["comment_id"])
