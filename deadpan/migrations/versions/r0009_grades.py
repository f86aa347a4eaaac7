"""A language model's grades, and the requests that were made for them."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("comments", sa.Column("grader", sa.Text))
    op.add_column("comments", sa.Column("grade", sa.Integer))
    op.add_column("comments", sa.Column("hostile", sa.Boolean))
    op.add_column("comments", sa.Column("sampled", sa.Boolean))
    op.add_column("past_verdicts", sa.Column("grade", sa.Integer))
    op.create_table(
        "grade_requests",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("asked_at", sa.BigInteger, nullable=False),
        sa.Column("finished", sa.Boolean, nullable=False),
        sa.Column("grade", sa.Integer),
        sa.Column("hostile", sa.Boolean),
    )
    op.create_index("grade_requests_by_time", "grade_requests", ["asked_at"])
