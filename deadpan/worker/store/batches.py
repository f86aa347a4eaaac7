"""Step 2 of the commit order: a scored batch goes into the database, once."""

import logging
from collections.abc import Collection, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, delete, func, select

from deadpan.errors import DeadpanError
from deadpan.messages.alert import Alert
from deadpan.messages.verdict import ScoredComment, Source
from deadpan.model.utterance import tally
from deadpan.worker.batch import Arrival, Step
from deadpan.worker.service import metrics
from deadpan.worker.store.alerting import AlertUpdate
from deadpan.worker.store.alerts import alerts_raised_by
from deadpan.worker.store.branches import Branches
from deadpan.worker.store.bulk import insert_new, one_of, upsert
from deadpan.worker.store.changes import BatchRules
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import Stamped, add_counts, keep_vectors
from deadpan.worker.store.edits import update_comments
from deadpan.worker.store.erasure import erase_comments
from deadpan.worker.store.plans import StoredStates, Transition
from deadpan.worker.store.positions import take_steps
from deadpan.worker.store.rows import line_of, mark_of, to_row, to_scored_comment
from deadpan.worker.store.states import read_states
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

log = logging.getLogger(__name__)


class Conflict(DeadpanError):
    """Another process changed one of the batch's comments since step 1. Plan the batch again."""


class Scored(NamedTuple):
    """What step 1 read, planned and scored."""

    arrivals: Sequence[Arrival]
    rules: BatchRules
    stored: StoredStates
    plan: Sequence[Transition]
    vectors: Sequence[Stamped]


class Saved(NamedTuple):
    verdicts: list[tuple[Transition, ScoredComment]]
    """The stored verdicts that are to go out."""
    alerts: list[Alert]
    """The live alerts that are to go out."""
    raised: list[Source]
    """The source of each alert that this batch raised, or made live."""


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
    arrivals, rules, planned_for, plan, vectors = scored
    salt = database.salt  # Reading it takes a connection, and a pooler may allow us only one.
    exclusive = any(change.needs_exclusive_lock for change in plan)
    with database.writing(exclusive=exclusive) as connection:
        take_steps(connection, steps)
        stored, rows = read_states(database, connection, arrivals)
        if stored != planned_for:
            raise Conflict
        for change in plan:
            change.branch = rows[change.id].branch if change.filing else None
        erased = erase_comments(connection, [change.id for change in plan if change.erases])
        _keep_tombstones(database, connection, plan, int(rules.now), deduplication_seconds)
        branches = Branches(connection, salt, plan)
        branches.assign()
        _insert(database, connection, plan)
        updated = update_comments(connection, plan, rows, rules)
        # The counts that were just added lock out other writers, so we now see all their comments.
        raised = AlertUpdate(connection, salt, rules).run(plan, branches.join())
        keep_vectors(connection, vectors)

        verdicts = _outgoing(plan, rows | {row["id"]: SimpleNamespace(**row) for row in updated})
        alerts = alerts_raised_by(connection, arrivals) if raised or stored.states else []
        if sources := " ".join(outbox_sources):
            flags = [change.id for change, outgoing in verdicts if outgoing.verdict.flagged]
            upsert(connection, outbox, [{"comment_id": name, "sources": sources} for name in flags])
    if erased:
        database.flush_erasures()
        metrics.ERASED.labels("deleted").inc(erased)
        log.info("Erased %d stored comments that have been deleted.", erased)
    return Saved(verdicts, alerts, raised)


def _keep_tombstones(
    database: Database, connection: Connection, plan: Sequence[Transition], now: int, seconds: int
) -> None:
    """Store all of each new state but its comment."""
    added, restored, held, deletions = [], [], [], {}
    for change in plan:
        name, before, after = change.id, change.before, change.after
        if after.forgotten and not before.forgotten:
            added.append(Tombstone(Name("comment", name)))
        if after.switched_off and not before.switched_off:
            added.append(Tombstone(Name("off", name), now + seconds))
        if after.comment and (texts := after.replaced - before.replaced):
            added += [Tombstone(text_name(name, text), now + seconds) for text in texts]
        if after.deleted_at is None and before.deleted_at is not None:
            restored.append(name)
        elif after.deleted_at != before.deleted_at:
            deletions[name] = after.deleted_at
        if after.held and (after.held, after.deleted_at) != (before.held, before.deleted_at):
            row = {"comment_id": name, "author_key": after.held.author_key, "held_at": now}
            held.append(row | {"message": msgspec.json.encode(after.held).decode()})
    if deletions:  # Each lasts for as long as its comment could have been known.
        retention = connection.scalar(select(installation.c.retention))
        expires_at = None if retention is None else now + retention + seconds
        added += [Tombstone(deletion_name(name), expires_at, at) for name, at in deletions.items()]
    if restored:
        remove_tombstones(database, connection, map(deletion_name, restored))
        is_restored = one_of(connection, held_edits.c.comment_id, restored)
        connection.execute(delete(held_edits).where(is_restored))
    add_tombstones(database, connection, added, now)
    upsert(connection, held_edits, held)


def _insert(database: Database, connection: Connection, plan: Sequence[Transition]) -> None:
    """Store the new comments, without any copy of an erased parent's text, and count them."""
    rows = [to_row(change) for change in plan if change.after.comment and not change.filing]
    quoted = {row["parent_id"] for row in rows if row["parent_text"] and row["parent_id"]}
    if erased := find_erased(database, connection, quoted):
        rows = [row | {"parent_text": None} if row["parent_id"] in erased else row for row in rows]
    if rows and database.is_sqlite:  # It would give out an erased comment's `seq` again.
        newest = select(func.max(comments.c.seq)).scalar_subquery()
        used = connection.execute(select(newest, installation.c.erased_seq)).one()
        for seq, row in enumerate(rows, max(last or 0 for last in used) + 1):
            row["seq"] = seq
    if insert_new(connection, comments, rows) < len(rows):
        raise Conflict
    add_counts(connection, tally(map(mark_of, rows)))


def _outgoing(
    plan: Sequence[Transition], rows: Mapping[str, Any]
) -> list[tuple[Transition, ScoredComment]]:
    """A comment's flag goes out once, and again only for a message that has been read again."""
    verdicts = []
    for change in plan:
        if not (change.cause or change.resent) or all(a.already_sent for a, _ in change.outcomes):
            continue
        if change.cause and change.assessment and not change.filing:
            line = line_of(change.cause.origin)
            verdict = msgspec.structs.replace(change.assessment.verdict, line=line)
            verdicts.append((change, ScoredComment(verdict, change.comment.body)))
        elif change.resent or not (rows[change.id].flagged and change.repeats_flag):
            verdicts.append((change, to_scored_comment(rows[change.id])))
    return verdicts
