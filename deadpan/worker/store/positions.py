"""How far into each input the database has stored.

A file resumes from here. Kafka keeps its own offsets, and a database that is behind them has lost
commits.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlalchemy import Connection, func, select, update

from deadpan.worker.batch import Rewound, Step
from deadpan.worker.store.bulk import upsert
from deadpan.worker.store.database import Database
from deadpan.worker.store.tables import comments, cursors, installation, positions


@dataclass(frozen=True)
class Checkpoint:
    database: Database
    input: str

    @cached_property
    def name(self) -> str:
        """Short, however many subreddits `input` lists."""
        return (
            f"{self.input.partition(':')[0]}:{hashlib.sha256(self.input.encode()).hexdigest()[:16]}"
        )

    def read(self) -> tuple[int, bool]:
        """The position, and whether it is the input's end."""
        query = select(positions.c.position, positions.c.finished)
        with self.database.reading() as connection:
            row = connection.execute(query.where(positions.c.input == self.name)).first()
        return (row.position, row.finished) if row else (0, False)

    def move(self, position: int, *, finished: bool = False) -> None:
        row = {"input": self.name, "position": position, "finished": finished}
        with self.database.writing() as connection:
            last_seq = connection.scalar(select(func.max(comments.c.seq)))
            upsert(connection, positions, [row | {"last_seq": last_seq}])

    def restart_if_expired(self) -> bool:
        """Go back to the start if every comment that was stored when the position moved has gone.

        Returns whether this input may store expired comments again, as any may in an empty store.
        """
        with self.database.writing() as connection:
            row = connection.execute(select(positions).filter_by(input=self.name)).first()
            oldest = connection.scalar(select(func.min(comments.c.seq)))
            if oldest is not None and not (row and row.last_seq and row.last_seq < oldest):
                return bool(row and row.readmits)
            start = {"position": 0, "finished": False, "last_seq": None, "readmits": True}
            upsert(connection, positions, [{"input": self.name, **start}])
        return True

    def read_cursor(self) -> str | None:
        query = select(cursors.c.cursor).where(cursors.c.input == self.name)
        with self.database.reading() as connection:
            cursor: str | None = connection.scalar(query)
        return cursor

    def move_cursors(self, by_input: Mapping[str, str], position: int) -> None:
        """Move this input's position and other inputs' cursors, in one transaction."""
        row = {"input": self.name, "position": position, "finished": False}
        rows = [
            {"input": replace(self, input=n).name, "cursor": c} for n, c in sorted(by_input.items())
        ]
        with self.database.writing() as connection:
            upsert(connection, positions, [row])
            upsert(connection, cursors, rows)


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
    with database.reading() as connection:
        moment: int | None = connection.scalar(select(installation.c.rewound_at))
    return moment


def set_rewound_at(database: Database, moment: int | None) -> None:
    with database.writing() as connection:
        connection.execute(update(installation).values(rewound_at=moment))


def _positions(connection: Connection, inputs: Collection[str]) -> dict[str, int]:
    query = select(positions).where(positions.c.input.in_(inputs))
    found = {row.input: row.position for row in connection.execute(query)}
    return dict.fromkeys(inputs, 0) | found
