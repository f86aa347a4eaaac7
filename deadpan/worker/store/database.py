"""Connections and transactions, and all that differs between Postgres and SQLite."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sqlalchemy import (
    URL,
    Connection,
    Executable,
    Row,
    Select,
    create_engine,
    event,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from deadpan.errors import Outage, UserError
from deadpan.worker.config.settings import Settings, data_folder, make_folder_for
from deadpan.worker.store.tables import installation

AnyRow = Row[*tuple[Any, ...]]
_WRITERS_LOCK = 0x64656164_70616E00  # "deadpan", as a Postgres advisory lock.
_PERMANENT_ERRORS = ("authentication failed", "does not exist", "no password", "no pg_hba.conf")
_READ_ONLY = "25006"  # The SQLSTATE that a standby gives.
_TIMED_OUT = "57014"
_SET_TIMEOUTS = text("""
    SELECT set_config('idle_in_transaction_session_timeout', :ms, true),
           set_config('statement_timeout', :ms, true)
""")
_END_CUT_OFF_WRITERS = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
      AND state = 'active' AND wait_event = 'ClientRead'
      AND state_change < now() - :ms * interval '1 millisecond'
      AND pid IN (
        SELECT pid FROM pg_locks
        WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = :lock
      )
""")
_SECONDS_FOR_AN_ANSWER = 5  # On top of the time that the server allows a statement.
_SQLITE_SECONDS = 30  # How long we wait for another writer.
_SEVERAL_HOSTS = re.compile(r"(postgres[^:]*://(?:[^/?]*@)?)([^/?@]*,[^/?@]*)([^?]*)\??(.*)")


class Database:
    """Errors leave as `Outage`, if trying again may help, or else as `UserError`."""

    def __init__(self, url: str, transaction_seconds: float = 15) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.drivername == "sqlite"
        self._timeout_ms = int(transaction_seconds * 1000)
        self._silence_seconds = transaction_seconds + _SECONDS_FOR_AN_ANSWER
        if self.is_sqlite:
            self.engine = create_engine(
                self.url, hide_parameters=True, connect_args={"timeout": _SQLITE_SECONDS}
            )
            event.listen(self.engine, "do_connect", self._make_private_file)
            event.listen(self.engine, "connect", _prepare_sqlite)
        else:
            self.engine = create_engine(
                self.url,
                hide_parameters=True,
                pool_pre_ping=True,
                connect_args=_postgres_options(self.url),
            )
            event.listen(self.engine, "do_connect", self._connect_to_postgres)

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        if settings.database_url:
            url = settings.database_url.get_secret_value()
        else:
            url = f"sqlite:///{_default_file()}"
        return cls(url, settings.kafka_session_timeout.total_seconds() / 2)

    def __str__(self) -> str:
        """The URL, made safe to log. Its query is left out, since that may hold a password."""
        listed = ",".join(self.url.normalized_query.get("host", ()))
        shown = self.url.set(host=self.url.host or listed or None, query={})
        return shown.render_as_string(hide_password=True).replace("+psycopg", "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.engine.dispose()

    @property
    def is_absent(self) -> bool:
        """Whether this is a SQLite file that connecting would create."""
        if not self.is_sqlite:
            return False
        file = Path(self.url.database or "")
        return not file.exists() and (file.parent.is_dir() or file == _default_file())

    @contextmanager
    def reading(self, *, timeout: bool = True) -> Iterator[Connection]:
        """Each statement stands alone, so the connection holds no lock and no snapshot.

        With `timeout`, a statement that gets no answer for a while is an `Outage`.
        """
        with self._connection(timeout) as connection:
            yield connection.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def writing(self, *, exclusive: bool = False, timeout: bool = True) -> Iterator[Connection]:
        """One transaction. If it is `exclusive`, it waits for other writers and they wait for it.

        With `timeout`, Postgres ends it if we stall, so a frozen worker's locks don't last.
        """
        with self._connection(timeout) as connection, connection.begin():
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(_SET_TIMEOUTS, {"ms": str(self._timeout_ms if timeout else 0)})
                lock = "pg_advisory_xact_lock" if exclusive else "pg_advisory_xact_lock_shared"
                connection.exec_driver_sql(f"SELECT {lock}({_WRITERS_LOCK})")
            yield connection

    def scalar(self, query: Select[Any], *, timeout: bool = True) -> Any | None:
        """Run one query, and give the first value of its first row, or None."""
        with self.reading(timeout=timeout) as connection:
            return connection.scalar(query)

    def rows(self, query: Select[*tuple[Any, ...]], *, timeout: bool = True) -> list[AnyRow]:
        with self.reading(timeout=timeout) as connection:
            return list(connection.execute(query))

    def first(self, query: Select[*tuple[Any, ...]]) -> AnyRow | None:
        return next(iter(self.rows(query.limit(1))), None)

    def write(self, statement: Executable) -> int:
        """Run one statement as a transaction, and give the number of rows that it changed."""
        with self.writing() as connection:
            return connection.execute(statement).rowcount

    @cached_property
    def salt(self) -> bytes:
        return bytes(self.rows(select(installation.c.salt))[0].salt)

    @cached_property
    def identity(self) -> str:
        """The same for a backup or a standby of this database, and different for any other."""
        return hashlib.sha256(self.salt).hexdigest()[:12]

    def flush_erasures(self) -> bool:
        """Empty SQLite's write-ahead log, which keeps erased pages. Returns whether that worked.

        It fails while another connection reads an older state. Waiting would hold up every writer.
        """
        if not self.is_sqlite:
            return True
        with self.reading() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * _SQLITE_SECONDS}")

    def _make_private_file(self, *_: object) -> None:
        """SQLite gives the log and the index that it makes the permissions of this file."""
        file = Path(self.url.database or "")
        with suppress(OSError):  # It exists, or else connecting will say what is wrong.
            make_folder_for(file)
            file.touch(0o600, exist_ok=False)
        for path in (file, Path(f"{file}-wal"), Path(f"{file}-shm")):
            with suppress(OSError):
                if path.stat().st_mode & 0o777 == 0o644:  # As earlier releases left them.
                    path.chmod(0o600)

    def _connect_to_postgres(
        self, dialect: object, record: object, arguments: list[Any], options: dict[str, Any]
    ) -> object:
        from deadpan.worker.store.deadline import ConnectionWithDeadline

        connection = ConnectionWithDeadline.connect(*arguments, **options)
        connection.timeout = self._silence_seconds
        return connection

    @contextmanager
    def _connection(self, timeout: bool) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection, ExitStack() as stack:
                if not (timeout or self.is_sqlite):
                    driver: Any = connection.connection.driver_connection
                    driver.timeout = None
                    stack.callback(setattr, driver, "timeout", self._silence_seconds)
                yield connection
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0].rstrip(".")
            if self._is_transient(error, cause):
                self.engine.dispose()  # Pooled connections may lead to a standby, or to nowhere.
                if getattr(error.orig, "sqlstate", None) == _TIMED_OUT:
                    self._end_cut_off_writers()
                raise Outage(f"The database {self} is unavailable: {cause}.") from error
            raise UserError(
                f"The database {self} refused us: {cause}. Check DEADPAN_DATABASE_URL."
            ) from error

    def _end_cut_off_writers(self) -> None:
        """End writers' sessions that stalled within a statement. Postgres never times those out."""
        with suppress(DBAPIError), self.engine.connect() as connection:
            parameters = {"ms": self._timeout_ms, "lock": _WRITERS_LOCK}
            connection.execute(_END_CUT_OFF_WRITERS, parameters)

    def _is_transient(self, error: DBAPIError, cause: str) -> bool:
        if self.is_sqlite:
            return "locked" in cause
        if any(sign in cause for sign in _PERMANENT_ERRORS):
            return False
        demoted = getattr(error.orig, "sqlstate", None) == _READ_ONLY  # As after a failover.
        lost = error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
        return lost or demoted


