"""Verdicts and answers, added up by the database."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Integer, case, cast, func, literal, literal_column, select

from deadpan.messages.times import SECONDS_A_DAY
from deadpan.messages.verdict import SCORE_STEPS
from deadpan.model.utterance import UNSURE
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import matching, unexpired
from deadpan.worker.store.tables import comments, past_verdicts, reviews


def daily_totals(database: Database, filters: Filters) -> Iterator[Any]:
    """Yields a subreddit, a day, a thread, a model and a threshold, followed by their sums."""
    c = comments.c
    day = c.created_utc // literal_column(str(SECONDS_A_DAY), Integer)
    groups = c.subreddit_key, day, func.coalesce(c.link_id, c.id), c.model, c.threshold
    chance = case((c.probability.is_(None), None), (c.marker, 1.0), else_=c.probability)
    sarcastic = case((c.grade != UNSURE, c.grade > UNSURE))
    query = select(
        *groups,
        func.count(),
        func.sum(cast(c.marker, Integer)),
        func.sum(cast(c.flagged, Integer)),
        func.sum(c.score),
        func.sum(c.score * c.score),
        *_sums(chance, sarcastic),
        *_sums(c.hostility, c.hostile),
    )
    query = query.where(*matching(filters)).group_by(*groups)
    with database.reading(timeout=False) as connection:
        # Threads may be many, and Postgres streams a result only inside a transaction.
        level = connection.default_isolation_level
        connection.execution_options(isolation_level=level or "SERIALIZABLE", yield_per=10_000)
        yield from connection.execute(query)


def _sums(chance: Any, truth: Any) -> list[Any]:
    """How many rows have a probability, its sum and variance, and the same for its errors."""
    error = case((comments.c.sampled, cast(truth, Integer) - chance))
    columns: list[Any] = []
    for value, spread in ((chance, chance * (1 - chance)), (error, error * error)):
        columns += [func.count(value), *(func.coalesce(func.sum(x), 0) for x in (value, spread))]
    return columns


def answered_verdicts(database: Database) -> list[Any]:
    """Every verdict that has an answer, oldest first, in the columns of `past_verdicts`."""
    rows: list[Any] = []
    for table, order in ((past_verdicts, "scored_at"), (comments, "seq")):
        query = select(table.c[order].label("place"), *table.c[*past_verdicts.c.keys()])
        # No other condition, so that the database keeps to its small index of answers.
        query = query.where(table.c.feedback.in_([True, False]), table.c.feedback.is_not(None))
        rows += sorted(database.rows(query), key=lambda row: row.place)
    return rows


def flags_by_score(database: Database, filters: Filters) -> Iterator[Any]:
    """Yields a subreddit, a model, a step of score and a threshold, and figures of those flags.

    Those are their count, how many wait for an answer, and the times of the first and the last.
    The step is None for flags whose score is under the threshold.
    """
    for table in (past_verdicts, comments):
        c = table.c
        # Rounding down, in a way that both databases have.
        step = func.round(c.score * literal_column(str(SCORE_STEPS)) - literal_column("0.499999"))
        groups = c.subreddit_key, c.model, case((c.score >= c.threshold, step)), c.threshold
        written = func.coalesce(c.created_utc, c.scored_at)
        waiting = func.count() - func.count(c.answers) if table is comments else literal(0)
        query = select(*groups, func.count(), waiting, func.min(written), func.max(written))
        query = query.where(c.flagged, *matching(filters, table))
        yield from database.rows(query.group_by(*groups))


def count_undecided(database: Database, filters: Filters) -> Counter[tuple[str | None, str]]:
    """Count, by subreddit and model, the reviewed comments whose answers decide nothing."""
    c = comments.c
    query = select(c.subreddit_key, c.model, c.created_utc).where(c.feedback.is_(None), unexpired())
    rows = database.rows(query.where(c.id.in_(select(reviews.c.comment_id))))
    # They are filtered here, since SQLite would rather walk a subreddit's index than look up ids.
    return Counter((key, model) for key, model, written in rows if filters.admits(key, written))
