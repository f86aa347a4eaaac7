"""Each verdict's hostility, text-only probabilities with their sums, and how a flag was reached."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("comments", sa.Column("hostility", sa.Double))
    op.add_column("comments", sa.Column("text_sarcasm", sa.Integer))
    op.add_column("comments", sa.Column("text_hostility", sa.Integer))
    for name in ("scored", "text_sarcasm", "text_hostility"):
        column = sa.Column(name, sa.BigInteger, nullable=False, server_default="0")
        op.add_column("documents", column)
    op.add_column("reviews", sa.Column("reached_by", sa.Text))
