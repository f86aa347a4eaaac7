"""Reviewers and their answers, a post's title, and an index for the review page."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_COPY_ANSWERS = """
INSERT INTO reviews (comment_id, reviewer, answer)
SELECT id, '', CASE WHEN feedback THEN 'sarcastic' ELSE 'sincere' END
FROM comments WHERE feedback IS NOT NULL
"""
_COUNT_ANSWERS = (
    "UPDATE comments SET answers = 1, marked_unanswered = marker WHERE feedback IS NOT NULL"
)


def upgrade() -> None:
    op.add_column("comments", sa.Column("link_title", sa.Text))
    op.add_column("comments", sa.Column("answers", sa.Integer))
    op.add_column("comments", sa.Column("marked_unanswered", sa.Boolean))
    op.create_table(
        "reviews",
        sa.Column("comment_id", sa.Text, primary_key=True),
        sa.Column("reviewer", sa.Text, primary_key=True),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("answered_at", sa.BigInteger),
    )
    op.create_table(
        "reviewers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("token_sha256", sa.Text, nullable=False),
        sa.Column("subreddits", sa.Text, nullable=False),
        sa.Column("added_at", sa.BigInteger, nullable=False),
    )
    op.execute(_COPY_ANSWERS)
    op.execute(_COUNT_ANSWERS)
    op.create_index(
        "flags_for_review",
        "comments",
        [
            *("subreddit_key", "model", "answers", "score", "threshold"),
            *("created_utc", "scored_at", "seq", "flagged"),
        ],
        postgresql_where=sa.text("flagged"),
        sqlite_where=sa.text("flagged = 1"),
    )
