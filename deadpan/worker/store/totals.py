"""Stored verdicts, added up by the database."""

from collections.abc import Iterator

from sqlalchemy import Integer, case, cast, func, literal_column, select

from deadpan.scoring.totals import SECONDS_A_DAY, Counted, Totals
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.reading import matching
from deadpan.worker.store.tables import comments


def daily_totals(database: Database, filters: Filters, models: set[str]) -> Iterator[Counted]:
    """For each subreddit, day and thread. It adds to `models` each model that gave a score."""
    c = comments.c
    day = c.created_utc // literal_column(str(SECONDS_A_DAY), Integer)
    groups = c.subreddit_key, day, func.coalesce(c.link_id, c.id), c.model
    chance = case((c.probability.is_(None), 0.0), (c.marker, 1.0), else_=c.probability)
    query = select(
        *groups,
        func.count(),
        func.sum(cast(c.marker, Integer)),
        func.sum(cast(c.flagged, Integer)),
        func.sum(c.score),
        func.sum(c.score * c.score),
        func.count(c.probability),
        func.sum(chance),
        func.sum(chance * (1 - chance)),
    )
    query = query.where(*matching(filters)).group_by(*groups)
    with database.reading(patient=True) as connection:
        # Threads may be many, and Postgres streams a result only inside a transaction.
        level = connection.default_isolation_level
        connection.execution_options(isolation_level=level or "SERIALIZABLE", yield_per=10_000)
        for subreddit, day_number, thread, model, *totals in connection.execute(query):
            models.add(model)
            yield subreddit, day_number, thread, Totals._make(totals)
