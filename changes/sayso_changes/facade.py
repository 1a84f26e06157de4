"""What the rest of Sayso asks of the app's tables."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import sessionmaker

from sayso_changes import references
from sayso_changes.batches import BatchRunner, shows_rows
from sayso_changes.calling import call_action, call_hook
from sayso_changes.capture.reading import Reader
from sayso_changes.capture.sessions import BatchSessions, Framework, GuardedConnection
from sayso_changes.capture.setups import Setups
from sayso_changes.declared.actions import DeclaredSql
from sayso_changes.failures import for_the_log, named
from sayso_changes.other_connections.guard import watch_engines
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.exposed import ExposedTables
from sayso_changes.tables.finds import find
from sayso_changes.tables.notices import notices_for
from sayso_changes.tables.refs import load_ref, read_ref, replace_refs
from sayso_changes.tables.rows import Rows
from sayso_changes.transactions import Transactions
from sayso_changes.undo.action import UNDO
from sayso_core.actions.catalog import Action, BoundCall
from sayso_core.actions.context import Context
from sayso_core.actions.database_options import DatabaseOptions
from sayso_core.actions.declarations import Declaration
from sayso_core.actions.found import Found
from sayso_core.actions.refs import RowKey
from sayso_core.actions.tables import Exposure
from sayso_core.review.changes import Applied, Change, Preview
from sayso_core.values import JsonObject
from sayso_storage.database import Database


class Tables:
    undo_action = UNDO

    def __init__(
        self,
        database: Database,
        exposures: Sequence[Exposure],
        *,
        secret: bytes,
        sessionmaker: sessionmaker[Any] | None = None,
        options: DatabaseOptions | None = None,
        declarations: Sequence[Declaration] = (),
        hooks: Sequence[Action] = (),
        frameworks: Sequence[Framework] = (),
        add_triggers: Callable[[list[str]], object] | None = None,
    ) -> None:
        """`add_triggers` is for a process that may run DDL. It is given the tables' ids."""
        self._secret, self._limits = secret, database.limits
        watch_engines()
        self.transactions = Transactions(
            database,
            options or DatabaseOptions(),
            frameworks,
            [partial(self._call_hook, hook) for hook in hooks],
        )
        self._exposed = exposed = ExposedTables(self.transactions, exposures)
        self.refresh = exposed.refresh
        with self.transactions.inspecting() as connection:
            self.declared = DeclaredSql(connection, self._schema, declarations)
        self.notices = [
            note for shape in self._schema.exposed.values() for note in notices_for(shape)
        ]
        if not self._schema.outline.counts_writes:
            self.notices.append(
                "track_counts is off, so a table that a cascade could reach needs a trigger too."
            )
        self._sessions = BatchSessions(database, sessionmaker, exposed.concealer, frameworks)
        self._setups = Setups(self.transactions, self._sessions, self._schema, add_triggers)

    @property
    def actions(self) -> list[Action]:
        """The tables' actions. A migration puts a new list here."""
        return self._exposed.actions

    @property
    def hidden(self) -> frozenset[str]:
        return self._exposed.concealer.names

    @property
    def _schema(self) -> Schema:
        return self._exposed.schema

    def with_db(self, connection: Connection, ctx: Context) -> AbstractContextManager[Any]:
        """Make `ctx.db` work on this connection for the length of a block."""
        return GuardedConnection(self._sessions, connection, ctx)

    def _call_hook(self, hook: Action, connection: Connection, ctx: Context) -> None:
        with GuardedConnection(self._sessions, connection, ctx) as guarded:
            call_hook(hook, guarded)

    def read(self, connection: Connection, ctx: Context, call: BoundCall) -> Any:
        """A find or declared SQL gives a Found. A function gives JSON, without hidden columns."""
        action, ctx.action_id = call.action, call.id
        declared = self.declared.lookups.get(action)
        uses_schema = action.table or action.has_refs or declared
        schema = self._exposed.schema_for(connection, [call]) if uses_schema else self._schema
        rows = Rows(connection, ctx, schema)
        try:
            if declared:
                with self.with_db(connection, ctx), schema.driver.lenient_text(connection):
                    return declared.read(rows, call.arguments.values, self._limits.read_deadline)
            return self._find(rows, call) if action.table else self._look_up(rows, call)
        except DBAPIError as error:
            raise named(error, call, schema) from for_the_log(error, call)
        except Exception as error:
            error.add_note(action.name)
            raise

    def _find(self, rows: Rows, call: BoundCall) -> Found:
        assert call.action.table
        shape = rows.schema.named[call.action.table.name]
        # A scope may use ctx.db.
        with self.with_db(rows.connection, rows.ctx), shape.driver.lenient_text(rows.connection):
            return find(rows, shape, call.arguments.values, self._limits.read_deadline)

    def _look_up(self, rows: Rows, call: BoundCall) -> Any:
        connection, ctx, action = rows.connection, rows.ctx, call.action

        def load(ref: RowKey) -> Any:
            driver = self._setups.for_schema(connection, rows.schema).driver
            read_ref(Reader(rows, driver), ref, action.name, lock=False)
            return load_ref(rows, ref, action.name)

        guarded = GuardedConnection(self._sessions, connection, ctx)
        with rows.schema.driver.read_only(connection), guarded:
            guarded.begin_action(action.name, previewed=False)
            found = call_action(action, guarded, replace_refs(call.arguments.values, load))
            return self._exposed.concealer.plain(ctx, found)

    def has_references(self, changes: Sequence[Change]) -> bool:
        return references.has_references(self._schema, changes)

    def with_references(
        self, connection: Connection, ctx: Context, changes: Sequence[Change]
    ) -> tuple[Change, ...]:
        """Name the rows that rehearsed changes point at. Call it after the rollback."""
        with self.with_db(connection, ctx):  # A scope may use ctx.db.
            return references.with_references(Rows(connection, ctx, self._schema), changes)

    def whole_row(self, connection: Connection, ctx: Context, change: Change) -> JsonObject | None:
        with self.with_db(connection, ctx):
            return references.whole_row(
                Rows(connection, ctx, self._exposed.current(connection)), change
            )

    def rehearse(self, connection: Connection, ctx: Context, batch: Sequence[BoundCall]) -> Preview:
        """Run the batch in a transaction that the caller rolls back."""
        with self._setups.adding_triggers():
            return self._runner(connection, ctx, batch, committing=False).rehearse()

    def apply(
        self,
        connection: Connection,
        ctx: Context,
        batch: Sequence[BoundCall],
        preview: Preview | None,
        only: Collection[str] | None = None,
    ) -> Applied:
        """Run the batch in the caller's transaction, which must be rolled back if this raises."""
        with self._setups.adding_triggers():
            return self._runner(connection, ctx, batch, committing=True).apply(preview, only)

    def _runner(
        self, connection: Connection, ctx: Context, batch: Sequence[BoundCall], *, committing: bool
    ) -> BatchRunner:
        schema = self._schema
        if any(map(shows_rows, batch)) or (committing and schema.scoped):
            schema = self._exposed.schema_for(connection, batch, committing=committing)
        setup = self._setups.for_schema(connection, schema)
        return BatchRunner(setup, connection, ctx, batch, self._secret)
