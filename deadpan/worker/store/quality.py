"""Answers and flags, gathered for each subreddit and model."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import func, literal_column, select

from deadpan.scoring.quality import STEPS, Answered, Quality, assess_quality
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.queue import WRITTEN, in_subreddits
from deadpan.worker.store.reading import matching
from deadpan.worker.store.tables import comments

Group = tuple[str | None, str]


def stored_quality(database: Database, filters: Filters, wanted: float) -> list[Quality]:
    """For each subreddit and model that has an answer: by name, and the latest model first."""
    c = comments.c
    answered = select(c.subreddit_key, c.model, c.seq, c.created_utc)
    answered = answered.add_columns(c.score, c.threshold, c.flagged, c.feedback)
    answers: dict[Group, list[Answered]] = defaultdict(list)
    latest: dict[Group, int] = defaultdict(int)
    with database.reading() as connection:
        # Filtered here, so that the database keeps to its small index of answered comments.
        rows = connection.execute(
            answered.where(c.feedback.in_([True, False]), c.feedback.is_not(None))
        )
        for row in rows.all():
            if filters.admits(row.subreddit_key, row.created_utc):
                group = row.subreddit_key, row.model
                answers[group].append(Answered(row.score, row.threshold, row.flagged, row.feedback))
                latest[group] = max(row.seq, latest[group])
    named = {subreddit for subreddit, _ in answers if subreddit}
    everywhere = any(subreddit is None for subreddit, _ in answers)
    flags, spans = _flags(database, filters, () if everywhere else named) if answers else ({}, {})
    return [
        assess_quality(*group, answers[group], flags.get(group, {}), spans.get(group, 0), wanted)
        for group in sorted(answers, key=lambda group: (group[0] or "", -latest[group]))
    ]


def _flags(
    database: Database, filters: Filters, subreddits: Collection[str]
) -> tuple[dict[Group, dict[int, int]], dict[Group, int]]:
    """The counts of flags by score in each step, and the seconds from the first to the last."""
    c = comments.c
    # Rounding down, in a way that both databases have.
    step = func.round(c.score * literal_column(str(STEPS)) - literal_column("0.499999"))
    query = select(
        c.subreddit_key, c.model, step, func.count(), func.min(WRITTEN), func.max(WRITTEN)
    )
    query = query.where(c.flagged, c.score >= c.threshold, in_subreddits(subreddits))
    query = query.where(*matching(filters)).group_by(c.subreddit_key, c.model, step)
    counts: dict[Group, dict[int, int]] = defaultdict(dict)
    times: dict[Group, list[int]] = defaultdict(list)
    with database.reading() as connection:
        for subreddit, model, number, count, first, last in connection.execute(query).all():
            counts[subreddit, model][int(number)] = count
            times[subreddit, model] += first, last
    return counts, {group: max(own) - min(own) for group, own in times.items()}
