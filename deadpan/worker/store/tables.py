"""The schema. A change here needs a revision in `deadpan/migrations`, and a table a `Lifetime`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text

from deadpan.messages.times import SECONDS_A_DAY


class Lifetime(NamedTuple):
    """What erasure and expiry do to a table's rows. `lifetimes.py` carries it out."""

    note: str
    """How long a row lasts, in a sentence for the manual."""
    comment_id: bool = False
    """The row is deleted when the comment in its column of this name is erased or expires."""
    author_key: bool = False
    """The row is deleted when the author in its column of this name is forgotten."""
    cleared: Mapping[str, object] | None = None
    """With these values, such a row is updated instead of deleted."""
    lapsed: Callable[[int], sa.ColumnElement[bool]] | None = None
    """Given the time, it returns the condition for the rows that expiry deletes."""

    @property
    def info(self) -> dict[str, object]:
        return {"lifetime": self}


metadata = sa.MetaData()
SECONDS_A_YEAR = 365 * SECONDS_A_DAY
_SECONDS_TO_HOLD_AN_EDIT = 3600
_NOTHING_PERSONAL = Lifetime("For ever. It holds nothing about a comment or an author.").info


def _partial_index(name: str, *columns: str, where: str) -> Index:
    in_sqlite = "flagged = 1" if where == "flagged" else where
    return Index(name, *columns, postgresql_where=sa.text(where), sqlite_where=sa.text(in_sqlite))


def _is_old_request(now: int) -> sa.ColumnElement[bool]:
    cutoff = sa.select(now - installation.c.retention).scalar_subquery()
    return (grade_requests.c.asked_at < cutoff) & (grade_requests.c.asked_at < now - SECONDS_A_DAY)


