"""Step 2 of the commit order: a scored batch goes into the database, once."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, false, select, update

from deadpan.messages.verdict import Source, Verdict
from deadpan.model.utterance import tally
from deadpan.worker.batch import Arrival, Judged, Outcome
from deadpan.worker.store.bulk import insert_new, one_of
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import Stamped, add_counts, keep_vectors
from deadpan.worker.store.rows import to_judged, to_row
from deadpan.worker.store.tables import comments
from deadpan.worker.store.tombstones import find_buried


class Entry(NamedTuple):
    arrival: Arrival
    marked: bool | None
    verdict: Verdict


class Scored(NamedTuple):
    arrivals: Sequence[Arrival]
    entries: Sequence[Entry]
    """For the arrivals that were new when we looked."""
    vectors: Sequence[Stamped] = ()
    shadowed: Collection[str | None] = ()
    """The subreddits in which nothing is actionable."""


class Result(NamedTuple):
    outcome: Outcome
    source: Source
    judged: Judged | None = None
    """The stored verdict, if it is to go out."""


def save(database: Database, scored: Scored) -> list[Result]:
    """One result for each arrival, in order. Only rows that were really inserted are counted."""
    with database.writing() as connection:
        # Asked again here, where no erasure can be running: one may have ended since step 1.
        buried = find_buried(database, connection, [a.comment for a in scored.arrivals])
        entries = [entry for entry in scored.entries if entry.arrival.id not in buried]
        new = insert_new(connection, comments, [to_row(*entry) for entry in entries])
        inserted = {entry.arrival.id: entry for entry in entries if entry.arrival.id in new}
        results = _results(connection, scored, buried, dict(inserted))

        marks = [
            (arrival.comment.author_key, arrival.comment.subreddit_key, marked)
            for arrival, marked, _ in inserted.values()
        ]
        add_counts(connection, tally(marks))
        # A vector may have read a comment of this batch that turned out not to be ours to store.
        if len(inserted) == len(scored.entries):
            keep_vectors(connection, scored.vectors)
    return results


def _results(
    connection: Connection, scored: Scored, buried: dict[str, Outcome], unsent: dict[str, Entry]
) -> list[Result]:
    older = [arrival.id for arrival in scored.arrivals if arrival.id not in unsent]
    query = select(comments).where(one_of(connection, comments.c.id, older))
    stored = {row.id: row for row in connection.execute(query)} if older else {}

    results = []
    for arrival in scored.arrivals:
        outcome, judged = buried.get(arrival.id, Outcome.DUPLICATE), None
        row = stored.get(arrival.id)
        if arrival.id in buried:
            pass
        elif entry := unsent.pop(arrival.id, None):
            outcome, judged = Outcome.SCORED, Judged(entry.verdict, arrival.comment.body)
        elif row and row.origin == arrival.origin:
            outcome, judged = Outcome.RESENT, to_judged(row)
        elif arrival.source == "live" and not (row and row.source == "live"):
            judged = _promote(connection, arrival, arrival.comment.subreddit_key in scored.shadowed)
            outcome = Outcome.PROMOTED if judged else outcome
        results.append(Result(outcome, arrival.source, judged))
    return results


def _promote(connection: Connection, arrival: Arrival, shadowed: bool) -> Judged | None:
    """A fresh live copy takes over a backfilled comment's origin. Only the first one can."""
    row = connection.execute(
        update(comments)
        .where(comments.c.id == arrival.id, comments.c.source == "backfill")
        .values(
            origin=arrival.origin,
            source="live",
            actionable=false() if shadowed else comments.c.flagged,
        )
        .returning(comments)
    ).first()
    return to_judged(row) if row else None
