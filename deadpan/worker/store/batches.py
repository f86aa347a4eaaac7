"""Step 2 of the commit order: a scored batch goes into the database, once."""

import logging
import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Row, delete, false, func, select, update

from deadpan.errors import Outage
from deadpan.messages.comment import full_id, spellings
from deadpan.messages.names import network_of
from deadpan.messages.verdict import ScoredComment, Source, Verdict
from deadpan.model.utterance import Mark, tally
from deadpan.worker.batch import Arrival, Outcome, Step
from deadpan.worker.service import metrics
from deadpan.worker.store.bulk import insert_new, one_of, upsert
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import Stamped, add_counts, keep_vectors
from deadpan.worker.store.edits import erase_old_texts, find_edits
from deadpan.worker.store.erasure import drop_parent_texts, erase_comments
from deadpan.worker.store.positions import take_steps
from deadpan.worker.store.retention import unexpired
from deadpan.worker.store.rows import line_of, to_row, to_scored_comment
from deadpan.worker.store.tables import comments, outbox
from deadpan.worker.store.tombstones import add_tombstones, find_forgotten, find_tombstoned

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    arrival: Arrival
    marked: bool | None
    verdict: Verdict


class Scored(NamedTuple):
    arrivals: Sequence[Arrival]
    entries: Sequence[Entry]
    """For the arrivals that were new when we looked."""
    vectors: Sequence[Stamped] = ()
    shadowed: Collection[str] = ()
    """The ids of the live arrivals whose policy lets nothing be actionable."""
    steps: Sequence[Step] = ()
    deleted: Collection[str] = ()
    """The ids that a deletion names, or of known comments that a later copy says were deleted."""
    edits: Sequence[Arrival] = ()
    """Those that had newer text than was stored when we looked, as they came."""
    outbox: Collection[str] = ()
    """If given, flags wait in the outbox under these sources' names until they are delivered."""


class Result(NamedTuple):
    outcome: Outcome
    source: Source
    judged: ScoredComment | None = None
    """The stored verdict, if it is to go out."""
    other_text: bool = False
    """Whether this is a duplicate whose text differs from the stored one."""


def save(database: Database, scored: Scored) -> list[Result]:
    """One result for each arrival, in order. Only rows that were really inserted are counted."""
    with database.writing(alone=bool(scored.deleted or scored.edits)) as connection:
        take_steps(connection, scored.steps)
        erased, now = 0, int(time.time())
        if scored.deleted:
            erased = erase_comments(database, connection, scored.deleted, now, "deletion")
        # Both are asked again here, as another process may have edited or erased since step 1.
        if edits := find_edits(database, connection, scored.edits):
            erase_old_texts(database, connection, edits.values(), now)
        tombstoned = find_tombstoned(database, connection, [a.comment for a in scored.arrivals])
        entries = [entry for entry in scored.entries if entry.arrival.id not in tombstoned]
        rows = _rows(database, connection, entries)
        new = insert_new(connection, comments, rows)
        inserted = {entry.arrival.id: entry for entry in entries if entry.arrival.id in new}
        results = _results(connection, scored, tombstoned, dict(inserted), edits)

        marks = {row["id"]: _mark(row) for row in rows if row["id"] in new}
        add_counts(connection, tally(marks.values()))
        _check_other_spellings(connection, inserted)
        if tombstoned:
            _drop_copies(database, connection, tombstoned, now)
        if scored.outbox:
            flags = {
                r.judged.verdict.comment_id
                for r in results
                if r.judged and r.judged.verdict.flagged
            }
            upsert(
                connection,
                outbox,
                [{"comment_id": name, "sources": " ".join(scored.outbox)} for name in flags],
            )
        # A vector may have read a comment of this batch that turned out not to be ours to store.
        if len(inserted) == len(scored.entries):
            keep_vectors(connection, scored.vectors)
    if erased or edits:
        database.flush_erasures()
    if erased:
        metrics.ERASED.labels("deleted").inc(erased)
        log.info("Erased %d stored comments that have been deleted.", erased)
    return results


def undelivered_flags(database: Database, sources: Collection[str]) -> list[ScoredComment]:
    """Those left in the outbox by an earlier run that read any of these sources, oldest first."""
    query = select(comments, outbox.c.sources).join_from(
        outbox, comments, comments.c.id == outbox.c.comment_id
    )
    with database.reading() as connection:
        rows = connection.execute(query.where(unexpired(), comments.c.flagged)).all()
    ours = [row for row in rows if not set(row.sources.split()).isdisjoint(sources)]
    return list(map(to_scored_comment, sorted(ours, key=lambda row: row.seq)))


