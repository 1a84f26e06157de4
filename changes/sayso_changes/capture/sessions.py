"""`ctx.db`: an ORM session on the batch's connection that cannot end the batch's transaction."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any, NoReturn, Protocol, Self

from sqlalchemy import URL, Column, Connection, Executable, event
from sqlalchemy.orm import Session, SessionTransaction, sessionmaker

from sayso_changes.async_code.session import EXECUTE_EVENTS, BatchAsyncSession, await_statements
from sayso_changes.capture.sql_text import refused_verb
from sayso_changes.drivers.capture import CaptureDriver
from sayso_changes.tables.concealer import Concealer
from sayso_core.actions.context import Context
from sayso_core.errors import Code, SaysoError
from sayso_storage.database import Database

_GUARD = "sayso_guard"


class Framework(Protocol):
    """What Sayso asks of a framework whose own ORM is to work inside a batch."""

    def database_url(self) -> URL:
        """Return the framework's database, for an app that names no other."""

    def settings(self) -> Mapping[str, str]:
        """Return the settings of PostgreSQL's that the framework's ORM relies on."""

    def joined(self, guard: "GuardedConnection") -> AbstractContextManager[None]:
        """Inside the block, the ORM sends this thread's statements to the guarded connection."""

    def calling(self, guard: "GuardedConnection") -> AbstractContextManager[None]:
        """Enclose one function of the app's. A database's error leaves it as a DBAPIError."""


class _BatchSession(Session):
    """This is mixed in ahead of the app's own session class."""

    guard: "GuardedConnection"

    def get_bind(self, *_: Any, **__: Any) -> Connection:
        return self.guard.connection

    def begin(self, nested: bool = False) -> SessionTransaction:
        return super().begin(nested=True)

    def exec(self, statement: Any, **options: Any) -> Any:
        """SQLModel's method, so that its users need no sessionmaker to have it."""
        from sqlmodel.sql.expression import SelectOfScalar

        result = Session.execute(self, statement, **options)
        return result.scalars() if isinstance(statement, SelectOfScalar) else result

    def commit(self) -> None:
        self.flush()

    def rollback(self) -> None:
        self.guard.refuse("call rollback()")

    def close(self) -> None:
        self.guard.refuse("close ctx.db")

    reset = invalidate = close


class _PlainBatchSession(_BatchSession):
    """This serves an app that has no session class of its own."""

    def execute(self, statement: Any, params: Any = None, **options: Any) -> Any:
        """A session that holds nothing, and that nobody listens to, adds nothing but its cost."""
        events = self.dispatch
        is_heard = events.do_orm_execute or events.after_begin or events.after_transaction_create
        is_core = isinstance(statement, Executable) and not statement._propagate_attrs
        if is_core and not (is_heard or options or self.execution_options or self.in_transaction()):
            return self.guard.connection.execute(statement, params or {})
        return super().execute(statement, params, **options)


class BatchSessions:
    """How the sessions of actions are made. All listening is set up here, once."""

    def __init__(
        self,
        database: Database,
        maker: sessionmaker[Any] | None,
        concealer: Concealer,
        frameworks: Sequence[Framework] = (),
    ) -> None:
        self.concealer, self.frameworks, self.limits = concealer, frameworks, database.limits
        engine = database.engine
        # These are the dialect's events. One of the engine's own would slow every connection down.
        for name in EXECUTE_EVENTS:
            if not event.contains(engine, name, _before_sql):
                event.listen(engine, name, _before_sql, insert=True)
        await_statements(engine)
        # Listeners on the app's sessionmaker belong to its class, and reach subclasses.
        bases = (_BatchSession, maker.class_) if maker else (_PlainBatchSession,)
        self.session_class: type[_BatchSession] = type("BatchSession", bases, {})
        self.options: dict[str, Any] = {
            **(maker.kw if maker else {}),
            "binds": None,
            "twophase": False,
        }
        self.options["join_transaction_mode"] = "rollback_only"
        if concealer.names:
            event.listen(
                self.session_class,
                "loaded_as_persistent",
                lambda session, instance: concealer.remember(session.guard.ctx, instance),
            )
            event.listen(
                self.session_class,
                "do_orm_execute",
                lambda execution: concealer.learn(execution.session.guard.ctx, execution),
            )


