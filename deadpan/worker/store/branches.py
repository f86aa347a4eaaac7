"""Which conversation a comment belongs to.

A branch is a top-level comment and the replies under it. Its number is a keyed hash of that
comment's id, which each reply copies from its parent, so finding it takes no walk up the thread.
Where a source gives no parents, the whole thread has one number, and that is negative.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, select, update

from deadpan.messages.comment import Comment
from deadpan.worker.store.alert_tables import alerts
from deadpan.worker.store.bulk import one_of
from deadpan.worker.store.database import Database
from deadpan.worker.store.plans import Rows, Transition
from deadpan.worker.store.tables import comments

Branches = Mapping[str, int | None]
"""By a comment's id. It is None for a comment that was stored before revision 0013."""


def is_threaded(branch: int) -> bool:
    return branch > 0


def assign_branches(
    database: Database, connection: Connection, plan: Sequence[Transition], stored: Rows
) -> Branches:
    """For each comment that the plan leaves stored. A missing parent stands in for the top."""
    placed = _newly_placed(plan)
    parents = {parent for comment in placed.values() if (parent := comment.answered_id)}
    known = _stored_branches(connection, parents - placed.keys())
    for comment_id in placed:
        path = {comment_id: None}  # Up through the parents that are in this batch too.
        top = comment_id
        while top not in known and (parent := placed[top].answered_id) in placed:
            if parent in path or not placed[parent].threaded:
                break
            path[top := parent] = None
        branch = known[top] if top in known else _branch_of(database, placed[top], known)
        known |= dict.fromkeys(path, branch)
    kept = (change.id for change in plan if change.after.comment)
    return {name: known[name] if name in placed else stored[name].branch for name in kept}


def join_branches(
    database: Database, connection: Connection, plan: Sequence[Transition], branches: Branches
) -> tuple[Branches, set[int]]:
    """Move replies that came before their parents into those parents' branches.

    Returns the plan's branches as they now are, and those that gained comments in this way.
    """
    placed = _newly_placed(plan)
    parents = {name: branches[name] for name, comment in placed.items() if comment.answered_id}
    missing = {
        parent
        for name, comment in placed.items()
        if (parent := comment.answered_id) and branches[name] == _number(database, parent)
    }
    # Another worker may have stored one since we looked.
    parents |= _stored_branches(connection, missing - placed.keys())
    moves = {
        number: branch
        for name, branch in parents.items()
        if branch and is_threaded(branch) and (number := _number(database, name)) != branch
    }
    if not moves:
        return branches, set()
    in_use = select(comments.c.branch).where(one_of(connection, comments.c.branch, moves))
    moved = {old: _last(moves, old) for old in connection.scalars(in_use.distinct())}
    for old, new in moved.items():
        for table in (comments, alerts):
            connection.execute(update(table).where(table.c.branch == old).values(branch=new))
    return {name: moved.get(old, old) for name, old in branches.items()}, {*moved.values()}


def _newly_placed(plan: Sequence[Transition]) -> dict[str, Comment]:
    """The comments that are new, or that have only now said where they stand."""
    return {
        change.id: new
        for change in plan
        if (new := change.after.comment)
        if not (old := change.before.comment) or old.parent_id != new.parent_id
    }


def _branch_of(database: Database, comment: Comment, known: Branches) -> int | None:
    if parent := comment.answered_id:
        branch = known.get(parent)
        return branch if branch and is_threaded(branch) else _number(database, parent)
    if comment.link_id and not comment.threaded:
        return -_number(database, comment.link_id)
    return _number(database, comment.id or "")


def _stored_branches(connection: Connection, ids: Collection[str]) -> dict[str, int | None]:
    if not ids:
        return {}
    query = select(comments.c.id, comments.c.branch).where(one_of(connection, comments.c.id, ids))
    return {row.id: row.branch for row in connection.execute(query)}


def _last(moves: Mapping[int, int], branch: int) -> int:
    """Where a chain of moves ends. Comments that name each other as parents make a circle."""
    seen = set()
    while branch in moves and branch not in seen:
        seen.add(branch)
        branch = moves[branch]
    return branch


def _number(database: Database, name: str) -> int:
    digest = hashlib.blake2b(name.encode(), key=database.salt, digest_size=8).digest()
    return int.from_bytes(digest) >> 1 | 1
