"""What the rest of Sayso asks of the app's tables."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import sessionmaker

from sayso_changes import references
from sayso_changes.calling import call_action
from sayso_changes.capture.outcome import Fingerprints, Outcome
from sayso_changes.capture.passes import Pass
from sayso_changes.capture.reviewed import Difference, Reviewed, compare, stale
from sayso_changes.capture.sessions import Lender, Loan
from sayso_changes.failures import for_the_log, named
from sayso_changes.other_connections import watch_engines
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.bad_text import reading_bad_text
from sayso_changes.tables.exposed import ExposedTables
from sayso_changes.tables.finds import find
from sayso_changes.tables.notices import notices_for
from sayso_changes.tables.refs import load_ref, read_ref, replace_refs
from sayso_changes.tables.rows import Rows
from sayso_changes.undo.action import UNDO
from sayso_changes.undo.inverse import inverse_of, why_irreversible
from sayso_core.actions.catalog import Action, BoundCall
from sayso_core.actions.context import Context
from sayso_core.actions.found import Found
from sayso_core.actions.refs import RowKey
from sayso_core.actions.tables import Exposure
from sayso_core.errors import Code, SaysoError, Stale
from sayso_core.review.changes import Applied, Change, Preview
from sayso_core.values import JsonObject
from sayso_storage.database import Database

_NEEDS_THE_REST = (Code.CONSTRAINT_VIOLATED, Code.INVALID_ARGUMENTS, Code.ROW_NOT_FOUND)


class Tables:
    undo_action = UNDO

    def __init__(
        self,
        database: Database,
        exposures: Sequence[Exposure],
        *,
        secret: bytes,
        sessionmaker: sessionmaker[Any] | None = None,
    ) -> None:
        self._secret, self._limits = secret, database.limits
        watch_engines()
        self._exposed = exposed = ExposedTables(database, exposures)
        self.refresh = exposed.refresh
        self.notices = [
            note for shape in self._schema.exposed.values() for note in notices_for(shape)
        ]
        if not self._schema.outline.counts_writes:
            self.notices.append(
                "track_counts is off, so reviews cannot show what triggers and raw SQL write."
            )
        self._lender = Lender(database.engine, sessionmaker, exposed.concealer)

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
        return Loan(self._lender, connection, ctx)

    def read(self, connection: Connection, ctx: Context, call: BoundCall) -> Any:
        """A find gives a Found. A look-up gives JSON, without hidden columns."""
        action, ctx.action_id = call.action, call.id
        uses_schema = action.table or action.has_refs
        schema = self._exposed.schema_for(connection, [call]) if uses_schema else self._schema
        rows = Rows(connection, ctx, schema)
        try:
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
        with self.with_db(rows.connection, rows.ctx), reading_bad_text(rows.connection, [call]):
            return find(rows, shape, call.arguments.values, self._limits.read_deadline)

    def _look_up(self, rows: Rows, call: BoundCall) -> Any:
        connection, ctx, action = rows.connection, rows.ctx, call.action

        def load(ref: RowKey) -> Any:
            read_ref(rows, ref, action.name, lock=False)
            return load_ref(rows, ref, action.name)

        with rows.schema.driver.read_only(connection), Loan(self._lender, connection, ctx) as loan:
            loan.action = action.name
            found = call_action(action, ctx, replace_refs(call.arguments.values, load), connection)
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
        schema = self._schema_for(connection, batch)
        outcome = Outcome(schema, Fingerprints(self._secret, ctx.run_id), masked=True)
        Pass(self._lender, connection, ctx, schema, outcome).run(batch, rehearsing=True)
        return Preview(
            changes=tuple(outcome.changes),
            rows=tuple(outcome.rows),
            tallies=tuple(outcome.tallies),
            pins=outcome.as_pins(),
        )

    def apply(
        self,
        connection: Connection,
        ctx: Context,
        batch: Sequence[BoundCall],
        preview: Preview | None,
        only: Collection[str] | None = None,
    ) -> Applied:
        """Run the batch in the caller's transaction, which must be rolled back if this raises."""
        schema = self._schema_for(connection, batch, committing=True)
        if preview is None or not any(_shows_rows(call) for call in batch):
            outcome = Outcome(schema, None, masked=False)
            Pass(self._lender, connection, ctx, schema, outcome).run(batch, rehearsing=False)
        else:
            reviewed = Reviewed(preview, batch, only)
            try:
                outcome = self._apply_reviewed(Rows(connection, ctx, schema), batch, reviewed)
            except SaysoError as error:
                if only and error.code in _NEEDS_THE_REST:
                    raise Stale(f"The chosen part cannot commit alone. {error.message}") from None
                raise
        blind = next((call.action.name for call in batch if not call.action.preview), None)
        why = f"{blind} has no preview, so its writes were not recorded." if blind else None
        why = why or why_irreversible(outcome)
        return Applied(
            changes=tuple(outcome.changes),
            tallies=tuple(outcome.tallies),
            inverse=None if why else inverse_of(schema, outcome),
            irreversible=why,
        )

    def _apply_reviewed(
        self, rows: Rows, batch: Sequence[BoundCall], reviewed: Reviewed
    ) -> Outcome:
        connection, ctx, schema = rows.connection, rows.ctx, rows.schema
        fingerprints = Fingerprints(self._secret, ctx.run_id)
        outcome = Outcome(schema, fingerprints, masked=False)
        outcome.ids = reviewed.ids
        execution = Pass(self._lender, connection, ctx, schema, outcome, reviewed)
        # A scope may use ctx.db.
        with self.with_db(connection, ctx), reading_bad_text(connection, batch):
            execution.locked = reviewed.lock(rows, fingerprints)
        may_vary = any(c.action.function for c in batch) and any(c.action.preview for c in batch)
        if may_vary:
            again = replace(ctx, rehearsing=True, facts=deepcopy(ctx.facts), effects=[], _drawn={})
            connection.exec_driver_sql("SAVEPOINT sayso_batch")
        execution.run(batch, rehearsing=False)
        reviewed.check_late(rows, outcome)
        if not (differences := reviewed.differences(rows, outcome) + execution.overwritten):
            return outcome
        if may_vary:
            # A new review helps only if it would show what has just happened.
            connection.exec_driver_sql("ROLLBACK TO SAVEPOINT sayso_batch")
            retry = Outcome(schema, fingerprints, masked=True)
            Pass(self._lender, connection, again, schema, retry, reviewed).run(
                batch, rehearsing=True
            )
            lasting = execution.overwritten or compare(rows, retry.effects, retry.tallies, outcome)
            if lasting:
                raise SaysoError(
                    Code.NOT_REPEATABLE,
                    f"{_sentences(batch, lasting)[0]} No reviewed row had changed, so a new review "
                    "would not help. Use ctx.now and ctx.uuid() for times and ids, and give "
                    "preview=True to each action that writes these rows.",
                )
        raise stale(_sentences(batch, differences))

    def _schema_for(
        self, connection: Connection, batch: Sequence[BoundCall], *, committing: bool = False
    ) -> Schema:
        if not any(map(_shows_rows, batch)):
            return self._schema
        return self._exposed.schema_for(connection, batch, committing=committing)


def _shows_rows(call: BoundCall) -> bool:
    return call.action.preview or call.action.has_refs


def _sentences(batch: Sequence[BoundCall], differences: Sequence[Difference]) -> list[str]:
    names = {call.id: call.action.name for call in batch}
    return [f"{names[action]} {what}." for action, what in differences]
