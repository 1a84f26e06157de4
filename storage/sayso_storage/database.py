"""The app's database: single statements for Sayso's tables, and transactions for batches."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import lru_cache
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Engine
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from sayso_core.errors import Code, ReadOnly, SaysoError, Unavailable
from sayso_core.limits import Limits
from sayso_core.text.redaction import redact
from sayso_storage.drivers import driver_for, parse_url, translate
from sayso_storage.drivers.driver import DIRECT_FETCH

Rows = Sequence[Any]
SERVER_PROCESS = "sayso_process"  # A rehearsal's `connection.info` has its process id here.


def as_json(value: Any) -> str:
    """Make a parameter for `$in` or `$rows`."""
    return orjson.dumps(value).decode()


def tenant_lock_key(tenant: str) -> int:
    """Commits share the lock with this number. A halt or a revocation takes it alone."""
    return (0x5A150 << 32) | zlib.crc32(tenant.encode())


@lru_cache(1024)
def _returns_rows(sql: str) -> bool:
    return "RETURNING" in sql or sql.lstrip().startswith(("SELECT", "WITH"))


def fetch(connection: Connection, sql: str, parameters: dict[str, Any] | None = None) -> Rows:
    """Run SQL in the driver's own spelling, and return its rows as tuples.

    This goes past SQLAlchemy, whose results would double a statement's cost.
    """
    if not connection.in_transaction():
        connection.begin()
    pooled = connection.connection
    try:
        if direct_fetch := pooled.info.get(DIRECT_FETCH):
            rows: Rows = direct_fetch(sql, parameters)
            return rows
        cursor = pooled.cursor()
        if parameters is None:  # A percent sign then needs no escape.
            cursor.execute(sql)
        else:
            cursor.execute(sql, parameters)
        return cursor.fetchall() if _returns_rows(sql) else []
    except connection.dialect.loaded_dbapi.Error as error:
        raise _wrapped(connection, error) from error


def _wrapped(connection: Connection, error: Exception) -> Exception:
    """Return a plain cursor's error, as SQLAlchemy would have raised it."""
    dialect: Any = connection.dialect
    lost = dialect.is_disconnect(error, connection.connection, None)
    if lost:
        # SQLAlchemy replaces its pool's dead connections only once it has met one itself.
        with suppress(DBAPIError):
            connection.exec_driver_sql("SELECT 1")
    base = dialect.loaded_dbapi.Error
    return DBAPIError.instance(
        None, None, error, base, connection_invalidated=lost, dialect=dialect
    )


