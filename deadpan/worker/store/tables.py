"""The schema. Any change here needs a revision in `deadpan/migrations`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()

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
    Index("comments_by_id", "id", unique=True),
    Index("comments_by_author", "author_key", "seq"),
    Index("comments_by_subreddit", "subreddit_key", "seq"),
    Index(
        "flags_by_subreddit",
        "subreddit_key",
        "seq",
        postgresql_where=text("flagged"),
        sqlite_where=text("flagged = 1"),
    ),
    # It holds all that the review page counts or sorts by, so that no comment's row is read.
    Index(
        "flags_for_review",
        *("subreddit_key", "model", "answers", "score", "threshold"),
        *("created_utc", "scored_at", "seq", "flagged"),
        postgresql_where=text("flagged"),
        sqlite_where=text("flagged = 1"),
    ),
    Index(
        "live_comments_by_thread",
        *("link_id", "seq"),
        postgresql_where=text("source = 'live'"),
        sqlite_where=text("source = 'live'"),
    ),
    Index(
        "replies_by_parent",
        "parent_id",
        postgresql_where=text("parent_text IS NOT NULL"),
        sqlite_where=text("parent_text IS NOT NULL"),
    ),
    Index(
        "comments_with_feedback",
        "feedback",
        postgresql_where=text("feedback IS NOT NULL"),
        sqlite_where=text("feedback IS NOT NULL"),
    ),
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
    # The queue's order and filters when the answer was given. Null from before revision 0012.
    Column("reached_by", Text),
)

# What Results and `calibrate` need of each erased flag or answer. Its times are rounded down to the
# day and its score to a thousandth, so that no row can be matched with a comment.
past_verdicts = Table(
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
    Index("past_verdicts_by_subreddit", "subreddit_key"),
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
)

reviewers = Table(
    "reviewers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("token_sha256", Text, nullable=False),
    # Their keys, with commas between.
    Column("subreddits", Text, nullable=False),
    Column("added_at", BigInteger, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("comments", BigInteger, nullable=False),
    Column("judged", BigInteger, nullable=False),
    Column("marked", BigInteger, nullable=False),
    # The database's count of erasures when this document was begun, or last lost a comment.
    Column("generation", BigInteger, nullable=False),
    # How many of its comments have text-only probabilities, and their sums in ten-thousandths.
    Column("scored", BigInteger, nullable=False, server_default="0"),
    Column("text_sarcasm", BigInteger, nullable=False, server_default="0"),
    Column("text_hostility", BigInteger, nullable=False, server_default="0"),
)

vectors = Table(
    "vectors",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    # The hash of the embedders that made it. Release 0.1 wrote the whole bundle's id.
    Column("bundle", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("point", BigInteger, nullable=False),
    Column("vector", LargeBinary, nullable=False),
)

tombstones = Table(
    "tombstones",
    metadata,
    # A keyed hash of an author's name or a comment's id, or of a text that an edit replaced.
    Column("digest", Text, primary_key=True),
    Column("buried_at", BigInteger, nullable=False),
    # Null for what was forgotten, which stays out for good; a time for what merely expired.
    Column("expires_at", BigInteger),
    Index("tombstones_by_expiry", "expires_at"),
)

pile_ons = Table(
    "pile_ons",
    metadata,
    Column("link_id", Text, primary_key=True),
    Column("subreddit_key", Text),
    Column("link", Text),
    Column("found_at", BigInteger, nullable=False),
    Column("authors", Integer, nullable=False),
    Column("actionable", Boolean, nullable=False),
)

# Flags that `watch` has stored and not yet printed.
outbox = Table(
    "outbox",
    metadata,
    Column("comment_id", Text, primary_key=True),
    # The servers that it was reading, or `pipe`, with spaces between.
    Column("sources", Text, nullable=False),
)

positions = Table(
    "positions",
    metadata,
    Column("input", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("finished", Boolean, nullable=False),
)

cursors = Table(
    "cursors",
    metadata,
    Column("input", Text, primary_key=True),
    # What a platform needs to go on from where it was. Only that platform reads it.
    Column("cursor", Text, nullable=False),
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
)