def _postgres_options(url: URL) -> dict[str, object]:
    """Our options for a connection, less those that the URL sets."""
    options: dict[str, object] = {
        "connect_timeout": 5,
        "keepalives_idle": 10,
        "tcp_user_timeout": 30_000,
        "prepare_threshold": None,  # A pooler may give each transaction another session.
    }
    if "," in ",".join(url.normalized_query.get("host", ())):
        options["target_session_attrs"] = "read-write"
    return {name: value for name, value in options.items() if name not in url.query}


def _default_file() -> Path:
    return data_folder() / "deadpan.db"


def _parse(written: str) -> URL:
    forms = "write postgresql://user:password@host/name or sqlite:///file"
    if several := _SEVERAL_HOSTS.fullmatch(written):  # SQLAlchemy wants these in the query.
        start, hosts, name, query = several.groups()
        listed = (host if ":" in host else f"{host}:5432" for host in hosts.split(","))
        written = f"{start}{name}?{'&'.join(f'host={host}' for host in listed)}&{query}"
    try:
        url = make_url(written)
    except (ArgumentError, ValueError):
        raise UserError(f"DEADPAN_DATABASE_URL is not a URL: {forms}.") from None
    if "@" in (url.host or ""):
        raise UserError("DEADPAN_DATABASE_URL has an @ in its password: write it as %40.")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UserError(f"DEADPAN_DATABASE_URL names no database that we can use: {forms}.")
    return url.set(drivername="sqlite", database=str(Path(url.database).expanduser()))


def _prepare_sqlite(connection: sqlite3.Connection, record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA cache_size = -65536")
    connection.execute("PRAGMA wal_autocheckpoint = 16384")  # Busy pages are copied less often.
