"""Reddit's ids all get their prefix, pile-ons become alerts, and expiry notes a clock's leap."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

# Release 0.1 could store a comment under both spellings. The second copy then stays as it is.
_BARE = """
SELECT id FROM comments AS bare
WHERE substr(id, 1, 3) <> 't1_' AND platform IS NULL
  AND substr(id, 1, 3) <> 't3_' AND substr(id, 1, 4) <> 'row_' AND id NOT LIKE 'http%://%'
  AND NOT EXISTS (SELECT 1 FROM comments WHERE id = 't1_' || bare.id)
"""
_RESPELL = (
    f"UPDATE reviews SET comment_id = 't1_' || comment_id WHERE comment_id IN ({_BARE})",
    f"UPDATE outbox SET comment_id = 't1_' || comment_id WHERE comment_id IN ({_BARE})",
    f"UPDATE comments SET id = 't1_' || id WHERE id IN ({_BARE})",
    # The parser gave Reddit's prefix to the parents of comments that had none themselves.
    """
    UPDATE comments SET parent_id = substr(parent_id, 4)
    WHERE platform = 'unknown' AND substr(parent_id, 1, 3) = 't1_'
    """,
)
# They have been announced already, so none is actionable.
_ALERTS = """
INSERT INTO alerts (id, subreddit_key, raised_at, updated_at, source, actionable)
VALUES (:id, :subreddit_key, :found_at, :found_at, 'live', FALSE)
"""
# What the page showed of a pile-on: its thread's live comments of the hour around it.
_COMMENTS = """
INSERT INTO alert_comments (alert_id, comment_id, is_hostile)
SELECT :id, id, marker OR coalesce(probability, 0) >= 0.25 FROM comments
WHERE source = 'live' AND link_id = :link_id AND created_utc > :found_at - 3600
ORDER BY abs(scored_at - :found_at), seq LIMIT 80
"""


def upgrade() -> None:
    op.add_column("installation", sa.Column("leap_at", sa.BigInteger))
    for statement in _RESPELL:
        op.execute(statement)
    connection = op.get_bind()
    found = connection.execute(sa.text("SELECT * FROM pile_ons ORDER BY found_at")).all()
    if pile_ons := [row._asdict() | {"id": secrets.token_hex(8)} for row in found]:
        connection.execute(sa.text(_ALERTS), pile_ons)
        connection.execute(sa.text(_COMMENTS), pile_ons)
    op.drop_table("pile_ons")
    op.drop_index("live_comments_by_thread")
