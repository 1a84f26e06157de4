"""SQLite, where Sayso's tables are named `sayso_x` and one transaction writes at a time."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from sayso_core.errors import Code, Contended, Misconfigured, SaysoError, Unavailable
from sayso_core.limits import Limits
from sayso_storage.drivers.driver import Driver
from sayso_storage.drivers.text_search import Fts5

_MISSING = re.compile(r"(?:no such|unknown) (function|collation sequence|module): (\w+)")


class Sqlite(Driver):
    names = ("sqlite",)
    now = "((julianday('now') - 2440587.5) * 86400)"
    rows_written = "SELECT total_changes()"
    is_installed = "SELECT 1 FROM sqlite_master WHERE name = 'sayso_alembic_version'"
    write_probe = "SELECT 1"  # A file has no standby, and a write would wait for a batch.
    has_roles = False
    text_search = Fts5()
    erase_from_audit = (
        "INSERT INTO sayso.audit_erasing VALUES (:erasure)",
        "UPDATE sayso.audit SET detail = :detail WHERE id = :id",
        "DELETE FROM sayso.audit_erasing",
    )
    batch_settings = "NULL"

    @staticmethod
    def checked_url(url: URL) -> URL:
        if url.database in (None, "", ":memory:"):
            raise Misconfigured("An in-memory database cannot keep runs. Use sqlite:///file.db.")
        return url.set(drivername="sqlite")

    def _open(self, url: URL, host_engine: Engine | None) -> list[Engine]:
        """The host's engine is not used, because how it handles transactions is unknown."""
        self._writer = threading.RLock()
        self.engine = sqlite_engine(url, self.limits)
        self.autocommit = self.engine.execution_options(begin=None)
        return [self.engine]

    def _in(self, parameter: str) -> str:
        return f"IN (SELECT value FROM json_each({parameter}))"

    def _rows(self, parameter: str, *columns: str) -> str:
        names = [column.split()[0] for column in columns]
        selected = ", ".join(f"json_extract(value, '$.{name}') AS {name}" for name in names)
        return f"(SELECT {selected} FROM json_each({parameter})) AS given"

    def _lock(self, clause: str) -> str:
        return ""

    def _for_cursor(self, statement: str) -> str:
        return statement.replace("sayso.", "sayso_")

    def tenant_lock(self, *, shared: bool) -> str:
        return "NULL"

    def together(self, statement: str, followers: Sequence[str]) -> Sequence[str]:
        return [statement, *(write.format(only="run_id $in(:moved)") for write in followers)]

    def append(
        self, cursor: Any, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
    ) -> None:
        names, marks = ", ".join(columns), ", ".join("?" * len(columns))
        cursor.executemany(self.render(f"INSERT INTO {table} ({names}) VALUES ({marks})"), rows)

    @contextmanager
    def turn_to_write(self) -> Iterator[None]:
        # SQLite's busy handler polls, so the threads of one process queue here instead.
        if not self._writer.acquire(timeout=self.limits.batch_deadline):
            raise Contended("The database is locked by another transaction.")
        try:
            yield
        finally:
            self._writer.release()

    @contextmanager
    def read_only(self, connection: Connection) -> Iterator[None]:
        connection.execution_options(begin="BEGIN").begin()
        with self.refusing_writes(connection):
            yield

    @contextmanager
    def refusing_writes(self, connection: Connection) -> Iterator[None]:
        raw: Any = connection.connection.driver_connection
        (earlier,) = raw.execute("PRAGMA query_only").fetchone()
        raw.execute("PRAGMA query_only = ON")
        try:
            yield
        finally:
            raw.execute(f"PRAGMA query_only = {earlier}")

    def roll_back(self, connection: Connection) -> None:
        connection.rollback()

    @staticmethod
    def explain(error: DBAPIError) -> SaysoError | None:
        return _explain(error.orig) if isinstance(error.orig, sqlite3.Error) else None


def sqlite_engine(url: URL, limits: Limits) -> Engine:
    engine = create_engine(
        url,
        hide_parameters=True,
        max_overflow=-1,
        pool_size=limits.threads,
        # With the driver's own transaction handling, rehearsed writes can survive a rollback.
        connect_args={"isolation_level": None, "timeout": limits.lock_timeout},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if statement := connection.get_execution_options().get("begin", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement)

    return engine


def _explain(error: sqlite3.Error) -> SaysoError:
    name = getattr(error, "sqlite_errorname", type(error).__name__)
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return Contended("The database is locked by another transaction.")
    if name.startswith(("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_FULL", "SQLITE_NOTADB")):
        return Unavailable(f"The database file cannot be used: {error}.")
    if name.startswith("SQLITE_CONSTRAINT"):
        # SQLite's text names the constraint or columns, and never the values.
        return SaysoError(Code.CONSTRAINT_VIOLATED, f"The change violates a constraint: {error}.")
    if name == "SQLITE_READONLY":
        return SaysoError(Code.DATABASE_ERROR, "The database refused: it is read-only here.")
    if missing := _MISSING.match(str(error)):
        return SaysoError(
            Code.DATABASE_ERROR,
            f"A trigger, view or index needs the {missing[1]} {missing[2]}, which exists only on "
            "the app's own connections. Sayso cannot use this table until that is plain SQL.",
        )
    if str(error) == "user-defined function raised exception":
        message = "A stored value is not of its column's type, so it cannot be adjusted."
        return SaysoError(Code.DATABASE_ERROR, message)
    return SaysoError(Code.DATABASE_ERROR, f"The database refused a statement ({name}).")
