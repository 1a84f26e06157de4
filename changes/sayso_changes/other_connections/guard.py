"""Stopping an action that writes through a connection other than the batch's own.

Such a write would commit during the rehearsal, before anyone has approved it. This guard catches
that mistake in SQLAlchemy and in Django. It is no sandbox.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, NoReturn

from sqlalchemy import Connection, Dialect, Engine, Pool, event

from sayso_changes.capture.sql_text import only_reads
from sayso_changes.other_connections.cursors import CheckedCursor, check_statements
from sayso_changes.other_connections.threads import Offspring, current_offspring
from sayso_core.errors import Code, SaysoError

_READ_ONLY_TRANSACTION = "25006"  # PostgreSQL refuses a write with this SQLSTATE.


class _Other(NamedTuple):
    name: str
    remedy: str


_SQLALCHEMY = _Other("another SQLAlchemy connection", "Write through ctx.db or ctx.async_db.")
_DJANGO = _Other(
    "Django's connection",
    "After sayso.django.install(app), Django's ORM writes in the batch's own transaction, unless "
    "it is called on a thread of the action's own making.",
)

# The guard comes with a function that says whether it still holds on this thread.
_guard: ContextVar["tuple[OtherWritersRefused, Callable[[], bool]] | None"] = ContextVar(
    "sayso_guard", default=None
)


def _always() -> bool:
    return True


def _current_guard() -> "OtherWritersRefused | None":
    found = _guard.get()
    return found[0] if found and found[1]() else None


@cache
def watch_engines() -> None:
    """Listen to every SQLAlchemy engine. Outside an action, a listener only reads one variable."""
    for name in ("do_execute", "do_executemany", "do_execute_no_params"):
        event.listen(Engine, name, _listener(name))
    event.listen(Pool, "checkout", _on_checkout)


class OtherWritersRefused:
    """Inside the block, the action's other connections may only read."""

    def __init__(self, action: str, connection: Connection) -> None:
        self._action, self.own = action, connection.connection.driver_connection
        self.refusal: SaysoError | None = None

    def __enter__(self) -> None:
        _watch_django()
        offspring = Offspring(self._on_another_thread)
        self._entered = offspring, _guard.set((self, _always)), current_offspring.set(offspring)

    def __exit__(self, *_: object) -> None:
        offspring, guard_token, offspring_token = self._entered
        del self._entered  # The offspring refers back to this guard.
        _guard.reset(guard_token)
        current_offspring.reset(offspring_token)
        offspring.release()
        if self.refusal:  # The action may have caught it, or wrapped it in its own error.
            raise self.refusal from None

    @contextmanager
    def _on_another_thread(self, holds: Callable[[], bool]) -> Iterator[None]:
        _watch_django()
        token = _guard.set((self, holds))
        try:
            yield
        finally:
            _guard.reset(token)

    @contextmanager
    def reading(self, driver: Any, sql: str, other: _Other) -> Iterator[None]:
        if not only_reads(sql):
            self._refuse(other)
        # A query can call a function that writes, which only the server can tell.
        may_call = "(" in sql and type(driver).__module__.startswith("psycopg")
        try:
            with _read_only(driver) if may_call and "select" in sql.lower() else nullcontext():
                yield
        except Exception as error:
            cause = error.__cause__ or error  # Django wraps the driver's error
            state = getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None)
            if state == _READ_ONLY_TRANSACTION:
                self._refuse(other)
            raise

    def _refuse(self, other: _Other) -> NoReturn:
        self.refusal = SaysoError(
            Code.ACTION_FAILED,
            f"{self._action} tried to write through {other.name}, where the write would commit "
            "without an approval. It was stopped, and nothing was changed. "
            f"{other.remedy} Put a write to another database in ctx.after_commit.",
        )
        raise self.refusal


@contextmanager
def _read_only(driver: Any) -> Iterator[None]:
    """Have PostgreSQL refuse writes for one statement, and leave the connection as it was."""
    start, keep, drop = (
        "SAVEPOINT sayso_guard; SET LOCAL transaction_read_only = on",
        "RELEASE sayso_guard",
        "ROLLBACK TO sayso_guard; RELEASE sayso_guard",
    )
    if driver.autocommit and not driver.info.transaction_status:
        start, keep, drop = "BEGIN READ ONLY", "COMMIT", "ROLLBACK"
    with driver.cursor() as cursor:
        cursor.execute(start)
        try:
            yield
        except Exception:
            cursor.execute(drop)
            raise
        cursor.execute(keep)


def _listener(name: str) -> Callable[..., bool]:
    def execute(cursor: Any, sql: str, *rest: Any) -> bool:
        """Return True if the statement has been run here, as SQLAlchemy asks."""
        if (guard := _current_guard()) is None:
            return False
        driver = getattr(cursor, "connection", None)
        # SQLAlchemy's own first queries have no context.
        if driver is guard.own or rest[-1] is None:
            return False
        dialect: Dialect = rest[-1].dialect
        cursor = cursor.plain if isinstance(cursor, CheckedCursor) else cursor
        with guard.reading(driver, sql, _SQLALCHEMY):
            getattr(dialect, name)(cursor, sql, *rest)
        return True

    return execute


def _on_checkout(driver: Any, _: Any, pooled: Any) -> None:
    """An async engine's connection is left alone, since its statements are not sent by a call."""
    if _current_guard() and pooled.driver_connection is driver:
        check_statements(pooled, driver, _reading_raw)


def _reading_raw(driver: Any, sql: str) -> AbstractContextManager[None]:
    guard = _current_guard()
    if guard is None or driver is guard.own:
        return nullcontext()
    return guard.reading(driver, sql, _SQLALCHEMY)


def _watch_django() -> None:
    """If the app has not imported Django, there is nothing to guard."""
    database = sys.modules.get("django.db")
    if database is None or not sys.modules["django.conf"].settings.configured:
        return
    # Django has connections for each thread, and an action may hand work to another one.
    import_module("django.db.backends.signals").connection_created.connect(_wrap_django)
    for connection in database.connections.all(initialized_only=True):
        _wrap_django(connection)


def _wrap_django(connection: Any, **_: Any) -> None:
    wrappers = connection.execute_wrappers
    if _django_wrapper not in wrappers and not getattr(connection, "is_batch_connection", False):
        wrappers.insert(0, _django_wrapper)  # Django takes the app's own wrappers off the end.


def _django_wrapper(
    execute: Callable[..., Any], sql: Any, parameters: Any, many: bool, context: Any
) -> Any:
    guard, driver = _current_guard(), context["connection"].connection
    with guard.reading(driver, str(sql), _DJANGO) if guard else nullcontext():
        return execute(sql, parameters, many, context)
