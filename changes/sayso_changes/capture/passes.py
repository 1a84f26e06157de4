"""One pass over a batch. Rehearsal and execution are this same code."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import Any

from sqlalchemy import Connection, Table
from sqlalchemy.exc import DBAPIError

from sayso_changes.calling import call_action
from sayso_changes.capture.causes import explain
from sayso_changes.capture.entries import Entry, net
from sayso_changes.capture.limits import UNLIMITED, check_limits, out_of_room, room_for
from sayso_changes.capture.outcome import BY_COUNT, Outcome
from sayso_changes.capture.overwrites import overwritten
from sayso_changes.capture.reading import Reader
from sayso_changes.capture.recorder import Recorder
from sayso_changes.capture.scopes import check_scopes
from sayso_changes.capture.sessions import BatchSessions, GuardedConnection
from sayso_changes.capture.table_actions import Choices, TableAction, writes_elsewhere
from sayso_changes.capture.unexposed import guard_own_rows, withhold_secrets
from sayso_changes.drivers.capture import LARGE_OBJECTS, CaptureDriver, Write
from sayso_changes.exposure.tenants import check_reach, closed_to
from sayso_changes.failures import for_the_log, named
from sayso_changes.schema.shapes import UNEXPOSED, Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.bad_text import reading_bad_text
from sayso_changes.tables.refs import load_ref, read_ref, replace_refs
from sayso_changes.tables.rows import Rows
from sayso_changes.transactions import Transactions
from sayso_changes.undo.action import UNDO
from sayso_changes.undo.restore import Undo
from sayso_core.actions.catalog import BoundCall
from sayso_core.actions.context import Context
from sayso_core.actions.refs import RowKey
from sayso_core.errors import Code, SaysoError
from sayso_core.lazy import lazy
from sayso_core.review.changes import Tally


@dataclass(frozen=True)
class Setup:
    """What every pass over one snapshot of the schema shares."""

    transactions: Transactions
    schema: Schema
    driver: CaptureDriver
    sessions: BatchSessions
    unwatched: Collection[str]
    # For each action that has run, in a rehearsal or not, this says if it has needed a second pass.
    repeats: dict[tuple[str, bool], bool] = field(default_factory=dict)

    @lazy
    def largest_limit(self) -> int:
        return max((shape.options.max_rows for shape in self.schema.exposed.values()), default=0)

    @lazy
    def scoped_by_code(self) -> list[Shape]:
        return [
            each for each in self.schema.exposed.values() if each.exposure and each.exposure.rows
        ]


class MissedWrites(SaysoError):
    """The database wrote rows that it did not report."""

    def __init__(self, action: str, tables: list[str]) -> None:
        watch = " ".join(f"--watch {table}" for table in tables)
        super().__init__(
            Code.MISCONFIGURED,
            f"{action} writes to {', '.join(tables)}, and Sayso could not see those rows, so "
            f"nothing was changed. Run `sayso migrate {watch}` as the table's owner. If the table "
            "cannot have a trigger, list it under `unwatched` in [database].",
        )
        self.tables = tables


class Pass:
    def __init__(
        self, setup: Setup, connection: Connection, ctx: Context, choices: Choices | None = None
    ) -> None:
        self._setup, self._schema, self._driver = setup, setup.schema, setup.driver
        self._connection, self._ctx, self._choices = connection, ctx, choices
        self._guarded = GuardedConnection(setup.sessions, connection, ctx)
        self._feed = setup.driver.feed(connection)
        self._outcome = Outcome(self._feed)
        # The feed has reported these actions' writes, and has not yet looked for any it missed.
        self._unchecked: list[tuple[BoundCall, list[Write]]] = []
        self._is_last = self._may_share_check = False

    def run(self, batch: Sequence[BoundCall], *, rehearsing: bool) -> Outcome:
        try:
            with self._guarded, reading_bad_text(self._schema, self._connection, batch):
                for call, following in zip_longest(batch, batch[1:]):
                    self._is_last = following is None
                    # The check for missed writes is costly, so actions in a row share one, unless
                    # each needs its own counts.
                    self._may_share_check = not self._setup.unwatched and (
                        _is_previewed_code(call) and _is_previewed_code(following)
                    )
                    if call.action.preview:
                        self._step(call, self._previewed)
                    else:
                        self._step(call, self._show_refs if rehearsing else self._unpreviewed)
                if self._schema.outline.defers and self._outcome.entries:
                    self._step([c for c in batch if c.action.preview][-1], self._fire_deferred)
        finally:
            self._feed.close()
        return self._outcome

    def _step(self, call: BoundCall, step: Callable[[Reader, BoundCall], None]) -> None:
        self._ctx.action_id = call.id
        self._guarded.begin_action(call.action.name, previewed=call.action.preview)
        # Scopes are worked out anew, since an earlier action may have set a fact.
        reader = Reader(Rows(self._connection, self._ctx, self._schema), self._driver)
        try:
            step(reader, call)
        except DBAPIError as error:
            if self._driver.stopped_by_feed(error):
                raise out_of_room(call.action.name) from None
            raise named(error, call, self._schema) from for_the_log(error, call)
        except Exception as error:
            error.add_note(call.action.name)
            raise

    def _previewed(self, reader: Reader, call: BoundCall) -> None:
        action, schema, outcome = call.action, self._schema, self._outcome
        if action is UNDO:
            undo = Undo(reader, outcome)
            recorder = self._record(reader, undo.size, undo.tables)
            undo.run(recorder)
            self._conclude(reader, call, recorder, undo.check)
            return
        if action.table:
            shape, recorder = schema.named[action.table.name], Recorder(schema, None)
            if writes_elsewhere(schema, self._driver, call):
                recorder = self._record(reader, shape.options.max_rows, [shape.id])
            TableAction(reader, recorder, outcome, call, self._choices).run()
        else:
            arguments = replace_refs(call.arguments.values, partial(self._load, reader, call))
            recorder = self._record(reader, max(UNEXPOSED.max_rows // 4, self._setup.largest_limit))
            self._call(call, arguments)
            recorder.after_app_code(finishing=not self._may_share_check)
        self._conclude(reader, call, recorder, partial(check_limits, action.name))

    def _record(
        self, reader: Reader, own_rows: int | None, tables: Collection[str] | None = None
    ) -> Recorder:
        """Start the feed for statements that write up to `own_rows` rows of `tables`, or of any."""
        schema = self._schema
        reach = None if tables is None else set().union(*map(schema.reach, tables))
        if reach and not schema.triggered.isdisjoint(reach):
            reach = None
        for shape in self._setup.scoped_by_code:
            if reach is None or shape.id in reach:
                self._prepare_scope(reader, shape)
        if own_rows is None:
            self._feed.start(UNLIMITED, reach)
        else:
            room = room_for(own_rows, self._setup.largest_limit)
            self._feed.start(room, reach, self._guarded.action)
        return Recorder(schema, self._feed)

    def _prepare_scope(self, reader: Reader, shape: Shape) -> None:
        """A scope may read rows that the action is about to change, so it is worked out first."""
        try:
            reader.rows.scope(shape)
        except DBAPIError:
            raise
        except Exception:
            return  # It fails again if the action does write to this table.

    def _conclude(
        self,
        reader: Reader,
        call: BoundCall,
        recorder: Recorder,
        check: Callable[[list[Entry]], None],
    ) -> None:
        outcome = self._outcome
        if recorder.feed:
            self._check_feed(call, recorder.writes)
        entries = explain(self._schema, net(recorder.writes))
        guard_own_rows(self._schema, entries)
        for entry in entries if recorder.feed else ():
            # The hidden columns of a log hold copies, of shown values too.
            if entry.shape.hidden and not entry.appended:
                for image in filter(None, (entry.before, entry.after)):
                    reader.keep_secret(entry.shape, image)
        check(entries)
        outcome.add(call.id, entries)
        check_scopes(self._setup.transactions, reader, call.action.name, entries, outcome)
        outcome.dirty |= recorder.feed is not None

    def _check_feed(self, call: BoundCall, writes: list[Write]) -> None:
        """Only a table that the app lists as unwatched may be written to unseen."""
        unchecked, unwatched = self._unchecked, self._setup.unwatched
        unchecked.append((call, writes))
        if self._may_share_check and self._feed.can_carry_on():
            return
        self._unchecked = []
        missed = self._feed.finish((w for _, known in unchecked for w in known), last=self._is_last)
        if not missed:
            return
        if tables := {table for table, _ in missed} - {*unwatched, LARGE_OBJECTS}:
            names = dict.fromkeys(each.action.name for each, _ in unchecked)
            raise MissedWrites(" or ".join(names), sorted(tables))
        self._outcome.unwatched += (
            Tally(action=call.id, table=self._schema.name_of(id), op=op, count=n, source=BY_COUNT)
            for (id, op), n in sorted(missed.items())
        )

    def _unpreviewed(self, reader: Reader, call: BoundCall) -> None:
        """Its writes are not shown, but they must keep to the scopes and spare what was shown."""
        schema, outcome = self._schema, self._outcome
        arguments = replace_refs(call.arguments.values, partial(self._load, reader, call))
        closed = closed_to(self._ctx.tenant, schema.exposed.values())
        recorder = self._record(reader, None) if schema.scoped or closed else None
        self._call(call, arguments)
        if recorder:
            recorder.after_app_code(finishing=True)
            scoped = {schema.lineage(id)[-1] for id in schema.scoped}
            missed = self._feed.finish(recorder.writes, strict=False)
            written = {id for id, _ in missed} | {write.shape.id for write in recorder.writes}
            for shape in closed:
                if shape.id in written:
                    check_reach(shape, self._ctx.tenant)
            if tables := scoped.intersection(id for id, _ in missed) - {*self._setup.unwatched}:
                raise MissedWrites(call.action.name, sorted(tables))
            entries = net([write for write in recorder.writes if write.shape.scoped])
            check_scopes(self._setup.transactions, reader, call.action.name, entries, outcome)
        outcome.dirty = True
        if self._choices and outcome.entries:
            outcome.overwritten += ((call.id, what) for what in overwritten(reader, outcome))

    def _call(self, call: BoundCall, arguments: dict[str, Any]) -> None:
        self._outcome.dirty = True
        call_action(call.action, self._guarded, arguments)
        self._guarded.end_action(self._driver)
        for column in self._guarded.defaulted:
            if isinstance(column.table, Table) and (table := self._schema.find(column.table)):
                self._outcome.defaulted.add((table, column.name))

    def _show_refs(self, reader: Reader, call: BoundCall) -> None:
        replace_refs(call.arguments.values, partial(self._hold, reader, call, False))

    def _hold(self, reader: Reader, call: BoundCall, lock: bool, ref: RowKey) -> RowKey:
        for shape, image in read_ref(reader, ref, call.action.name, lock=lock):
            withhold_secrets(self._schema, shape, [image])
            self._outcome.hold(call.id, shape, [image])
            self._outcome.refs.append((call.id, shape, image))
        return ref

    def _load(self, reader: Reader, call: BoundCall, ref: RowKey) -> Any:
        return load_ref(reader.rows, self._hold(reader, call, True, ref), call.action.name)

    def _fire_deferred(self, reader: Reader, last: BoundCall) -> None:
        writes = [write for entry in self._outcome.entries for write in entry.writes]
        if not self._driver.deferred_triggers:
            self._driver.check_deferred(self._connection, writes)
            return
        recorder = self._record(reader, len(writes))
        self._driver.check_deferred(self._connection, writes)
        recorder.after_statement([])
        self._conclude(reader, last, recorder, lambda _: None)


def _is_previewed_code(call: BoundCall | None) -> bool:
    return bool(call and call.action.preview and not call.action.table and call.action is not UNDO)
