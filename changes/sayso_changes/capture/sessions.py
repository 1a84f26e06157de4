"""`ctx.db`: an ORM session on the batch's connection that cannot end the batch's transaction."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

from psycopg.pq import TransactionStatus
from sqlalchemy import Connection, Engine, event
from sqlalchemy.orm import Session, SessionTransaction, sessionmaker

from sayso_changes.capture.sql_text import may_write, refused_verb
from sayso_changes.capture.statements import ADDED, Afterwards, Capture
from sayso_changes.tables.reads import Concealer
from sayso_core.actions.context import Context
from sayso_core.errors import Code, SaysoError

_LENT = "sayso_loan"


class _Guarded(Session):
    """Mixed in ahead of the app's own session class."""

    loan: "Loan"

    def get_bind(self, *_: Any, **__: Any) -> Connection:
        return self.loan.connection

    def begin(self, nested: bool = False) -> SessionTransaction:
        return super().begin(nested=True)

    def execute(self, statement: Any, *arguments: Any, **options: Any) -> Any:
        result = super().execute(statement, *arguments, **options)
        if self.loan.capture and getattr(statement, "_returning", None):
            names = list(result.keys())
            own = [place for place, name in enumerate(names) if not str(name).startswith(ADDED)]
            if 0 < len(own) < len(names):
                return result.columns(*own)
        return result

    def commit(self) -> None:
        self.flush()

    def rollback(self) -> None:
        self.loan.refuse("call rollback()")

    def close(self) -> None:
        self.loan.refuse("close ctx.db")

    reset = invalidate = close


class Lender:
    """Lends connections to app code. All listening is set up here, once."""

    def __init__(
        self,
        engine: Engine,
        maker: sessionmaker[Any] | None,
        concealer: Concealer,
    ) -> None:
        # Listeners on the app's sessionmaker belong to its class, and reach subclasses.
        bases = (_Guarded, maker.class_) if maker else (_Guarded,)
        self.session_class: type[_Guarded] = type("BatchSession", bases, {})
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
                lambda session, instance: concealer.remember(session.loan.ctx, instance),
            )
            event.listen(
                self.session_class,
                "do_orm_execute",
                lambda execution: concealer.learn(execution.session.loan.ctx, execution),
            )
        if not event.contains(engine, "before_cursor_execute", _before_sql):
            event.listen(engine, "before_cursor_execute", _before_sql, retval=True)


class Loan:
    """While open, `ctx.db` works and the connection refuses to end its transaction."""

    def __init__(self, lender: Lender, connection: Connection, ctx: Context) -> None:
        self.connection, self.ctx, self._lender = connection, ctx, lender
        self.action = "The app's code"
        self.capture: Capture | None = None
        self._session: _Guarded | None = None
        self._failure: SaysoError | None = None
        self._listening = self._busy = False
        self._afterwards: Afterwards | None = None
        self._marks: list[Callable[[], None]] = []
        self._rewind: Callable[[], None] | None = None

    def __enter__(self) -> Self:
        self._outer, self.ctx.open_db = self.ctx.open_db, self.session
        return self

    def __exit__(self, *_: object) -> None:
        self.ctx.open_db, self.capture = self._outer, None
        if session := self._session:
            for target, names in self._patched:
                for name in names:
                    vars(target).pop(name, None)
            self._session = None
            Session.close(session)

    def session(self) -> Session:
        if self._session is None:
            connection, options = self.connection, self._lender.options
            self._transaction = connection.get_transaction() or connection.begin()
            pooled: Any = connection.connection
            self._driver, self._real_rollback = pooled.driver_connection, pooled.rollback
            guards = {"commit": self._commit, "rollback": self._rollback, "close": self._close}
            vars(connection).update(guards, **{_LENT: self})
            vars(pooled).update(commit=self._commit_pooled, rollback=self._rolled_back)
            self._patched = [(connection, [*guards, _LENT]), (pooled, ["commit", "rollback"])]
            info = {**(options.get("info") or {}), "rehearsing": self.ctx.rehearsing}
            options = options | {"bind": connection, "info": info}
            self._session = self._lender.session_class(**options)
            self._session.loan = self
        return self._session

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
        if self._busy or sql.startswith("ROLLBACK TO"):
            return
        if self._failure:
            raise self._failure
        # Outside a transaction, SQLite would commit each further statement.
        if not getattr(self._driver, "in_transaction", True):
            raise self._dead()
        if verb := refused_verb(sql, bool(self.capture and self.capture.previewed)):
            self.refuse(f"run {verb}")
        if self.capture and (counter := self.capture.journal.counter):
            self._quietly(self._catch_up)
            if may_write(sql):
                self._quietly(counter.expect, sql)

    def end_action(self) -> None:
        """Flush what the action left pending, and make sure that its transaction is alive."""
        if (session := self._session) is not None:
            if self._failure:
                raise self._failure
            if self.connection.dialect.name == "sqlite":
                alive = self._driver.in_transaction
            else:
                alive = self._driver.pgconn.transaction_status != TransactionStatus.INERROR
            if not (alive and self._transaction.is_active and session.is_active):
                raise self._dead()
            session.flush()
            while nested := session.get_nested_transaction():
                nested.commit()
            self._quietly(self._catch_up)
            session.expire_all()  # the next action may write behind the session's back
        self.capture = None

    def follow(self, capture: Capture) -> None:
        """Send the statements of the action that is about to run to its journal."""
        self.capture = capture
        if not self._listening:
            self._listening = True
            event.listen(self.connection, "before_execute", self._before, retval=True)
            event.listen(self.connection, "after_execute", self._after)
            event.listen(self.connection, "savepoint", self._savepoint)
            event.listen(self.connection, "release_savepoint", self._released)
            event.listen(self.connection, "rollback_savepoint", self._savepoint_undone)

    def _quietly(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run Sayso's own statements, which are neither guarded nor captured."""
        self._busy = True
        try:
            return function(*arguments)
        except SaysoError as error:
            self._failure = error
            raise
        finally:
            self._busy = False

    def _catch_up(self) -> None:
        if rewind := self._rewind:
            self._rewind = None
            rewind()

    def _before(self, _: Any, element: Any, many: Any, one: Any, __: Any) -> tuple[Any, Any, Any]:
        if self.capture and not self._busy:
            self._afterwards = None
            if getattr(element, "is_dml", False):
                if self._failure:
                    raise self._failure
                self._quietly(self._catch_up)
                element, self._afterwards = self._quietly(
                    self.capture.before, element, many or [one]
                )
        return element, many, one

    def _after(self, *arguments: Any) -> None:
        if not self._busy and (afterwards := self._afterwards):
            self._afterwards = None
            self._quietly(afterwards, arguments[-1])

    def _savepoint(self, *_: Any) -> None:
        if self.capture and not self._busy:
            self._quietly(self._catch_up)
            self._marks.append(self._quietly(self.capture.journal.mark))

    def _released(self, *_: Any) -> None:
        if self._marks and not self._busy:
            self._marks.pop()

    def _savepoint_undone(self, *_: Any) -> None:
        # This is told before the rollback, when the transaction may still refuse statements.
        if self._marks and not self._busy:
            self._rewind = self._marks.pop()


def _before_sql(
    connection: Connection, cursor: Any, sql: str, parameters: Any, context: Any, many: bool
) -> tuple[str, Any]:
    if loan := vars(connection).get(_LENT):
        loan.check_sql(sql)
    return sql, parameters
