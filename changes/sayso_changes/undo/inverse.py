"""Recording what it would take to undo a batch."""

from sayso_changes.capture.entries import Entry, values_of
from sayso_changes.capture.keys import key_columns
from sayso_changes.capture.outcome import Outcome
from sayso_changes.comparison.marks import difference
from sayso_changes.drivers.capture import LARGE_OBJECTS
from sayso_changes.drivers.cells import Digest
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables.bad_text import inexact
from sayso_changes.tables.stored import Key, pack
from sayso_changes.undo.counters import Counters
from sayso_changes.undo.order import in_undoing_order
from sayso_changes.undo.steps import INVERSE_VERSION, Step
from sayso_core.values import JsonObject


class Inverse:
    """A row that a trigger only added stays, unless it keeps a new row from being deleted."""

    def __init__(self, schema: Schema, outcome: Outcome) -> None:
        self._schema, self._outcome = schema, outcome
        added = [entry for entry in outcome.entries if entry.by_trigger and not entry.before]
        new_keys = self._new_keys() if added else set()
        self._staying = {entry for entry in added if not self._is_in_the_way(entry, new_keys)}
        # A virtual table is usually an index, which the undo's own triggers keep in step.
        self._staying |= {entry for entry in outcome.entries if entry.shape.relation.virtual}
        self._counters = Counters(schema, outcome, self._staying)

    def _new_keys(self) -> set[tuple[Link, Key]]:
        return {
            (link, values_of(entry.after, link.referred))
            for entry in self._outcome.entries
            if not (entry.before or entry.by_trigger)
            for link in self._schema.incoming.get(entry.shape.id, ())
            if link.on_delete == "refuse"
        }

    def _is_in_the_way(self, entry: Entry, new_keys: set[tuple[Link, Key]]) -> bool:
        links = self._schema.outgoing.get(entry.shape.id, ())
        return any((link, values_of(entry.after, link.columns)) in new_keys for link in links)

    def obstacle(self, by_app_code: set[str]) -> str | None:
        """Return why the batch cannot be undone, if it cannot.

        `by_app_code` holds ids of actions.
        """
        for tally in self._outcome.unwatched:
            if tally.table == LARGE_OBJECTS and tally.op == "delete":
                return "It deleted a large object, which cannot be put back."
            if tally.op != "create" or tally.action in by_app_code:
                return f"It wrote to {tally.table}, which is unwatched, so no rows were recorded."
        entries = [entry for entry in self._outcome.entries if entry not in self._staying]
        return next(filter(None, map(_obstacle, entries)), None) or (
            None if entries else "The run changed no rows."
        )

    def stored(self) -> JsonObject:
        steps = [
            self._step(entry).stored()
            for entries in reversed(self._outcome.steps)
            for entry in in_undoing_order(
                self._schema, [e for e in entries if e not in self._staying]
            )
        ]
        staying: dict[str, list[list[object]]] = {}
        for entry in self._outcome.entries:
            if entry in self._staying:
                keys = staying.setdefault(entry.shape.id, [])
                keys += [list(map(pack, entry.shape.key_of(entry.first)))] if entry.row else []
        return {"version": INVERSE_VERSION, "steps": steps, "staying": staying}

    def _step(self, entry: Entry) -> Step:
        shape, before, after = entry.shape, entry.before, entry.after
        totals = []
        if before and after and (entry.by_trigger or len(entry.writes) > 1):
            own = [write for write in entry.writes if write.writer == entry.writer]
            for name in set(entry.changed) - key_columns(self._schema, shape):
                set_here = any(w.old and w.new and w.old[name] != w.new[name] for w in own)
                numeric = difference(shape.fields[name], before[name], after[name]) is not None
                if numeric and (entry.by_trigger or not set_here):
                    totals.append(name)
        by_trigger = entry.by_trigger and before is not None
        step = Step(shape, after, before, _follows(entry), entry.counted, by_trigger, (*totals,))
        if by_trigger:
            step.counters = tuple(n for n in totals if self._counters.is_counter(entry, n))
            step.in_use = tuple(n for n in totals if self._counters.is_in_use(entry, n))
        return step


def _follows(entry: Entry) -> bool:
    """Return whether the row changed only because its parent's key did."""
    link, cause = entry.link, entry.cause
    return bool(link and cause and cause.after and link.on_update == "cascade")


def _obstacle(entry: Entry) -> str | None:
    shape, before = entry.shape, entry.before or {}
    if entry.concealed or entry.withheld:
        return f"It changed rows of {shape.name} that Sayso's role may not read."
    restorable = entry.op == "delete" and not entry.by_trigger
    if not (shape.key or restorable or _follows(entry)):
        return f"{shape.name} has no primary key, so its rows cannot be found again."
    if shape.relation.inherited and entry.op == "delete":
        return f"Rows deleted from {shape.name} may belong to tables that inherit from it."
    olds = [before[name] for name in entry.changed] if before else []
    if inexact(shape, olds):
        return f"{shape.name} held text that is not UTF-8, which cannot be put back."
    if entry.op == "delete" and Digest in map(type, olds):
        return f"A large value of {shape.name} was not recorded."
    return None
