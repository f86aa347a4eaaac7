"""PostgreSQL on loopback."""

import secrets
import signal
from collections.abc import Sequence
from pathlib import Path

import psycopg

from deploy.local.programs import program
from deploy.local.server import Server


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # No checkpoint, so the next start recovers as from a crash.

    def prepare(self) -> None:
        initdb = program("initdb", "postgresql", also_in="usr/lib/postgresql/*/bin")
        self.programs = initdb.resolve().parent
        self.password = secrets.token_hex(12)
        (self.folder / "password").write_text(self.password)
        self.drop_root()
        self.run(
            *(initdb, "data", "--username=deadpan", "--pwfile=password", "--auth=scram-sha-256"),
            *("--encoding=UTF8", "--locale=C", "--no-sync"),
        )

    def command(self) -> Sequence[str | Path]:
        listening = ("-h", "127.0.0.1", "-p", str(self.port), "-k", "")
        return [self.programs / "postgres", "-D", "data", *listening]

    def answers(self) -> bool:
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def url(self, database: str, port: int | None = None) -> str:
        return f"postgresql://deadpan:{self.password}@127.0.0.1:{port or self.port}/{database}"

    def ask(self, statement: str) -> list[tuple]:
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def new_database(self) -> str:
        """Returns its URL."""
        name = f"deadpan_{secrets.token_hex(4)}"
        self.ask(f"CREATE DATABASE {name}")
        return self.url(name)
