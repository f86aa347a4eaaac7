"""Pile-ons, an index of each thread's live comments, and arrival numbers that only rise."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("installation", sa.Column("erased_seq", sa.BigInteger))
    op.create_table(
        "pile_ons",
        sa.Column("link_id", sa.Text, primary_key=True),
        sa.Column("subreddit_key", sa.Text),
        sa.Column("link", sa.Text),
        sa.Column("found_at", sa.BigInteger, nullable=False),
        sa.Column("authors", sa.Integer, nullable=False),
        sa.Column("actionable", sa.Boolean, nullable=False),
    )
    live = sa.text("source = 'live'")
    op.create_index(
        "live_comments_by_thread",
        "comments",
        ["link_id", "seq"],
        postgresql_where=live,
        sqlite_where=live,
    )