class GuardedConnection:
    """While open, `ctx.db` works and the connection refuses to end its transaction."""

    def __init__(self, sessions: BatchSessions, connection: Connection, ctx: Context) -> None:
        self.connection, self.ctx, self._sessions = connection, ctx, sessions
        self.concealer, self.frameworks = sessions.concealer, sessions.frameworks
        self.seconds = sessions.limits.batch_deadline  # An async action may take this long.
        self.action = "The app's code"
        self.defaulted: set[Column[Any]] = set()  # The app's models filled these by a function.
        self._previewed = False
        self._session: _BatchSession | None = None
        self._async_session: BatchAsyncSession | None = None
        self._failure: SaysoError | None = None

    def __enter__(self) -> Self:
        if self.frameworks:
            with ExitStack() as joined:
                for framework in self.frameworks:
                    joined.enter_context(framework.joined(self))
                self._joined = joined.pop_all()
        self._outer = self.ctx.open_db, self.ctx.open_async_db
        self.ctx.open_db, self.ctx.open_async_db = self.session, self.async_session
        return self

    def __exit__(self, *_: object) -> None:
        if self.frameworks:
            self._joined.close()
        self.ctx.open_db, self.ctx.open_async_db = self._outer
        if session := self._session:
            for target, names in self._patched:
                for name in names:
                    vars(target).pop(name, None)
            self._session = self._async_session = None
            Session.close(session)

    def session(self) -> Session:
        if self._session is None:
            connection, options = self.connection, self._sessions.options
            self._transaction = connection.get_transaction() or connection.begin()
            pooled: Any = connection.connection
            self._driver, self._real_rollback = pooled.driver_connection, pooled.rollback
            guards = {"commit": self._commit, "rollback": self._rollback, "close": self._close}
            vars(connection).update(guards, **{_GUARD: self})
            vars(pooled).update(commit=self._commit_pooled, rollback=self._rolled_back)
            self._patched = [(connection, [*guards, _GUARD]), (pooled, ["commit", "rollback"])]
            info = {**(options.get("info") or {}), "rehearsing": self.ctx.rehearsing}
            options = options | {"bind": connection, "info": info}
            self._session = self._sessions.session_class(**options)
            self._session.guard = self
        return self._session

    def async_session(self) -> BatchAsyncSession:
        if self._async_session is None:
            self._async_session = BatchAsyncSession(self.session())
        return self._async_session

    def refuse(self, what: str) -> NoReturn:
        """The batch fails even if the action catches this."""
        self._failure = SaysoError(
            Code.ACTION_FAILED,
            f"{self.action} tried to {what}, which a batch does not allow. To stop the batch, "
            "raise; to take back a part of it, use ctx.db.begin_nested().",
        )
        raise self._failure

    def _commit(self) -> None:
        self.refuse("commit its connection")

    def _commit_pooled(self) -> None:
        # After a failed commit SQLAlchemy takes the transaction for over, and would pool it open.
        self._real_rollback()
        self._commit()

    def _rollback(self) -> None:
        self.refuse("roll back its connection")

    def _close(self) -> None:
        self.refuse("close its connection")

    def _rolled_back(self) -> None:
        # The ORM does this when a flush fails, and must be let through.
        self._failure = self._failure or self._dead()
        self._real_rollback()

    def _dead(self) -> SaysoError:
        return SaysoError(
            Code.ACTION_FAILED,
            f"{self.action} carried on after an SQL error that ended the transaction. "
            "Put a statement that may fail in `with ctx.db.begin_nested():`.",
        )

    def check_sql(self, sql: str) -> None:
        if sql.startswith("ROLLBACK TO"):
            return
        if self._failure:
            raise self._failure
        # Outside a transaction, SQLite would commit each further statement.
        if not getattr(self._driver, "in_transaction", True):
            raise self._dead()
        if verb := refused_verb(sql, self._previewed):
            self.refuse(f"run {verb}")

    def begin_action(self, name: str, *, previewed: bool) -> None:
        self.action, self._previewed = name, previewed

    def flush(self) -> None:
        if self._failure:
            raise self._failure
        if self._session:
            self._session.flush()

    def end_action(self, driver: CaptureDriver) -> None:
        """Flush what the action left pending, and make sure that its transaction is alive."""
        if (session := self._session) is None:
            return
        if self._failure:
            raise self._failure
        active = self._transaction.is_active and session.is_active
        if not (active and driver.is_alive(self.connection)):
            raise self._dead()
        if not session.in_transaction():
            return
        session.flush()
        while nested := session.get_nested_transaction():
            nested.commit()
        session.expire_all()  # The next action may write behind the session's back.


def _before_sql(cursor: Any, sql: str, *rest: Any) -> None:
    """SQLAlchemy's own first queries have no context."""
    if (context := rest[-1]) and (guard := vars(context.root_connection).get(_GUARD)):
        guard.check_sql(sql)
        if context.isinsert or context.isupdate:
            for column in (*context.prefetch_cols, *context.postfetch_cols):
                default = getattr(column, "default" if context.isinsert else "onupdate", None)
                if default is not None and not default.is_scalar:
                    guard.defaulted.add(column)
