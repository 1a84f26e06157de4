"""PostgreSQL, reached directly or through a pooler in transaction mode."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, text
from sqlalchemy.exc import DBAPIError

from sayso_core.errors import Code, Contended, ReadOnly, SaysoError, Unavailable
from sayso_core.limits import Limits
from sayso_storage.drivers.driver import DIRECT_FETCH, Driver
from sayso_storage.drivers.libpq import Libpq
from sayso_storage.drivers.text_search import TsVector

# With these, a server that vanishes is noticed even while a statement waits for its reply.
_TCP = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
}
# The server converts text. Left to a database in SQL_ASCII, psycopg would return bytes.
_CONNECTION = {**_TCP, "client_encoding": "utf8"}

# Each rehearsal shares this advisory lock, so that any worker can tell one from the app.
REHEARSAL_LOCK = 0x5A151

_CONTENTION = {"40001", "40P01", "55P03"}
_OUT_OF_TIME = {"57014", "25P03"}
_OUTAGE = ("08", "53", "57P")
_UNTRANSLATABLE = "22P05"
_VIOLATIONS = {
    "23502": "not-null",
    "23503": "foreign key",
    "23505": "unique",
    "23514": "check",
    "23P01": "exclusion",
}
_MEANINGS = {
    "23503": "A row of {} would refer to a row that is deleted or does not exist.",
    "23505": "Another row of {} already has that value.",
}
_CAUSES = {
    "22001": "a value is too long for its column",
    "22003": "a number is out of range for its column",
    "22021": "some stored text is not valid UTF-8, and the database declares no encoding",
    "55000": "an object is not ready, as is a materialized view before REFRESH MATERIALIZED VIEW",
    "25P02": "an action carried on after an SQL error",
    "42501": "the database role lacks a grant",
    "P0001": "a trigger raised an exception",
}


class Postgres(Driver):
    names = ("postgresql", "postgres")
    now = "date_part('epoch', statement_timestamp())"
    rows_written = """
        SELECT sum(pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid)
                   + pg_stat_get_xact_tuples_deleted(oid))
        FROM pg_class WHERE relkind = 'r' AND relpersistence <> 't' AND oid >= 16384"""
    is_installed = (
        "SELECT 1 FROM pg_tables WHERE (schemaname, tablename) = ('sayso', 'alembic_version')"
    )
    # A write of no rows takes no row lock, and a read-only server still refuses it.
    write_probe = "UPDATE sayso.halts SET reason = reason WHERE false"
    # A publication of a schema is found through pg_depend, which every version has.
    covering_publications = """
        SELECT pubname FROM pg_publication WHERE puballtables OR oid IN (
            SELECT published.refobjid
            FROM pg_depend AS published JOIN pg_depend AS member USING (classid, objid)
            WHERE published.refclassid = CAST('pg_publication' AS regclass)
              AND member.refclassid = CAST('pg_namespace' AS regclass)
              AND member.refobjid = to_regnamespace('sayso'))
        ORDER BY pubname"""
    has_roles = True
    # Behind a pooler, only the server knows which process serves a transaction.
    rehearsal_mark = f"pg_backend_pid(), pg_advisory_xact_lock_shared({REHEARSAL_LOCK}, 0)"
    reading_mark = "set_config('transaction_read_only', 'on', true)"
    text_search = TsVector()
    erase_from_audit = ("SELECT sayso.erase_from_audit(:erasure, :id, :detail)",)

    @staticmethod
    def checked_url(url: URL) -> URL:
        return url.set(drivername="postgresql+psycopg")

    def _open(self, url: URL, host_engine: Engine | None) -> list[Engine]:
        lock, batch = int(self.limits.lock_timeout * 1000), int(self.limits.batch_deadline * 1000)
        settings = {
            # A frozen worker must not keep its row locks.
            "lock_timeout": lock,
            "statement_timeout": batch,
            "idle_in_transaction_session_timeout": batch,
            # Rows are kept as PostgreSQL's text, which other values would round or respell.
            "extra_float_digits": 3,
            "DateStyle": "ISO",
        }
        values = {name: f"'{value}'" for name, value in settings.items()}
        # The app's audit triggers can read who asked.
        values |= {"sayso.requester": ":requester", "sayso.run_id": ":run_id"}
        self.batch_settings = ", ".join(f"set_config('{k}', {v}, true)" for k, v in values.items())
        if host_engine:
            self.engine = host_engine.execution_options(isolation_level="READ COMMITTED")
            self.autocommit = host_engine.execution_options(isolation_level="AUTOCOMMIT")
            return []
        self.engine = _engine(url, self.limits, for_record=False)
        self.autocommit = _engine(url, self.limits, for_record=True)
        return [self.engine, self.autocommit]

    def _in(self, parameter: str) -> str:
        return f"= ANY(ARRAY(SELECT json_array_elements_text(CAST({parameter} AS json))))"

    def _rows(self, parameter: str, *columns: str) -> str:
        return f"json_to_recordset(CAST({parameter} AS json)) AS given({', '.join(columns)})"

    def _lock(self, clause: str) -> str:
        return clause

    def _for_cursor(self, statement: str) -> str:
        return text(statement).compile(dialect=self.engine.dialect).string

    def tenant_lock(self, *, shared: bool) -> str:
        return "pg_advisory_xact_lock_shared(:lock)" if shared else "pg_advisory_xact_lock(:lock)"

    def together(self, statement: str, followers: Sequence[str]) -> Sequence[str]:
        only = "run_id = ANY(ARRAY(SELECT id FROM moved))"
        writes = (f", then_{n} AS ({write.format(only=only)})" for n, write in enumerate(followers))
        return [f"WITH moved AS ({statement}){''.join(writes)} SELECT * FROM moved"]

    def append(
        self, cursor: Any, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
    ) -> None:
        with cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def turn_to_write(self) -> AbstractContextManager[object]:
        return nullcontext()

    @contextmanager
    def read_only(self, connection: Connection) -> Iterator[None]:
        yield
        self.roll_back(connection)

    @contextmanager
    def refusing_writes(self, connection: Connection) -> Iterator[None]:
        connection.exec_driver_sql(
            "SAVEPOINT sayso_no_writes; SET LOCAL transaction_read_only = on"
        )
        yield
        # Releasing a savepoint ends its read-only mode.
        connection.exec_driver_sql("RELEASE sayso_no_writes")

    def roll_back(self, connection: Connection) -> None:
        """This goes past psycopg, whose own rollback would throw away every prepared statement."""
        if pgconn := getattr(connection.connection.driver_connection, "pgconn", None):
            pgconn.exec_(b"ROLLBACK")

    @staticmethod
    def explain(error: DBAPIError) -> SaysoError:
        diagnosis = getattr(error.orig, "diag", None)
        state = getattr(diagnosis, "sqlstate", None) or ""
        if state in _CONTENTION:
            return Contended(f"The rows are locked by another transaction (SQLSTATE {state}).")
        if getattr(diagnosis, "source_function", None) == "RevalidateCachedQuery":
            return Contended("A table was altered after its statement was prepared.")
        if state == "25006":
            return ReadOnly()
        if state in _OUT_OF_TIME:
            return SaysoError(Code.DEADLINE, "The batch ran past its deadline in the database.")
        lost = not state and type(error).__name__ in ("OperationalError", "InterfaceError")
        if lost or error.connection_invalidated or state.startswith(_OUTAGE):
            return Unavailable("The database cannot be reached.")
        if diagnosis and state.startswith("23"):
            name = diagnosis.constraint_name or diagnosis.column_name
            place = f" on {diagnosis.table_name}" if diagnosis.table_name else ""
            kind = _VIOLATIONS.get(state, "integrity")
            message = f"The change violates the {kind} constraint {name}{place} (SQLSTATE {state})."
            if meaning := _MEANINGS.get(state):
                message = f"{meaning.format(diagnosis.table_name or 'a table')} {message}"
            return SaysoError(Code.CONSTRAINT_VIOLATED, message)
        if state == _UNTRANSLATABLE:
            return SaysoError(
                Code.INVALID_REQUEST,
                "The text holds a character that the database's encoding cannot store, such as a "
                "curly quotation mark or an emoji. Retype it, or convert the database to UTF8.",
            )
        cause = _CAUSES.get(state, type(error.orig).__name__)
        return SaysoError(Code.DATABASE_ERROR, f"The database refused: {cause} (SQLSTATE {state}).")


def _engine(url: URL, limits: Limits, *, for_record: bool) -> Engine:
    """The record's statements commit one by one. Batches get real transactions."""
    engine = create_engine(
        url,
        hide_parameters=True,
        isolation_level="AUTOCOMMIT" if for_record else "READ COMMITTED",
        # Connections open as they are needed. An overflow would close each one on its return.
        pool_size=2 * limits.threads if for_record else 2 * limits.threads + 4,
        max_overflow=0,
        pool_use_lifo=True,
        connect_args={key: value for key, value in _CONNECTION.items() if key not in url.query},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, pooled: Any) -> None:
        # A pooler invents the process id that it announces. Behind one, no state may be kept
        # on the connection, prepared statements included.
        (pid,) = connection.execute("SELECT pg_backend_pid()").fetchone()
        if pid != connection.info.backend_pid:
            connection.prepare_threshold = None
        else:
            connection.prepare_threshold = 1
        if connection.prepare_threshold and for_record:
            # A plan that was cached while the record was small would scan it once it is large.
            for feature in ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit"):
                connection.execute(f"SET {feature} = off")
            connection.execute("SET plan_cache_mode = force_generic_plan")
        connection.commit()
        pooled.info[DIRECT_FETCH] = Libpq(connection).fetch

    return engine
