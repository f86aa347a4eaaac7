"""The first schema."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "comments",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("id", "origin", "body", "source", "model", "reason")
        ),
        *(
            sa.Column(name, sa.Text)
            for name in (
                *("author", "author_key", "subreddit", "subreddit_key"),
                *("link_id", "parent_id", "parent_text", "evidence"),
            )
        ),
        sa.Column("created_utc", sa.BigInteger),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("scored_at", "author_comments", "subreddit_comments")
        ),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("score", "threshold")),
        *(sa.Column(name, sa.Boolean) for name in ("marked", "feedback")),
        *(
            sa.Column(name, sa.Boolean, nullable=False)
            for name in ("marker", "flagged", "actionable", "had_parent")
        ),
    )
    op.create_index("comments_by_id", "comments", ["id"], unique=True)
    op.create_index("comments_by_author", "comments", ["author_key", "seq"])
    op.create_index("comments_by_subreddit", "comments", ["subreddit_key", "seq"])
    op.create_index(
        "flags_by_subreddit",
        "comments",
        ["subreddit_key", "seq"],
        postgresql_where=sa.text("flagged"),
        sqlite_where=sa.text("flagged = 1"),
    )
    op.create_index(
        "comments_with_feedback",
        "comments",
        ["feedback"],
        postgresql_where=sa.text("feedback IS NOT NULL"),
        sqlite_where=sa.text("feedback IS NOT NULL"),
    )

    op.create_table(
        "documents",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("kind", "name")),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("comments", "judged", "marked", "generation")
        ),
    )
    op.create_table(
        "vectors",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("kind", "name")),
        sa.Column("bundle", sa.Text, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("generation", "point")),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "tombstones",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("buried_at", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.BigInteger),
    )
    op.create_index("tombstones_by_expiry", "tombstones", ["expires_at"])
    op.create_table(
        "positions",
        sa.Column("input", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("finished", sa.Boolean, nullable=False),
    )
    installation = op.create_table(
        "installation",
        sa.Column("salt", sa.LargeBinary, primary_key=True),
        sa.Column("erasures", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(installation, [{"salt": secrets.token_bytes(32), "erasures": 0}])
