"""Opening connections with the settings that the promises depend on."""

from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from sayso_core.errors import Misconfigured
from sayso_core.limits import Limits

_EXAMPLES = "postgresql://user:password@host/name or sqlite:///file.db"
# So that a server which vanishes is noticed, even while a statement waits for its reply.
_TCP = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
}


def parse_url(text: str | URL) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise Misconfigured(f"SAYSO_DATABASE_URL is not a URL like {_EXAMPLES}.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise Misconfigured(f"Sayso does not run on {url.get_backend_name()}. Use {_EXAMPLES}.")
    if url.database in (None, "", ":memory:"):
        raise Misconfigured("An in-memory database cannot keep runs. Use sqlite:///file.db.")
    return url.set(drivername="sqlite")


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


def postgres_engine(url: URL, limits: Limits, *, for_record: bool) -> Engine:
    """The record's statements commit one by one. Batches get real transactions."""
    engine = create_engine(
        url,
        hide_parameters=True,
        isolation_level="AUTOCOMMIT" if for_record else "READ COMMITTED",
        # Opened as they are needed. Overflow would be closed on return, and opened again.
        pool_size=2 * limits.threads if for_record else 2 * limits.threads + 4,
        max_overflow=0,
        pool_use_lifo=True,
        connect_args={key: value for key, value in _TCP.items() if key not in url.query},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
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

    return engine
