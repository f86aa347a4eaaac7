"""Stored verdicts, added up by the database."""

from collections.abc import Iterator

from sqlalchemy import Integer, cast, func, literal_column, select

from deadpan.scoring.totals import SECONDS_A_DAY, Counted, Totals
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.reading import matching
from deadpan.worker.store.tables import comments


def daily_totals(database: Database, filters: Filters, models: set[str]) -> Iterator[Counted]:
    """For each subreddit and day. It adds to `models` each model that gave some of the scores."""
    c = comments.c
    day = c.created_utc // literal_column(str(SECONDS_A_DAY), Integer)
    counts = func.count(), func.sum(cast(c.marker, Integer)), func.sum(cast(c.flagged, Integer))
    query = select(
        c.subreddit_key, day, c.model, *counts, func.sum(c.score), func.sum(c.score * c.score)
    )
    query = query.where(*matching(filters)).group_by(c.subreddit_key, day, c.model)
    with database.reading(patient=True) as connection:
        for subreddit, day_number, model, *totals in connection.execute(query):
            models.add(model)
            yield subreddit, day_number, Totals._make(totals)