class Database:
    """Statements are written as drivers/driver.py describes. Every error is a SaysoError."""

    def __init__(self, source: str | URL | Engine, limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self.url = parse_url(source.url if isinstance(source, Engine) else source)
        host_engine = source if isinstance(source, Engine) else None
        self.driver = driver_for(self.url)(self.url, host_engine, self.limits)
        self.engine, self.close = self.driver.engine, self.driver.close
        self.is_postgres = self.url.get_backend_name() == "postgresql"
        self._together = lru_cache(64)(self.driver.together)

    def check(self) -> None:
        """Connect once, and say what to change if that fails."""
        try:
            with self.driver.autocommit.connect() as connection:
                self.run(connection, "SELECT 1")
        except SQLAlchemyError as error:
            # No row is involved yet, so the database's own words are safe.
            cause = redact(str(getattr(error, "orig", error)).strip().splitlines()[0])
            place = self.url.set(drivername=self.url.get_backend_name(), query={})
            raise Unavailable(
                f"Cannot reach the database at {place}: {cause}. Check SAYSO_DATABASE_URL."
            ) from None

    def run(self, connection: Connection, statement: str, /, **parameters: Any) -> Rows:
        """Run a statement in a transaction that is open."""
        return fetch(connection, self.driver.render(statement), parameters)

    def append(
        self, connection: Connection, table: str, columns: Sequence[str], rows: Iterable[Rows]
    ) -> None:
        """Insert many rows into one of Sayso's tables, in a transaction that is open."""
        cursor = connection.connection.cursor()
        try:
            self.driver.append(cursor, table, columns, rows)
        except connection.dialect.loaded_dbapi.Error as error:
            raise _wrapped(connection, error) from error

    def read(self, statement: str, /, **parameters: Any) -> Rows:
        """Run a query by itself. It is tried again if its pooled connection had died."""
        try:
            return self._alone(nullcontext(), statement, parameters)
        except Unavailable:
            return self._alone(nullcontext(), statement, parameters)

    def write(self, statement: str, /, **parameters: Any) -> Rows:
        """Run and commit one statement, in one round trip."""
        return self._alone(self.driver.turn_to_write(), statement, parameters)

    def write_together(
        self,
        connection: Connection | None,
        statement: str,
        followers: tuple[str, ...],
        /,
        **parameters: Any,
    ) -> Rows:
        """Run a write that returns the `id` of runs, and further writes for just those runs.

        Each follower has `{only}` where a condition on its `run_id` goes. All commit or none do.
        """
        first, *rest = self._together(statement, followers)
        if connection is None and not rest:
            return self.write(first, **parameters)
        with nullcontext(connection) if connection else self.transaction() as opened:
            moved = self.run(opened, first, **parameters)
            for follower in rest:
                self.run(opened, follower, moved=as_json([row[0] for row in moved]), **parameters)
        return moved

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commit when the block ends, unless it raises."""
        turn = self.driver.turn_to_write()
        with self._connect(self.engine, turn) as connection, connection.begin():
            yield connection

    @contextmanager
    def rehearsal(self, requester: str = "", run_id: str = "") -> Iterator[Connection]:
        """Open a transaction with a batch's limits, which is always rolled back."""
        with self._connect(self.engine, self.driver.turn_to_write()) as connection:
            begin = f"SELECT {self.driver.rehearsal_mark}, {self.driver.batch_settings}"
            (begun,) = self.run(connection, begin, requester=requester, run_id=run_id)
            connection.info[SERVER_PROCESS] = begun[0]
            yield connection
            self.driver.roll_back(connection)

    @contextmanager
    def reading(self, requester: str = "", run_id: str = "") -> Iterator[Connection]:
        """Open a transaction in which the database itself refuses writes."""
        with (
            self._connect(self.engine, nullcontext()) as connection,
            self.driver.read_only(connection),
        ):
            begin = f"SELECT {self.driver.reading_mark}, {self.driver.batch_settings}"
            self.run(connection, begin, requester=requester, run_id=run_id)
            try:
                yield connection
            except (SQLAlchemyError, ReadOnly) as cause:
                if not isinstance(cause, ReadOnly) and not isinstance(translate(cause), ReadOnly):
                    raise
                # This is no failover: it was Sayso that made the transaction read-only.
                message = "The database refused: a look-up tried to write."
                raise SaysoError(Code.DATABASE_ERROR, message) from None

    @contextmanager
    def between_commits(self, tenant: str) -> Iterator[Connection]:
        """Open a transaction that waits for the tenant's commits, and holds back new ones."""
        # An incident may have restarted the database. A failure here replaces the dead connections.
        with suppress(Unavailable), self.reading():
            pass
        with self.transaction() as connection:
            self.lock_tenant(connection, tenant)
            yield connection

    def check_writable(self) -> None:
        self.read(self.driver.write_probe)

    def lock_tenant(self, connection: Connection, tenant: str, *, shared: bool = False) -> None:
        """Unless it is shared, the lock waits for the tenant's commits and holds back new ones."""
        lock = self.driver.tenant_lock(shared=shared)
        self.run(connection, f"SELECT {lock}", lock=tenant_lock_key(tenant))

    def _alone(
        self, turn: AbstractContextManager[object], statement: str, parameters: dict[str, Any]
    ) -> Rows:
        with self._connect(self.driver.autocommit, turn) as connection:
            return self.run(connection, statement, **parameters)

    @contextmanager
    def _connect(
        self, engine: Engine, turn: AbstractContextManager[object]
    ) -> Iterator[Connection]:
        try:
            with turn, engine.connect() as connection:
                yield connection
        except (SQLAlchemyError, ReadOnly) as cause:
            error = cause if isinstance(cause, ReadOnly) else translate(cause)
            if isinstance(error, ReadOnly):
                engine.dispose()  # Only a new connection can reach the new primary.
            raise error from None
