"""An origin's topic id, a mark for a restored database, and a way to find a comment's replies."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("comments", sa.Column("topic_id", sa.Text))
    op.add_column("installation", sa.Column("rewound_at", sa.BigInteger))
    quoting = sa.text("parent_text IS NOT NULL")
    op.create_index(
        "replies_by_parent",
        "comments",
        ["parent_id"],
        postgresql_where=quoting,
        sqlite_where=quoting,
    )
