"""What stands beside Postgres in a real deployment: a standby, and PgBouncer."""

import os
import shutil
import socket

from deploy.local.debian import unpacked_with_libraries
from deploy.local.postgres import Postgres
from deploy.local.server import Server
from tests.harness.waiting import wait_until


class Standby(Postgres):
    """A streaming copy of `primary`."""

    def __init__(self, primary):
        super().__init__()
        self.primary, self.programs, self.password = primary, primary.programs, primary.password

    def prepare(self):
        self.drop_root()
        options = ("--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        self.run(self.programs / "pg_basebackup", "-d", self.primary.url("postgres"), *options)

    def make_synchronous(self):
        """From now on, the primary confirms no commit that we lack."""
        self.primary.ask("ALTER SYSTEM SET synchronous_standby_names = '*'")
        self.primary.ask("SELECT pg_reload_conf()")
        in_step = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"
        wait_until(lambda: self.primary.ask(in_step), "the standby is in step")

    def take_over(self):
        self.primary.kill()
        assert self.ask("SELECT pg_promote()") == [(True,)]


class PgBouncer(Server):
    """In transaction mode, with one session for all its clients."""

    def __init__(self, postgres):
        super().__init__()
        self._postgres = postgres

    def prepare(self):
        self._program = shutil.which("pgbouncer")
        if not self._program:
            root = unpacked_with_libraries("pgbouncer", r"lib(?:event|c-?ares)\S*")
            self._program = root / "usr/sbin/pgbouncer"
            libraries = os.pathsep.join(map(str, root.glob("**/lib/*-linux-*")))
            self.process_options["env"] = {"LD_LIBRARY_PATH": libraries}
        (self.folder / "users").write_text(f'"deadpan" "{self._postgres.password}"')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )
        self.drop_root()

    def command(self):
        return [self._program, "pgbouncer.ini"]

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
