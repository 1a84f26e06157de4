"""The app's database: single statements for the record, and transactions for batches."""

import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from sayso_core.errors import Contended, Unavailable
from sayso_core.limits import Limits
from sayso_core.text.redaction import redact
from sayso_storage.dialects import for_postgres, for_sqlite
from sayso_storage.engines import parse_url, postgres_engine, sqlite_engine
from sayso_storage.spares import Spares
from sayso_storage.sql_errors import translate

Rows = Sequence[Any]


def as_json(value: Any) -> str:
    """A parameter for `$in` or `$rows`."""
    return orjson.dumps(value).decode()


@cache
def _returns_rows(sql: str) -> bool:
    return "RETURNING" in sql or sql.lstrip().startswith(("SELECT", "WITH"))


def tenant_lock_key(tenant: str) -> int:
    """Commits share this advisory lock. Halt and revocation take it alone."""
    return (0x5A150 << 32) | zlib.crc32(tenant.encode())


class Database:
    """Raises SaysoError for whatever goes wrong, never the driver's exception."""

    def __init__(self, source: str | URL | Engine, limits: Limits | None = None) -> None:
        self.limits = limits = limits or Limits()
        self.url = parse_url(source.url if isinstance(source, Engine) else source)
        self.is_postgres = self.url.get_backend_name() == "postgresql"
        self.render = for_postgres if self.is_postgres else for_sqlite
        self._sqlite_writer = threading.RLock()
        self._owned: list[Engine] = []
        self.engine: Engine
        self._record: Engine
        most_spares = 0
        if not self.is_postgres:
            # Even beside the app's own engine, whose transaction handling is unknown.
            self.engine = sqlite_engine(self.url, limits)
            self._record = self.engine.execution_options(begin=None)
            self._owned = [self.engine]
        elif isinstance(source, Engine):
            self.engine = source.execution_options(isolation_level="READ COMMITTED")
            self._record = source.execution_options(isolation_level="AUTOCOMMIT")
        else:
            self.engine = postgres_engine(self.url, limits, for_record=False)
            self._record = postgres_engine(self.url, limits, for_record=True)
            self._owned = [self.engine, self._record]
            most_spares = limits.threads // 2
        self._spares = Spares[Connection](most_spares, Connection.close)

    def check(self) -> None:
        """Connect once, and say what to change if that fails."""
        try:
            with self._record.connect() as connection:
                self.run(connection, "SELECT 1")
        except SQLAlchemyError as error:
            # No row is involved yet, so the driver's words are safe.
            cause = redact(str(getattr(error, "orig", error)).strip().splitlines()[0])
            place = self.url.set(drivername=self.url.get_backend_name(), query={})
            raise Unavailable(
                f"Cannot reach the database at {place}: {cause}. Check SAYSO_DATABASE_URL."
            ) from None

    def run(self, connection: Connection, statement: str, /, **parameters: Any) -> Rows:
        """Run a statement, written as `dialects` describes, in a transaction that is open."""
        sql, cursor = self.render(statement), None
        if not connection.in_transaction():
            connection.begin()
        # On the driver's cursor, since SQLAlchemy's results would double each statement's cost.
        try:
            cursor = connection.connection.cursor()
            cursor.execute(sql, parameters)
            return cursor.fetchall() if _returns_rows(sql) else []
        except connection.dialect.loaded_dbapi.Error as error:
            connection._handle_dbapi_exception(error, sql, None, cursor, None)

    def read(self, statement: str, /, **parameters: Any) -> Rows:
        """Run a query by itself. It is tried again if its pooled connection had died."""
        try:
            return self._alone(statement, parameters)
        except Unavailable:
            return self._alone(statement, parameters)

    def write(self, statement: str, /, **parameters: Any) -> Rows:
        """Run and commit one statement, which on PostgreSQL costs one round trip."""
        if self.is_postgres:
            return self._alone(statement, parameters)
        with self.transaction() as connection:
            return self.run(connection, statement, **parameters)

    def _alone(self, statement: str, parameters: dict[str, Any]) -> Rows:
        try:
            connection = self._spares.take() or self._record.connect()
            try:
                rows = self.run(connection, statement, **parameters)
            except BaseException:
                connection.close()
                self._spares.release_all()
                raise
        except SQLAlchemyError as error:
            raise translate(error) from None
        self._spares.keep(connection)
        return rows

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commits when the block ends, unless it raises."""
        with self._connect(self.engine, self._one_writer()) as connection, connection.begin():
            yield connection

    @contextmanager
    def rehearsal(self) -> Iterator[Connection]:
        """A transaction with the batch's timeouts that is always rolled back."""
        with self._connect(self.engine, self._one_writer()) as connection:
            connection.begin()
            if self.is_postgres:
                self.run(connection, f"SELECT {self.timeouts()}")
            yield connection
            self._roll_back(connection)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A transaction in which the database itself refuses writes."""
        with self._connect(self.engine, nullcontext()) as connection:
            if self.is_postgres:
                read_only = "set_config('transaction_read_only', 'on', true)"
                self.run(connection, f"SELECT {read_only}, {self.timeouts()}")
                yield connection
                self._roll_back(connection)
                return
            driver: Any = connection.connection.driver_connection
            connection.execution_options(begin="BEGIN").begin()
            driver.execute("PRAGMA query_only = ON")
            try:
                yield connection
            finally:
                driver.execute("PRAGMA query_only = OFF")

    def _roll_back(self, connection: Connection) -> None:
        """Past psycopg, whose own rollback would throw away every prepared statement."""
        if pgconn := getattr(connection.connection.driver_connection, "pgconn", None):
            pgconn.exec_(b"ROLLBACK")

    def timeouts(self) -> str:
        """Transaction-local settings, so that a frozen worker cannot keep its row locks."""
        lock, batch = int(self.limits.lock_timeout * 1000), int(self.limits.batch_deadline * 1000)
        return (
            f"set_config('lock_timeout', '{lock}', true), "
            f"set_config('statement_timeout', '{batch}', true), "
            f"set_config('idle_in_transaction_session_timeout', '{batch}', true), "
            # Rows are kept as PostgreSQL's text, which these would round or respell.
            "set_config('extra_float_digits', '3', true), set_config('DateStyle', 'ISO', true)"
        )

    def lock_tenant(self, connection: Connection, tenant: str, *, shared: bool = False) -> None:
        """Unless shared: wait for the tenant's commits in flight, and hold back new ones."""
        if self.is_postgres:
            function = "pg_advisory_xact_lock" + ("_shared" if shared else "")
            self.run(connection, f"SELECT {function}(:key)", key=tenant_lock_key(tenant))

    def close(self) -> None:
        self._spares.close()
        for engine in self._owned:
            engine.dispose()

    @contextmanager
    def _connect(self, engine: Engine, turn: AbstractContextManager[Any]) -> Iterator[Connection]:
        try:
            with turn, engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            raise translate(error) from None

    def _one_writer(self) -> AbstractContextManager[Any]:
        return nullcontext() if self.is_postgres else self._sqlite_turn()

    @contextmanager
    def _sqlite_turn(self) -> Iterator[None]:
        # SQLite's busy handler polls, so threads of one process queue here instead.
        if not self._sqlite_writer.acquire(timeout=self.limits.batch_deadline):
            raise Contended("The database is locked by another transaction.")
        try:
            yield
        finally:
            self._sqlite_writer.release()