def mark_delivered(database: Database, ids: Collection[str]) -> None:
    with database.writing() as connection:
        connection.execute(delete(outbox).where(one_of(connection, outbox.c.comment_id, ids)))


def _rows(
    database: Database, connection: Connection, entries: Sequence[Entry]
) -> list[dict[str, Any]]:
    """Without any copy, in a reply, of the text of a comment that was forgotten."""
    rows = [to_row(*entry) for entry in entries]
    quoted = {row["parent_id"] for row in rows if row["parent_text"] and row["parent_id"]}
    if forgotten := find_forgotten(database, connection, quoted):
        for row in rows:
            if row["parent_id"] in forgotten:
                row["parent_text"] = None
    return rows


def _drop_copies(
    database: Database, connection: Connection, tombstoned: dict[str, Outcome], now: int
) -> None:
    """A reply may carry the text of a comment that we refuse, as that of a forgotten author."""
    refused = {name for name, outcome in tombstoned.items() if outcome == Outcome.FORGOTTEN}
    add_tombstones(
        database,
        connection,
        "comment",
        refused - find_forgotten(database, connection, refused),
        now,
    )
    drop_parent_texts(connection, tombstoned)


def _mark(row: dict[str, Any]) -> Mark:
    return row["author_key"], row["subreddit_key"], row["marked"], network_of(row["platform"])


def _check_other_spellings(connection: Connection, inserted: Collection[str]) -> None:
    """The unique index can't see a comment stored since step 1 under its id's other spelling.

    Call this after `add_counts`, which waits for the other writers to commit.
    """
    others = [spellings(name)[1] for name in inserted]
    if connection.scalar(select(func.count()).where(one_of(connection, comments.c.id, others))):
        raise Outage("Another process stored one of this batch's comments meanwhile.")


def _results(
    connection: Connection,
    scored: Scored,
    tombstoned: dict[str, Outcome],
    unsent: dict[str, Entry],
    edited: Collection[str],
) -> list[Result]:
    older = [name for a in scored.arrivals if a.id not in unsent for name in spellings(a.id)]
    query = select(comments).where(one_of(connection, comments.c.id, older))
    stored = {row.id: row for row in connection.execute(query)} if older else {}

    results = []
    for arrival in scored.arrivals:
        outcome, judged = tombstoned.get(arrival.id, Outcome.DUPLICATE), None
        row = stored.get(arrival.id) or stored.get(spellings(arrival.id)[1])
        if arrival.id in tombstoned:
            pass
        elif entry := unsent.pop(arrival.id, None):
            verdict = msgspec.structs.replace(entry.verdict, line=line_of(arrival.origin))
            outcome = Outcome.EDITED if full_id(arrival.id) in edited else Outcome.SCORED
            judged = ScoredComment(verdict, arrival.comment.body)
        elif row and row.body != arrival.comment.body:
            pass
        elif row and _same_origin(row, arrival):
            outcome, judged = Outcome.RESENT, to_scored_comment(row)
        elif arrival.source == "live" and not (row and row.source == "live"):
            shadowed = arrival.id in scored.shadowed
            judged = _promote(connection, row.id if row else arrival.id, arrival, shadowed)
            outcome = Outcome.PROMOTED if judged else outcome
        other_text = bool(row and outcome == Outcome.DUPLICATE and row.body != arrival.comment.body)
        sent = None if arrival.already_sent else judged
        results.append(Result(outcome, arrival.source, sent, other_text))
    return results


def _same_origin(row: Row[Any], arrival: Arrival) -> bool:
    topic_ids = {row.topic_id, arrival.topic_id} - {None}
    return bool(row.origin == arrival.origin) and len(topic_ids) <= 1


def _promote(
    connection: Connection, stored_id: str, arrival: Arrival, shadowed: bool
) -> ScoredComment | None:
    """A fresh live copy takes over a backfilled comment's origin. Only the first one can."""
    row = connection.execute(
        update(comments)
        .where(comments.c.id == stored_id, comments.c.source == "backfill")
        .values(
            origin=arrival.origin,
            topic_id=arrival.topic_id,
            source="live",
            actionable=false() if shadowed else comments.c.flagged,
        )
        .returning(comments)
    ).first()
    return to_scored_comment(row) if row else None
