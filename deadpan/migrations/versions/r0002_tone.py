"""A verdict's tone."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("comments", sa.Column("tone", sa.Text))
