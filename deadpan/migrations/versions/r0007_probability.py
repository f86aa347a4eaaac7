"""Each verdict's probability."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("comments", sa.Column("probability", sa.Double))
