"""Putting a batch's connection in the place of Django's own, for the length of a block."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import django.db
from django.db import close_old_connections, connections
from dramatiq import Middleware
from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from sayso.django.connection import JoinedWrapper, joined_wrapper
from sayso_changes.capture.sessions import GuardedConnection
from sayso_core.actions.context import Context, OnCommit
from sayso_core.errors import Code, Misconfigured, SaysoError

# Django passes these to psycopg. Its other parameters are libpq's, which a URL can hold.
_NOT_LIBPQ = ("cursor_factory", "context", "prepare_threshold")

_joined: ContextVar[JoinedWrapper | None] = ContextVar("sayso_django", default=None)


def current_context() -> Context | None:
    """Return the `ctx` of the action that is running, for code that is not handed it."""
    wrapper = _joined.get()
    return wrapper.guard.ctx if wrapper else None


def current_alias() -> str | None:
    """Django's name for the database that a batch has taken the place of."""
    wrapper = _joined.get()
    return wrapper.alias if wrapper else None


class Django:
    def __init__(self, alias: str) -> None:
        self._alias = alias

    def database_url(self) -> URL:
        """This is read when the app starts, since Django's test runner renames the database."""
        own = connections[self._alias]
        if own.vendor == "sqlite":
            if own.is_in_memory_db():
                raise Misconfigured(
                    "Django's database is in memory, where Sayso cannot reach it. For tests, "
                    'name a file in DATABASES: "TEST": {"NAME": "test.sqlite3"}.'
                )
            return URL.create("sqlite", database=str(own.settings_dict["NAME"]))
        if own.vendor != "postgresql":
            raise Misconfigured(f"Sayso works with PostgreSQL and SQLite, not {own.display_name}.")
        given = {k: str(v) for k, v in own.get_connection_params().items() if k not in _NOT_LIBPQ}
        if role := own.settings_dict["OPTIONS"].get("assume_role"):
            given["options"] = f"{given.get('options', '')} -c role={role}".strip()
        user, password, name = (given.pop(key, None) for key in ("user", "password", "dbname"))
        return URL.create("postgresql", user, password, database=name, query=given)

    def settings(self) -> Mapping[str, str]:
        """Django takes each time that it reads to be in its connection's zone, without looking."""
        zone = connections[self._alias].timezone_name
        return {"timezone": zone} if zone else {}

    @contextmanager
    def joined(self, guard: GuardedConnection) -> Iterator[None]:
        own = connections[self._alias]
        connections[self._alias] = wrapper = joined_wrapper(own, guard)
        token = _joined.set(wrapper)
        try:
            yield
        finally:
            _joined.reset(token)
            connections[self._alias] = own
            wrapper.leave()

    @contextmanager
    def calling(self, guard: GuardedConnection) -> Iterator[None]:
        wrapper = connections[self._alias]
        try:
            yield
        except django.db.Error as error:
            # The driver's text can hold a row, so it is reported as SQLAlchemy's would be.
            base = guard.connection.dialect.loaded_dbapi.Error
            if not isinstance(cause := error.__cause__, base):
                raise
            converted = DBAPIError.instance(None, None, cause, base, hide_parameters=True)
            raise converted.with_traceback(error.__traceback__) from None
        if wrapper.needs_rollback:
            raise SaysoError(
                Code.ACTION_FAILED,
                f"{guard.action} carried on after Django had marked its transaction for rollback. "
                "Put a statement that may fail in `with transaction.atomic():`.",
            )
        # Django has dropped the callbacks of savepoints that were rolled back.
        for _, callback, _ in wrapper.run_on_commit:
            guard.ctx.after_commit(OnCommit(callback))
        wrapper.run_on_commit = []


class CloseOldConnections(Middleware):
    """Effects and callbacks use Django's own connections, which it tends only around requests."""

    def before_process_message(self, *_: Any, **__: Any) -> None:
        close_old_connections()

    after_process_message = before_process_message
