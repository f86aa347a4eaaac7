"""When each position last moved, so that a published file can be sent again once it has expired."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("positions", sa.Column("moved_at", sa.BigInteger))
    op.execute(f"UPDATE positions SET moved_at = {int(time.time())}")
