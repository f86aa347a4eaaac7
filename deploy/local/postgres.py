"""PostgreSQL on loopback."""

import os
import pwd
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
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.process_options = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            for path in (self.folder, self.folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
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

    def url(self, database: str) -> str:
        return f"postgresql://deadpan:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self) -> str:
        """Returns its URL."""
        name = f"deadpan_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)
