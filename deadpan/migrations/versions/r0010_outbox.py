"""Flags that are stored and not yet printed."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "outbox",
        sa.Column("comment_id", sa.Text, primary_key=True),
        sa.Column("sources", sa.Text, nullable=False),
    )
