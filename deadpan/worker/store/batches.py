"""Step 2 of the commit order: a scored batch goes into the database, once."""

import logging
from collections.abc import Collection, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, delete, select

from deadpan.errors import DeadpanError
from deadpan.messages.verdict import ScoredComment, Source
from deadpan.model.utterance import tally
from deadpan.worker.batch import Arrival, Step
from deadpan.worker.service import metrics
from deadpan.worker.store.branches import assign_branches, join_branches
from deadpan.worker.store.bulk import insert_new, one_of, upsert
from deadpan.worker.store.changes import BatchRules
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import Stamped, add_counts, keep_vectors
from deadpan.worker.store.erasure import erase_comments
from deadpan.worker.store.known import read_known
from deadpan.worker.store.plans import Known, Rows, Transition
from deadpan.worker.store.positions import take_steps
from deadpan.worker.store.raising import update_alerts
from deadpan.worker.store.rows import Assessment, mark_of, to_row, to_scored_comment, with_line
from deadpan.worker.store.tables import comments, held_edits, installation, outbox
from deadpan.worker.store.tombstones import (
    Name,
    Tombstone,
    add_tombstones,
    deletion_name,
    find_erased,
    remove_tombstones,
    text_name,
)
from deadpan.worker.store.updates import update_comments

log = logging.getLogger(__name__)


class Conflict(DeadpanError):
    """Another process changed one of the batch's comments since step 1. Plan the batch again."""


class Scored(NamedTuple):
    """What step 1 read, planned and scored."""

    arrivals: Sequence[Arrival]
    rules: BatchRules
    known: Known
    plan: Sequence[Transition]
    assessments: Mapping[str, Assessment]
    """By id, for each change that has a comment to score."""
    vectors: Sequence[Stamped]


class Saved(NamedTuple):
    verdicts: list[tuple[Transition, ScoredComment]]
    """The stored verdicts that are to go out."""
    alerts: list[Source]
    """The source of each alert that was raised, or that became live."""


def save(
    database: Database,
    scored: Scored,
    steps: Sequence[Step],
    outbox_sources: Collection[str],
    deduplication_seconds: int,
) -> Saved:
    """Carry out the plan in one transaction, or raise `Conflict` and change nothing.

    With `outbox_sources`, flags wait in the outbox under those names until they are delivered.
    """
    plan, now = scored.plan, int(scored.rules.now)
    with database.writing(alone=any(change.needs_exclusive_lock for change in plan)) as connection:
        take_steps(connection, steps)
        known, stored = read_known(database, connection, scored.arrivals)
        if known != scored.known:
            raise Conflict
        erased = erase_comments(connection, [change.id for change in plan if _erases(change)])
        _keep_tombstones(database, connection, plan, now, deduplication_seconds)
        branches = assign_branches(database, connection, plan, stored)
        _insert(database, connection, scored, branches)
        updated = update_comments(
            connection, plan, scored.assessments, stored, branches, scored.rules
        )
        # The counts that were just added lock out other writers, whose comments we so can see.
        branches, joined = join_branches(database, connection, plan, branches)
        alerts = update_alerts(
            database, connection, plan, scored.assessments, branches, joined, scored.rules
        )
        keep_vectors(connection, scored.vectors)
        verdicts = _outgoing(scored, stored, updated)
        if outbox_sources:
            sources = " ".join(outbox_sources)
            flags = [change.id for change, outgoing in verdicts if outgoing.verdict.flagged]
            upsert(connection, outbox, [{"comment_id": name, "sources": sources} for name in flags])
    if erased:
        database.flush_erasures()
        metrics.ERASED.labels("deleted").inc(erased)
        log.info("Erased %d stored comments that have been deleted.", erased)
    return Saved(verdicts, alerts)


def _erases(change: Transition) -> bool:
    """Even if the comment isn't stored, a reply may hold a copy of its text."""
    before, after = change.before, change.after
    if after.comment:
        return False
    is_barred = (after.deleted_at, after.forgotten) != (before.deleted_at, before.forgotten)
    return is_barred or before.comment is not None


def _keep_tombstones(
    database: Database, connection: Connection, plan: Sequence[Transition], now: int, seconds: int
) -> None:
    """Store all of each new state but its comment."""
    added, restored, held, deletions = [], [], [], {}
    for comment_id, before, after, *_ in plan:
        if after.forgotten and not before.forgotten:
            added.append(Tombstone(Name("comment", comment_id)))
        if after.switched_off and not before.switched_off:
            added.append(Tombstone(Name("off", comment_id), now + seconds))
        if after.comment:
            texts = after.replaced - before.replaced
            added += [Tombstone(text_name(comment_id, text), now + seconds) for text in texts]
        if after.deleted_at is None and before.deleted_at is not None:
            restored.append(comment_id)
        elif after.deleted_at != before.deleted_at:
            deletions[comment_id] = after.deleted_at
        if after.held and (after.held, after.deleted_at) != (before.held, before.deleted_at):
            message = msgspec.json.encode(after.held).decode()
            row = {"comment_id": comment_id, "author_key": after.held.author_key}
            held.append(row | {"message": message, "held_at": now})
    if deletions:  # Each lasts for as long as its comment could have been known.
        retention = connection.scalar(select(installation.c.retention))
        expires_at = None if retention is None else now + retention + seconds
        added += [Tombstone(deletion_name(name), expires_at, at) for name, at in deletions.items()]
    if restored:
        remove_tombstones(database, connection, list(map(deletion_name, restored)))
        connection.execute(
            delete(held_edits).where(one_of(connection, held_edits.c.comment_id, restored))
        )
    add_tombstones(database, connection, added, now)
    upsert(connection, held_edits, held)


def _insert(
    database: Database, connection: Connection, scored: Scored, branches: Mapping[str, int | None]
) -> None:
    """Store the new comments, without any copy of an erased parent's text, and count them."""
    rows = [
        to_row(change, scored.assessments[change.id], branches[change.id])
        for change in scored.plan
        if change.after.comment and not change.filing
    ]
    quoted = {row["parent_id"] for row in rows if row["parent_text"] and row["parent_id"]}
    if erased := find_erased(database, connection, quoted):
        rows = [row | {"parent_text": None} if row["parent_id"] in erased else row for row in rows]
    if len(insert_new(connection, comments, rows)) < len(rows):
        raise Conflict
    add_counts(connection, tally(map(mark_of, rows)))


def _outgoing(
    scored: Scored, stored: Rows, updated: Mapping[str, Mapping[str, Any]]
) -> list[tuple[Transition, ScoredComment]]:
    """A comment's flag goes out once, and again only for a message that has been read again."""
    verdicts = []
    for change in scored.plan:
        if not (comment := change.after.comment) or not (change.cause or change.resent):
            continue
        if all(arrival.already_sent for arrival, _ in change.outcomes):
            continue
        if change.cause and not change.filing:
            verdict = with_line(scored.assessments[change.id].verdict, change.cause.origin)
            verdicts.append((change, ScoredComment(verdict, comment.body)))
            continue
        row = SimpleNamespace(**updated[change.id]) if change.id in updated else stored[change.id]
        if change.resent or not (row.flagged and change.repeats_flag):
            verdicts.append((change, to_scored_comment(row)))
    return verdicts