comments = Table(
    "comments",
    metadata,
    # Arrival order. SQLite counts only a column whose type is spelt INTEGER.
    Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("author", Text),
    Column("author_key", Text),
    Column("subreddit", Text),
    Column("subreddit_key", Text),
    Column("link_id", Text),
    Column("parent_id", Text),
    Column("created_utc", BigInteger),
    Column("body", Text, nullable=False),
    Column("parent_text", Text),
    # What the comment counts as in its author's record; null counts as nothing.
    Column("marked", Boolean),
    # Whether most of its reviewers found it sarcastic. Null if they are split, or can't tell.
    Column("feedback", Boolean),
    Column("scored_at", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("threshold", Double, nullable=False),
    Column("marker", Boolean, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("actionable", Boolean, nullable=False),
    Column("reason", Text, nullable=False),
    Column("author_comments", BigInteger, nullable=False),
    Column("subreddit_comments", BigInteger, nullable=False),
    Column("had_parent", Boolean, nullable=False),
    Column("evidence", Text),
    # Null in rows from before revision 0002, whatever their marker.
    Column("tone", Text),
    # Kafka's id for the origin's topic. Null matches any, as rows from before revision 0003 must.
    Column("topic_id", Text),
    Column("link_title", Text),
    # How many rows it has in `reviews`, or null for none.
    Column("answers", Integer),
    # What `marked` was before the first answer, for when all are taken back.
    Column("marked_unanswered", Boolean),
    # Both are null for Reddit, unless the comment brought a link of its own.
    Column("platform", Text),
    Column("permalink", Text),
    # Null in rows from before revision 0007, and from a bundle that gives none.
    Column("probability", Double),
    # Null unless the text is an edit, and its source said when that was made.
    Column("edited_utc", BigInteger),
    # A language model's name and its answer. `sampled` says that the comment was drawn at random.
    Column("grader", Text),
    Column("grade", Integer),
    Column("hostile", Boolean),
    Column("sampled", Boolean),
    # These three are null in rows from before revision 0012, and from a bundle without hostility.
    Column("hostility", Double),
    # The probabilities from the text alone, in ten-thousandths. Documents add them up.
    Column("text_sarcasm", Integer),
    Column("text_hostility", Integer),
    # When the message with this text was observed, and when the last restoration was.
    Column("observed_at", Double),
    Column("restored_at", Double),
    # Whether an earlier text of it was flagged.
    Column("was_flagged", Boolean),
    Column("official", Boolean),
    Column("approved", Boolean),
    # Whether its answer may stand for other flags: false if a filter or an order picked it.
    Column("representative", Boolean),
    # A keyed hash that names its conversation: see `branches.py`. Null from before revision 0013.
    Column("branch", BigInteger),
    Index("comments_by_id", "id", unique=True),
    Index("comments_by_time", "scored_at"),
    Index("comments_by_author", "author_key", "seq"),
    Index("comments_by_subreddit", "subreddit_key", "seq"),
    _partial_index("flags_by_subreddit", "subreddit_key", "seq", where="flagged"),
    # It holds all that the review page counts or sorts by, so that no comment's row is read.
    _partial_index(
        "flags_for_review",
        *("subreddit_key", "model", "answers", "score", "threshold"),
        *("created_utc", "scored_at", "seq", "flagged"),
        where="flagged",
    ),
    _partial_index("comments_by_branch", "branch", "seq", where="branch IS NOT NULL"),
    _partial_index("titles_by_thread", "link_id", "seq", where="link_title IS NOT NULL"),
    _partial_index("replies_by_parent", "parent_id", where="parent_text IS NOT NULL"),
    _partial_index("comments_with_feedback", "feedback", where="feedback IS NOT NULL"),
    info=Lifetime("The retention, or until it is deleted or forgotten.").info,
)

reviews = Table(
    "reviews",
    metadata,
    Column("comment_id", Text, primary_key=True),
    # Empty for whoever has the shared token, or needs none.
    Column("reviewer", Text, primary_key=True),
    Column("answer", Text, nullable=False),
    # Null for an answer from before revision 0005.
    Column("answered_at", BigInteger),
    # The text that was answered, once the comment has been edited, and whether its words changed.
    Column("answered_body", Text),
    Column("outdated", Boolean),
    # The queue's order and filters when the answer was given. Null from before revision 0012.
    Column("reached_by", Text),
    info=Lifetime("As long as its comment.", comment_id=True).info,
)

# An edit that was made after its comment's deletion. It waits for the restoration that it overtook.
held_edits: Table = Table(
    "held_edits",
    metadata,
    Column("comment_id", Text, primary_key=True),
    Column("author_key", Text),
    Column("message", Text, nullable=False),
    Column("held_at", BigInteger, nullable=False),
    info=Lifetime(
        "An hour, or until its comment is restored, deleted again or forgotten.",
        comment_id=True,
        author_key=True,
        lapsed=lambda now: held_edits.c.held_at < now - _SECONDS_TO_HOLD_AN_EDIT,
    ).info,
)

# What Results and `calibrate` need of each erased flag or answer. Its times are rounded down to the
# day and its score to a thousandth, so that no row can be matched with a comment.
past_verdicts: Table = Table(
    "past_verdicts",
    metadata,
    Column("subreddit_key", Text),
    Column("model", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("threshold", Double, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("feedback", Boolean),
    Column("created_utc", BigInteger),
    Column("scored_at", BigInteger, nullable=False),
    Column("grade", Integer),
    Column("representative", Boolean),
    Index("past_verdicts_by_subreddit", "subreddit_key"),
    info=Lifetime(
        "A year from its verdict. It names no comment and no author.",
        lapsed=lambda now: past_verdicts.c.scored_at < now - SECONDS_A_YEAR,
    ).info,
)

# Each request to a language model, noted before it is made, so that none is paid for twice.
grade_requests = Table(
    "grade_requests",
    metadata,
    # A keyed hash of the model's name and of what it was sent.
    Column("digest", Text, primary_key=True),
    Column("asked_at", BigInteger, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("grade", Integer),
    Column("hostile", Boolean),
    Index("grade_requests_by_time", "asked_at"),
    info=Lifetime(
        "The retention, and at least a day. It holds a keyed hash.", lapsed=_is_old_request
    ).info,
)

reviewers = Table(
    "reviewers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("token_sha256", Text, nullable=False),
    # Their keys, with commas between.
    Column("subreddits", Text, nullable=False),
    Column("added_at", BigInteger, nullable=False),
    info=Lifetime("Until `reviewers remove`.").info,
)

documents = Table(
    "documents",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("comments", BigInteger, nullable=False),
    # How many of its comments count as marked or as unmarked.
    Column("judged", BigInteger, nullable=False, key="labelled"),
    Column("marked", BigInteger, nullable=False),
    # The database's count of erasures when this document was begun, or last lost a comment.
    Column("generation", BigInteger, nullable=False),
    # How many of its comments have text-only probabilities, and their sums in ten-thousandths.
    Column("scored", BigInteger, nullable=False, server_default="0"),
    Column("text_sarcasm", BigInteger, nullable=False, server_default="0"),
    Column("text_hostility", BigInteger, nullable=False, server_default="0"),
    info=Lifetime("Until its last comment goes. Each comment takes its counts with it.").info,
)

vectors = Table(
    "vectors",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    # The hash of the embedders that made it.
    Column("bundle", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("point", BigInteger, nullable=False),
    Column("vector", LargeBinary, nullable=False),
    info=Lifetime("Until a comment that it may have read goes, or is edited.").info,
)

tombstones = Table(
    "tombstones",
    metadata,
    # A keyed hash of an author's name or a comment's id, or of a text that an edit replaced.
    Column("digest", Text, primary_key=True),
    Column("buried_at", BigInteger, nullable=False),
    # Null for what was forgotten, which stays out for good.
    Column("expires_at", BigInteger),
    # When a deletion was observed. Null for other tombstones, and from before revision 0013.
    Column("observed_at", Double),
    Index("tombstones_by_expiry", "expires_at"),
    info=Lifetime(
        "For ever after `forget`. After a deletion, the retention and then the deduplication "
        "period. Otherwise the deduplication period. It holds a keyed hash."
    ).info,
)

# Flags that `watch` has stored and not yet printed.
outbox = Table(
    "outbox",
    metadata,
    Column("comment_id", Text, primary_key=True),
    # The servers that it was reading, or `pipe`, with spaces between.
    Column("sources", Text, nullable=False),
    info=Lifetime("Until it is printed, or its comment goes.", comment_id=True).info,
)

positions = Table(
    "positions",
    metadata,
    Column("input", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("finished", Boolean, nullable=False),
    # The newest comment's `seq` when a file's position last moved.
    Column("last_seq", BigInteger),
    # True for a file that was begun again because its comments had all expired.
    Column("readmits", Boolean),
    # When a file's or a feed's position last moved.
    Column("moved_at", BigInteger),
    info=_NOTHING_PERSONAL,
)

cursors = Table(
    "cursors",
    metadata,
    Column("input", Text, primary_key=True),
    # What a platform needs to go on from where it was. Only that platform reads it.
    Column("cursor", Text, nullable=False),
    info=_NOTHING_PERSONAL,
)

# One row, made with the schema.
installation = Table(
    "installation",
    metadata,
    Column("salt", LargeBinary, primary_key=True),
    Column("erasures", BigInteger, nullable=False),
    # When a worker found that the database had lost commits. `forget --again` clears it.
    Column("rewound_at", BigInteger),
    # How many seconds a comment is kept, or null for ever.
    Column("retention", BigInteger),
    # On SQLite, the highest `seq` that was erased, which it would otherwise give out again.
    Column("erased_seq", BigInteger),
    # The time by which expiry last went, and a later time that it doesn't yet believe.
    Column("clock_at", BigInteger),
    Column("leap_at", BigInteger),
    info=_NOTHING_PERSONAL,
)
