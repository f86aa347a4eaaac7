"""Authors that were stored as `u/name` join those stored as `name`. Only their rows change."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_MERGE = """
INSERT INTO documents (kind, name, comments, judged, marked, generation)
SELECT kind, :new, comments, judged, marked, (SELECT erasures FROM installation)
FROM documents WHERE kind = 'user' AND name = :old
ON CONFLICT (kind, name) DO UPDATE SET
    comments = documents.comments + excluded.comments,
    judged = documents.judged + excluded.judged,
    marked = documents.marked + excluded.marked,
    generation = excluded.generation
"""
_MOVE = (
    "UPDATE comments SET author_key = :new WHERE author_key = :old",
    "DELETE FROM documents WHERE kind = 'user' AND name = :old",
    "DELETE FROM vectors WHERE kind = 'user' AND name IN (:old, :new)",
)


def upgrade() -> None:
    connection = op.get_bind()
    query = sa.text("SELECT name FROM documents WHERE kind = 'user' AND name LIKE '%/%'")
    moves = [{"old": old, "new": _key(old)} for old in connection.scalars(query).all()]
    if not (moves := [move for move in moves if move["new"] != move["old"]]):
        return
    connection.execute(sa.text("UPDATE installation SET erasures = erasures + 1"))
    if named := [move for move in moves if move["new"]]:
        connection.execute(sa.text(_MERGE), named)
    for statement in _MOVE:
        connection.execute(sa.text(statement), moves)


def _key(written: str) -> str | None:
    name = written.strip("/").removeprefix("u/")
    return None if name in ("", "[deleted]", "[removed]") else name
