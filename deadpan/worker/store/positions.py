"""How far we have read an input that has no consumer group to remember it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import select

from deadpan.worker.store.bulk import upsert
from deadpan.worker.store.database import Database
from deadpan.worker.store.tables import positions


@dataclass(frozen=True)
class Bookmark:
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
            upsert(connection, positions, [row])
