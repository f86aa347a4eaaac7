"""Answers and flags, gathered for each subreddit and model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, Table, func, literal_column, select

from deadpan.scoring.quality import STEPS, Answered, Quality, assess_quality
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.reading import matching
from deadpan.worker.store.tables import comments, past_verdicts

Group = tuple[str | None, str]


def stored_quality(database: Database, filters: Filters, wanted: float) -> list[Quality]:
    """For each subreddit and model that has an answer: by name, and the latest model first.

    Flags and answers count after their comments have been erased.
    """
    answers: dict[Group, list[Answered]] = defaultdict(list)
    latest: dict[Group, int] = {}
    flags: dict[Group, Counter[int]] = defaultdict(Counter)
    times: dict[Group, list[int]] = defaultdict(list)
    with database.reading() as connection:
        # Filtered here, so that the database keeps to its small index of answered comments.
        for place, row in enumerate(_answered(connection)):
            if filters.admits(row.subreddit_key, row.created_utc):
                group = row.subreddit_key, row.model
                answers[group].append(Answered(row.score, row.threshold, row.flagged, row.feedback))
                latest[group] = place
        named = {subreddit or "" for subreddit, _ in answers}
        narrowed = filters if "" in named else replace(filters, subreddits=tuple(named))
        for table in (past_verdicts, comments) if answers else ():
            for subreddit, model, step, count, first, last in _flags(connection, table, narrowed):
                flags[subreddit, model][int(step)] += count
                times[subreddit, model] += first, last
    spans = {group: max(own) - min(own) for group, own in times.items()}
    return [
        assess_quality(*group, answers[group], flags[group], spans.get(group, 0), wanted)
        for group in sorted(answers, key=lambda group: (group[0] or "", -latest[group]))
    ]


def _answered(connection: Connection) -> list[Row[Any]]:
    """Every answered comment, erased or not, in the order that they were scored."""
    rows: list[Row[Any]] = []
    for table, order in ((past_verdicts, "scored_at"), (comments, "seq")):
        query = select(table.c[order].label("place"), *table.c[*past_verdicts.c.keys()])
        feedback = table.c.feedback
        found = connection.execute(query.where(feedback.in_([True, False]), feedback.is_not(None)))
        rows += sorted(found, key=lambda row: row.place)
    return rows


def _flags(connection: Connection, table: Table, filters: Filters) -> Sequence[Any]:
    """For each subreddit, model and step of score: its count of flags, the first and the last."""
    c = table.c
    # Rounding down, in a way that both databases have.
    step = func.round(c.score * literal_column(str(STEPS)) - literal_column("0.499999"))
    written = func.coalesce(c.created_utc, c.scored_at)
    query = select(
        c.subreddit_key, c.model, step, func.count(), func.min(written), func.max(written)
    )
    query = query.where(c.flagged, c.score >= c.threshold, *matching(filters, table))
    return connection.execute(query.group_by(c.subreddit_key, c.model, step)).all()
