"""One pass over a batch. Rehearsal and execution are this same code."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from sayso_changes.calling import call_action
from sayso_changes.capture.counters import PostgresCounter
from sayso_changes.capture.deferred import check_deferred
from sayso_changes.capture.entries import Entry
from sayso_changes.capture.journal import Journal
from sayso_changes.capture.outcome import Outcome, changed_columns
from sayso_changes.capture.reviewed import Difference, Reviewed
from sayso_changes.capture.sessions import Lender, Loan
from sayso_changes.capture.statements import Capture
from sayso_changes.failures import for_the_log, named
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables import writes
from sayso_changes.tables.arguments import NEW
from sayso_changes.tables.bad_text import reading_bad_text
from sayso_changes.tables.refs import load_ref, read_ref, replace_refs
from sayso_changes.tables.rows import Rows, Seen
from sayso_changes.tables.stored import Image, Key, parse
from sayso_changes.undo.action import UNDO, undo
from sayso_core.actions.catalog import BoundCall
from sayso_core.actions.context import Context
from sayso_core.actions.refs import RowKey
from sayso_core.errors import Code, SaysoError, Stale
from sayso_core.values import JsonObject


class Pass:
    def __init__(
        self,
        lender: Lender,
        connection: Connection,
        ctx: Context,
        schema: Schema,
        outcome: Outcome,
        reviewed: Reviewed | None = None,
    ) -> None:
        self._loan = Loan(lender, connection, ctx)
        self._connection, self._ctx, self._schema = connection, ctx, schema
        self.outcome, self._reviewed = outcome, reviewed
        self.locked: dict[tuple[str, Key], Seen] = {}  # true until the first write
        self.overwritten: list[Difference] = []

    def run(self, batch: Sequence[BoundCall], *, rehearsing: bool) -> Outcome:
        self.outcome.action_ids = {call.id for call in batch}
        with self._loan as loan, reading_bad_text(self._connection, batch):
            for call in batch:
                self._ctx.action_id, loan.action = call.id, call.action.name
                # Scopes are worked out anew, since an earlier action may have set a fact.
                rows = Rows(self._connection, self._ctx, self._schema)
                try:
                    if call.action.preview:
                        self._previewed(rows, call)
                    elif rehearsing:
                        replace_refs(call.arguments.values, partial(self._hand, rows, call, False))
                    else:
                        self._unpreviewed(rows, call)
                except DBAPIError as error:
                    raise named(error, call, self._schema) from for_the_log(error, call)
                except Exception as error:
                    error.add_note(call.action.name)
                    raise
        if self._schema.outline.defers and self.outcome.entries:
            self._fire_deferred(rows, [call for call in batch if call.action.preview][-1])
        return self.outcome

    def _previewed(self, rows: Rows, call: BoundCall) -> None:
        outcome, action = self.outcome, call.action
        journal = Journal(rows, action.name, partial(outcome.sight, call.id))
        if action is UNDO:
            undo(journal)
        elif action.table:
            self._table_action(journal, self._schema.named[action.table.name], call)
        else:
            arguments = replace_refs(call.arguments.values, partial(self._load, rows, call))
            journal.count_unseen()
            outcome.dirty = True
            self._call(call, arguments, Capture(journal))
        outcome.add(call.id, journal.finish(), journal.unseen)
        outcome.dirty = True

    def _unpreviewed(self, rows: Rows, call: BoundCall) -> None:
        arguments = replace_refs(call.arguments.values, partial(self._load, rows, call))
        if self._schema.scoped:
            journal = Journal(rows, call.action.name, limited=False)
            self._call(call, arguments, Capture(journal, scopes_only=True))
            journal.finish()
        else:
            self._call(call, arguments, None)
        self.outcome.dirty = True
        if self._reviewed and self.outcome.entries:
            self._notice_overwrites(rows, call)

    def _call(self, call: BoundCall, arguments: dict[str, Any], capture: Capture | None) -> None:
        if capture:
            self._loan.follow(capture)
        call_action(call.action, self._ctx, arguments, self._connection)
        self._loan.end_action()

    def _hand(self, rows: Rows, call: BoundCall, lock: bool, ref: RowKey) -> RowKey:
        for shape, image in read_ref(rows, ref, call.action.name, lock=lock):
            self.outcome.hand(call.id, shape, image)
        return ref

    def _load(self, rows: Rows, call: BoundCall, ref: RowKey) -> Any:
        return load_ref(rows, self._hand(rows, call, True, ref), call.action.name)

    def _table_action(self, journal: Journal, shape: Shape, call: BoundCall) -> None:
        arguments = call.arguments.values
        if call.action.operation == "create":
            writes.create(journal, shape, self._with_new_keys(shape, call, arguments["values"]))
            return
        if self._reviewed:
            found = self._reviewed_targets(journal.rows, shape, call)
        else:
            found = writes.targets(journal, shape, call)
            self.outcome.aim(call.id, shape, (row.image for row in found))
        values = arguments.get("set") and self._with_new_keys(shape, call, arguments["set"])
        writes.change(journal, shape, found, values, arguments.get("adjust", []))

    def _with_new_keys(self, shape: Shape, call: BoundCall, values: JsonObject) -> JsonObject:
        """Point foreign keys at the rows that this pass has created, not the rehearsal's."""
        shown = self._reviewed.references(call.id) if self._reviewed else {}
        made, values = self.outcome.generated.values, dict(values)
        for link in self._schema.outgoing.get(shape.id, ()):
            for name, referred in zip(link.columns, link.referred, strict=True):
                if values.get(name) == NEW:
                    values[name] = parse(shape.fields[name], self._newest(call, link)[referred])
                elif name in values and shown.get(name) in made:
                    values[name] = parse(shape.fields[name], made[shown[name]])
        return values

    def _newest(self, call: BoundCall, link: Link) -> Image:
        for entries in reversed(self.outcome.entries):
            for entry in reversed(entries):
                if entry.shape.id == link.parent and entry.after and not entry.before:
                    return entry.after
        raise SaysoError(
            Code.INVALID_ARGUMENTS,
            f"{call.action.name}: {link.columns[0]}: {NEW} needs an earlier action of the batch "
            f"to create a row of {self._schema.name_of(link.parent)}.",
        )

    def _reviewed_targets(self, rows: Rows, shape: Shape, call: BoundCall) -> list[Seen]:
        assert self._reviewed
        if call.id not in self._reviewed.targets:
            raise Stale(f"{call.action.name} was not part of the review.")
        keys = [self.outcome.key_from(key) for key in self._reviewed.targets[call.id]]
        if not self.outcome.dirty and all((shape.id, key) in self.locked for key in keys):
            return [self.locked[shape.id, key] for key in keys]
        found = rows.by_key(shape, [key for key in keys if None not in key])
        return [row for row in found.values() if row.in_scope]

    def _notice_overwrites(self, rows: Rows, call: BoundCall) -> None:
        """An action with no preview must leave the changes that the review showed in place."""
        latest: dict[Shape, dict[Key, tuple[Entry, set[str]]]] = {}
        for entry in (e for entries in self.outcome.entries for e in entries if e.shape.key):
            known = latest.setdefault(entry.shape, {})
            earlier = known.pop(entry.shape.key_of(entry.before), None) if entry.before else None
            known[entry.key] = entry, {*changed_columns(entry), *(earlier[1] if earlier else ())}
        for shape, entries in latest.items():
            found = rows.by_key(shape, list(entries), lock=False)
            for key, (entry, names) in entries.items():
                now, shown = found[key].image if key in found else None, entry.after
                if now and shown:
                    names -= self.outcome.generated.of(shape, shown).keys()
                    names = {name for name in names if now[name] != shown[name]}
                    listed = ", ".join(sorted(names & shape.visible.keys())) or "a column"
                    what = f"overwrites {listed} of {shape.name}" if names else None
                else:
                    what = f"takes back a change to {shape.name}" if now != shown else None
                if what:
                    self.overwritten.append(Difference(call.id, what))

    def _fire_deferred(self, rows: Rows, last: BoundCall) -> None:
        counts = self._schema.postgres and self._schema.triggered
        counter = PostgresCounter(rows) if counts else None
        check_deferred(rows, (entry for entries in self.outcome.entries for entry in entries))
        if counter:
            self.outcome.add_unseen(last.id, counter.unseen(Counter(), ()))
