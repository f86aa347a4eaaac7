"""Which conversation a comment belongs to.

A branch is a top-level comment and the replies under it. Its number is a keyed hash of that
comment's id, which each reply copies from its parent, so finding it takes no walk up the thread.
Where a source gives no parents, the whole thread has one number, and that is negative.
"""

import hashlib
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, Table, select, update

from deadpan.worker.store.alert_tables import alerts
from deadpan.worker.store.bulk import mapped, one_of
from deadpan.worker.store.plans import Transition
from deadpan.worker.store.tables import comments


class Branches:
    """Sets the `branch` of a batch's comments that are new, or that have learnt their parents."""

    def __init__(self, connection: Connection, salt: bytes, plan: Sequence[Transition]) -> None:
        self._connection, self._salt, self._plan = connection, salt, plan
        self._placed = {
            change.id: new
            for change in plan
            if (new := change.after.comment)
            if not (old := change.before.comment) or old.parent_id != new.parent_id
        }
        self._parents = {
            name: parent for name, new in self._placed.items() if (parent := new.answered_id)
        }

    def assign(self) -> None:
        """Call this before the comments are written. A missing parent stands in for the top."""
        found = self._stored_parents()
        for name in self._placed:
            path = {top := name}  # It leads up through the parents that are in this batch too.
            while top not in found and (parent := self._parents.get(top, "")) in self._placed:
                if parent in path or not self._placed[parent].threaded:
                    break
                path.add(top := parent)
            found |= dict.fromkeys(path, found.get(top) or self._first_branch(top, found))
        for change in self._plan:
            if change.id in self._placed:
                change.branch = found[change.id]

    def join(self) -> set[int]:
        """Move replies that came before their parents into those parents' branches.

        Call it once other writers are locked out. It returns the branches that gained comments.
        """
        ours = {change.id: change.branch for change in self._plan if change.id in self._parents}
        moves = {self._number(name): branch for name, branch in ours.items() if branch}
        # Another worker may have stored or moved a parent since `assign` looked.
        parents = self._stored_parents()
        for name, branch in ours.items():
            if branch and parents.get(self._parents[name], branch) != branch:
                moves[branch] = parents[self._parents[name]]
        moves = {old: new for old in moves if (new := _last(moves, old)) != old}
        if not (joined := moves and self._move(comments, moves)):
            return set()
        self._move(alerts, moves)
        for change in self._plan:
            change.branch = change.branch and moves.get(change.branch, change.branch)
        return joined

    def _move(self, table: Table, moves: Mapping[int, int]) -> set[int]:
        moving = update(table).where(one_of(self._connection, table.c.branch, moves))
        moving = moving.values(branch=mapped(self._connection, table.c.branch, moves))
        return set(self._connection.scalars(moving.returning(table.c.branch)))

    def _stored_parents(self) -> dict[str, int]:
        if not (ids := set(self._parents.values()) - self._placed.keys()):
            return {}
        is_parent = one_of(self._connection, comments.c.id, ids)
        rows = self._connection.execute(select(*comments.c["id", "branch"]).where(is_parent))
        return {name: branch for name, branch in rows if branch and is_threaded(branch)}

    def _first_branch(self, name: str, found: Mapping[str, int]) -> int:
        """The branch of a comment that has no threaded parent in the batch."""
        if parent := self._parents.get(name):
            return found[parent] if is_threaded(found.get(parent, 0)) else self._number(parent)
        comment = self._placed[name]
        if comment.link_id and not comment.threaded:
            return -self._number(comment.link_id)
        return self._number(name)

    def _number(self, name: str) -> int:
        digest = hashlib.blake2b(name.encode(), key=self._salt, digest_size=8).digest()
        return int.from_bytes(digest) >> 1 | 1


def is_threaded(branch: int) -> bool:
    return branch > 0


def _last(moves: Mapping[int, int], branch: int) -> int:
    """Where a chain of moves ends. Comments that name each other as parents make a circle."""
    chain: dict[int, int] = {}
    while branch in moves and branch not in chain:
        chain[branch] = len(chain)
        branch = moves[branch]
    return min(list(chain)[chain[branch] :]) if branch in chain else branch
