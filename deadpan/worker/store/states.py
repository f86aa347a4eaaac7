"""Reading what the store knows of a batch's comments, before they are scored and again after."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Row, func, select

from deadpan.messages.comment import Comment, other_spelling
from deadpan.messages.names import UNKNOWN
from deadpan.messages.parsing import MAX_PARENT_TEXT
from deadpan.scoring.utterances import Threads, Turn
from deadpan.worker.batch import Arrival
from deadpan.worker.store.bulk import one_of
from deadpan.worker.store.changes import CommentState
from deadpan.worker.store.database import Database
from deadpan.worker.store.plans import Filing, StoredStates
from deadpan.worker.store.rows import to_comment
from deadpan.worker.store.tables import comments, held_edits
from deadpan.worker.store.tombstones import (
    Name,
    any_tombstones,
    comment_names,
    find_named,
    text_name,
)


def read_states(
    database: Database, connection: Connection, arrivals: Sequence[Arrival]
) -> tuple[StoredStates, dict[str, Row[Any]]]:
    """Returns the states, and the rows of those comments that are stored."""
    ids = {arrival.id for arrival in arrivals}
    query = select(comments).where(one_of(connection, comments.c.id, ids))
    rows = {row.id: row for row in connection.execute(query)}
    states = {
        name: CommentState(to_comment(row), restored_at=row.restored_at or 0)
        for name, row in rows.items()
    }

    forgotten_authors = {}
    # Each tombstone that may bear on the batch, with the messages that it would bear on.
    wanted: dict[Name, list[Comment]] = defaultdict(list)
    for arrival in arrivals if any_tombstones(connection) else ():
        for name in _tombstone_names(arrival.comment, rows.get(arrival.id)):
            wanted[name].append(arrival.comment)
    for name, tombstone in find_named(database, connection, wanted).items():
        if name.subject == "author":
            forgotten_authors[name.name] = tombstone.buried_at
            continue
        for message in wanted[name]:
            state = states.get(message.id or "", CommentState())
            states[message.id or ""] = _with_tombstone(state, message, name, tombstone)

    if deleted := [name for name, state in states.items() if state.deleted_at is not None]:
        held = select(held_edits).where(one_of(connection, held_edits.c.comment_id, deleted))
        for row in connection.execute(held):
            edit = msgspec.json.decode(row.message, type=Comment)
            states[row.comment_id] = replace(states[row.comment_id], held=edit)
    filings = {
        name: Filing(row.origin, row.topic_id, row.source, row.flagged or bool(row.was_flagged))
        for name, row in rows.items()
    }
    return StoredStates(states, filings, forgotten_authors), rows


def with_stored_ids(connection: Connection, arrivals: Sequence[Arrival]) -> Sequence[Arrival]:
    """Give a message that doesn't show its platform the id of the stored comment that it names.

    The parser can't tell whether a bare `abc123` in a deletion or an edit is Reddit's `t1_abc123`.
    """
    unsure = {a.id for a in arrivals if a.comment.bare or a.comment.platform == UNKNOWN}
    if not (unsure := {name for name in unsure if ":" not in name}):
        return arrivals
    both = one_of(connection, comments.c.id, unsure | set(map(other_spelling, unsure)))
    stored = {*connection.scalars(select(comments.c.id).where(both))}
    stored.update(arrival.id for arrival in arrivals if arrival.id not in unsure)
    misspelt = {name for name in unsure - stored if other_spelling(name) in stored}
    return [
        replace(a, comment=replace(a.comment, id=other_spelling(a.id))) if a.id in misspelt else a
        for a in arrivals
    ]


def _tombstone_names(message: Comment, row: Row[Any] | None) -> list[Name]:
    comment_id, author_key = message.id or "", message.author_key
    names = [Name("author", author_key)] if author_key else []
    if not row:
        names += comment_names(comment_id)
        names += [Name("off", comment_id)] if message.bare else []
    elif row.body != message.body and not message.bare:
        names.append(text_name(comment_id, message.body))
    return names


def _with_tombstone(
    state: CommentState, message: Comment, name: Name, tombstone: Row[Any]
) -> CommentState:
    if name.subject == "deletion":
        return replace(state, deleted_at=tombstone.observed_at or tombstone.buried_at)
    if name.subject == "off":
        return replace(state, switched_off=True)
    if name.subject == "text":
        return replace(state, replaced=state.replaced | {message.body})
    return replace(state, expired=True) if tombstone.expires_at else replace(state, forgotten=True)


def read_threads(
    connection: Connection,
    batch: Collection[Comment],
    changed: Mapping[str, Comment | None] = {},
    before_seq: int | None = None,
) -> Threads:
    """Read which of these comments are stored, and their stored parents and grandparents.

    `changed` gives comments as they will be stored, and None for those that are being erased.
    With `before_seq`, only the comments that were stored before that one are known.
    """

    def read(ids: Collection[str], *more: Any) -> list[Row[Any]]:
        query = select(*comments.c["id", "author_key", "parent_id"], *more)
        if before_seq is not None:
            query = query.where(comments.c.seq + 0 < before_seq)  # By id, and not by seq.
        return list(connection.execute(query.where(one_of(connection, comments.c.id, ids))).all())

    ids = {name for comment in batch for name in (comment.id, comment.parent_id) if name}
    rows = read(ids, func.substr(comments.c.body, 1, MAX_PARENT_TEXT).label("body"))
    bodies = {row.id: new.body for row in rows if (new := changed.get(row.id, row))}
    if further := {row.parent_id for row in rows if row.parent_id} - ids:
        rows += read(further)
    return Threads(bodies, {row.id: Turn(row.author_key, row.parent_id) for row in rows})
