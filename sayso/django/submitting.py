"""`client.submit(..., db=django.db.connection)`: a run that starts only if the view commits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import psycopg
from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils.connection import ConnectionProxy
from sqlalchemy import Connection, Engine, create_engine
from sqlalchemy.exc import DBAPIError

from sayso_runs.callers_transaction import joining
from sayso_storage.drivers import translate

_DIALECTS = {"postgresql": "postgresql+psycopg://", "sqlite": "sqlite://"}


def register() -> None:
    joining.register(BaseDatabaseWrapper, _joining)
    joining.register(ConnectionProxy, _joining)


@contextmanager
def _joining(db: Any, after_commit: Callable[[], None]) -> Iterator[Connection]:
    """Outside a transaction, `atomic` makes one. Inside, it keeps a failure from spoiling it."""
    with transaction.atomic(using=db.alias):
        borrowed: Any = _Borrowed(db.connection, db.vendor)
        try:
            yield Connection(_engine(db.vendor), borrowed)
        except DBAPIError as error:
            raise translate(error) from None
        transaction.on_commit(after_commit, using=db.alias)


@cache
def _engine(vendor: str) -> Engine:
    """It only gives its dialect, and never connects."""
    return create_engine(_DIALECTS[vendor], hide_parameters=True)


class _Borrowed:
    """Django's connection, as far as Sayso's own statements need it."""

    is_valid = False  # So SQLAlchemy never ends its transaction, or closes it after an error.

    def __init__(self, driver: Any, vendor: str) -> None:
        self._driver, self._vendor = driver, vendor
        self.info: dict[str, Any] = {}  # A pooled connection has this, and psycopg's is another.

    def cursor(self) -> Any:
        return self._driver.cursor() if self._vendor == "sqlite" else psycopg.Cursor(self._driver)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._driver, name)
