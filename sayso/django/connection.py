"""A Django connection that is a batch's transaction, and so is inside `atomic` from the start."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NoReturn

from django.apps import apps
from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from psycopg import ServerCursor
from psycopg.adapt import AdaptersMap

from sayso.django.tables import columns_with_callable_defaults
from sayso_changes.capture.sessions import GuardedConnection
from sayso_core.errors import Misconfigured

_INSERT = re.compile(r'INSERT (?:OR IGNORE )?INTO "(.+?)" ')


def joined_wrapper(own: Any, guard: GuardedConnection) -> "JoinedWrapper":
    if own.vendor != guard.connection.dialect.name:
        raise Misconfigured(
            f"Django's database {own.alias!r} is {own.display_name}, and Sayso's is not. "
            "Give both the same database."
        )
    backend = own.backend if isinstance(own, JoinedWrapper) else type(own)
    wrapper: JoinedWrapper = _joined_class(backend)(own.settings_dict, own.alias)
    wrapper.join(guard)
    return wrapper


@cache
def _joined_class(backend: type) -> type:
    return type(backend.__name__, (JoinedWrapper, backend), {"backend": backend})


class JoinedWrapper(BaseDatabaseWrapper):  # type: ignore[misc]
    """This is mixed in ahead of the class of the app's own backend."""

    backend: type
    connection: Any
    is_batch_connection = True  # The guard against other connections looks for this.

    def join(self, guard: GuardedConnection) -> None:
        self.guard = guard
        self.in_atomic_block = True
        self.execute_wrappers.append(self._checked)

    def leave(self) -> None:
        """Django refuses to connect in this state, so a reference that was kept is of no use."""
        self.connection, self.closed_in_transaction = None, True

    def connect(self) -> None:
        """Django calls this at the first statement, so a batch without one pays nothing."""
        self.guard.session()  # From here on, the guard watches the transaction.
        self.connection = _DriverConnection(self.guard)
        if self.vendor == "sqlite":
            self._define_functions()
        else:
            self._use_django_adapters()

    def close(self) -> None:
        """The connection is Sayso's to close, whoever tidies Django's connections."""

    def make_cursor(self, cursor: Any) -> CursorWrapper:
        return _Cursor(cursor, self)

    make_debug_cursor = make_cursor  # Django's log of queries would hold hidden values.

    def _define_functions(self) -> None:
        from django.db.backends.sqlite3._functions import register

        if not (kept := self.guard.connection.info).get("django_functions"):
            register(self.connection)
            kept["django_functions"] = True

    def _use_django_adapters(self) -> None:
        from django.db.backends.postgresql.base import Cursor, ServerBindingCursor
        from django.db.backends.postgresql.psycopg_any import get_adapters_template

        binds_on_server = self.settings_dict["OPTIONS"].get("server_side_binding") is True
        cursor_class = ServerBindingCursor if binds_on_server else Cursor
        connection = self.connection
        connection.adapters = AdaptersMap(get_adapters_template(settings.USE_TZ, self.timezone))
        connection.cursor = _cursors(connection, cursor_class)
        if apps.is_installed("django.contrib.postgres"):
            from django.contrib.postgres.signals import register_type_handlers

            register_type_handlers(self)

    def _checked(self, execute: Callable[..., Any], sql: Any, *rest: Any) -> Any:
        text = sql if isinstance(sql, str) else sql.as_string(self.connection)
        self.guard.check_sql(text)
        if insert := _INSERT.match(text):
            self.guard.defaulted.update(columns_with_callable_defaults(insert[1]))
        return execute(sql, *rest)


def _cursors(connection: Any, cursor_class: type) -> Callable[..., Any]:
    def cursor(name: str = "", **options: Any) -> Any:
        return ServerCursor(connection, name, **options) if name else cursor_class(connection)

    return cursor


class _DriverConnection:
    """The driver's connection as Django sees it. What Django sets on it does not reach Sayso."""

    def __init__(self, guard: GuardedConnection) -> None:
        self._guard, self._driver = guard, guard.connection.connection.driver_connection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._driver, name)

    def commit(self) -> NoReturn:
        self._guard.refuse("end its transaction")

    rollback = close = commit


class _Cursor(CursorWrapper):  # type: ignore[misc]
    """It notes the hidden values that the app reads, to keep them out of results and errors."""

    _sql = ""

    def execute(self, sql: Any, params: Any = None) -> Any:
        self._sql = str(sql)
        return super().execute(sql, params)

    def fetchone(self) -> Any:
        return next(iter(self.fetchmany(1)), None)

    def fetchmany(self, *size: Any, **options: Any) -> Any:
        with self.db.wrap_database_errors:
            return self._noted(self.cursor.fetchmany(*size, **options))

    def fetchall(self) -> Any:
        with self.db.wrap_database_errors:
            return self._noted(self.cursor.fetchall())

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fetchone, None)

    def _noted(self, rows: list[Any]) -> list[Any]:
        guard = self.db.guard
        if rows and guard.concealer.names:
            names = [column[0] for column in self.cursor.description]
            guard.concealer.note_rows(guard.ctx, self._sql, names, rows)
        return rows
