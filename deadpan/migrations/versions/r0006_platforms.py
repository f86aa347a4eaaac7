"""A comment's platform and link, and each platform's cursor."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("comments", sa.Column("platform", sa.Text))
    op.add_column("comments", sa.Column("permalink", sa.Text))
    op.create_table(
        "cursors",
        sa.Column("input", sa.Text, primary_key=True),
        sa.Column("cursor", sa.Text, nullable=False),
    )
