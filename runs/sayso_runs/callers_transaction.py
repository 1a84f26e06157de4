"""Joining the transaction that a caller passes to `submit` as `db`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import singledispatch
from typing import Any

from sqlalchemy import Connection, event
from sqlalchemy.orm import Session, SessionTransaction

from sayso_core.errors import Code, SaysoError

_PENDING = "sayso_pending_runs"


@singledispatch
def joining(db: Any, afterwards: Callable[[], None]) -> AbstractContextManager[Connection]:
    """Give the connection of `db`, and have `afterwards` called once it may have committed."""
    raise SaysoError(
        Code.INVALID_REQUEST,
        "`db` must be SQLAlchemy's Session or Connection, or after sayso.django.install(app), "
        f"Django's connection. It is a {type(db).__name__}.",
    )


@joining.register
def _connection(db: Connection, _: Callable[[], None]) -> AbstractContextManager[Connection]:
    """A bare connection has no event after its commit, so a sweeper starts its runs."""
    return nullcontext(db)


@joining.register
def _session(db: Session, afterwards: Callable[[], None]) -> AbstractContextManager[Connection]:
    connection = db.connection()
    if _PENDING not in db.info:
        event.listen(db, "after_transaction_end", _call_pending)
    db.info.setdefault(_PENDING, []).append(afterwards)
    return nullcontext(connection)


def _call_pending(db: Session, transaction: SessionTransaction) -> None:
    while transaction.parent is None and db.info[_PENDING]:
        db.info[_PENDING].pop(0)()
