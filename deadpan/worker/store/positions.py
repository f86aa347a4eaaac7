"""How far into each input the database has stored.

A file resumes from here. Kafka keeps its own offsets, and a database that is behind them has lost
commits.
"""

import hashlib
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, select, update

from deadpan.worker.batch import Rewound, Step
from deadpan.worker.store.bulk import upsert
from deadpan.worker.store.database import Database
from deadpan.worker.store.tables import comments, cursors, installation, positions


class Checkpoint:
    """The position of one file or feed."""

    def __init__(self, database: Database, input_name: str) -> None:
        self._database, self.name = database, _shortened(input_name)

    def read(self) -> tuple[int, bool]:
        """The position, and whether it is the input's end."""
        row = self._row()
        return (row.position, row.finished) if row else (0, False)

    def move(
        self, position: int, *, finished: bool = False, by_community: Mapping[str, str] = {}
    ) -> None:
        """A feed's cursors, `by_community`, move in the same transaction."""
        row = {"input": self.name, "position": position, "finished": finished}
        moved = [{"input": _shortened(n), "cursor": c} for n, c in sorted(by_community.items())]
        with self._database.writing() as connection:
            last_seq = connection.scalar(select(func.max(comments.c.seq)))
            times = {"last_seq": last_seq, "moved_at": int(time.time())}
            upsert(connection, positions, [row | times])
            upsert(connection, cursors, moved)

    def restart_if_expired(self, *, published: bool) -> bool:
        """Go back to the start if all of the comments up to the position have expired.

        Returns whether this input may store expired comments again, as any may in an empty store.
        Workers store a `published` file later and perhaps elsewhere, so we go by time for that.
        """
        row = self._row()
        if published:
            retention = self._database.scalar(select(installation.c.retention))
            expired = row and retention and row.moved_at < time.time() - retention
        else:
            oldest = self._database.scalar(select(func.min(comments.c.seq)))
            expired = oldest is None or (row and row.last_seq and row.last_seq < oldest)
        if expired:
            start = {"input": self.name, "position": 0, "finished": False, "readmits": True}
            times = {"last_seq": None, "moved_at": int(time.time())}
            with self._database.writing() as connection:
                upsert(connection, positions, [start | times])
        return bool(expired or (row and row.readmits))

    def read_cursor(self, community: str) -> str | None:
        """A store of an earlier release has one cursor for all of a feed's communities."""
        names = _shortened(community), self.name
        rows = self._database.rows(select(cursors).where(cursors.c.input.in_(names)))
        found = {row.input: row.cursor for row in rows}
        return found.get(names[0]) or found.get(names[1])

    def _row(self) -> Row[Any] | None:
        return self._database.first(select(positions).filter_by(input=self.name))


def stored_positions(database: Database, inputs: Collection[str]) -> dict[str, int]:
    """An input that the database knows nothing of is at 0."""
    with database.reading() as connection:
        return _positions(connection, inputs)


def take_steps(connection: Connection, steps: Sequence[Step]) -> None:
    """Move positions forward, or raise `Rewound` if that would pass over a gap."""
    if not steps:
        return
    reached = _positions(connection, [step.input for step in steps])
    if any(reached[step.input] < step.after for step in steps):
        raise Rewound("The database has lost batches that it had committed.")
    rows = [{"input": step.input, "position": step.to, "finished": False} for step in sorted(steps)]
    upsert(connection, positions, rows, only_if_higher="position")


def rewound_at(database: Database) -> int | None:
    """When the database was found to have lost commits, unless `forget --again` has run since."""
    return database.scalar(select(installation.c.rewound_at))


def set_rewound_at(database: Database, moment: int | None) -> None:
    database.write(update(installation).values(rewound_at=moment))


def _positions(connection: Connection, inputs: Collection[str]) -> dict[str, int]:
    query = select(positions).where(positions.c.input.in_(inputs))
    found = {row.input: row.position for row in connection.execute(query)}
    return dict.fromkeys(inputs, 0) | found


def _shortened(name: str) -> str:
    """A name that is short, however many subreddits this one lists."""
    return f"{name.partition(':')[0]}:{hashlib.sha256(name.encode()).hexdigest()[:16]}"
