"""Recognising the values of a rehearsal that the commit will pick anew.

A value is never masked only because it differs between passes. It must look like a drawn number,
a random UUID, the clock or a fact of the connection, or come from a default. Where it could also
be a coincidence, the rehearsal is repeated, and the value must move as that kind of value does.
"""

import re
from typing import Any

from sayso_changes.capture.entries import Entry, TrackedRow
from sayso_changes.capture.keys import key_columns
from sayso_changes.capture.tokens import is_random_uuid, normal, text_of, whole_token
from sayso_changes.comparison.evidence import Evidence
from sayso_changes.comparison.holes import HoleFinder
from sayso_changes.comparison.marks import Hole, Holes, Marks, Origin, difference
from sayso_changes.comparison.origins import Origins, spellings, values_at
from sayso_changes.drivers.cells import Concealed

_WORD = re.compile(r"\w+")


_MANY = 200  # Among more rows than this, a log's own defaults are taken at face value.


class Recognition:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._schema = evidence, evidence.schema
        self._outcome = outcome = evidence.outcome
        self._large = len(outcome.entries) > _MANY
        self._origins = Origins()
        self._picked: set[Origin] = set()
        self._uuids: set[str] = set()
        self.marks = {entry: Marks() for entry in outcome.entries}
        open_columns = {entry: self._open_columns(entry) for entry in outcome.entries}
        if any(open_columns.values()):
            self._recognise(open_columns)
        self._carry_over()

    def _recognise(self, open_columns: dict[Entry, list[str]]) -> None:
        facts = self._outcome.surroundings.facts
        for fact in facts:
            for spelling in spellings(fact, facts):
                self._origins.add(-1, Origin(None, fact), spelling)
        # A new row's key is where its UUID comes from, even if a copy was written first.
        for only_keys in (True, False):
            for entry, names in open_columns.items():
                for name in names:
                    if (name in entry.shape.key) == only_keys and self._is_picked(entry, name):
                        self.marks[entry].after[name] = [Hole("any")]
                        self._picked.add(Origin(entry, name))
        for place, (entry, names) in enumerate(open_columns.items()):
            self._add_origins(place, entry, names)
        finder = HoleFinder(self._evidence, self.marks, self._origins, self._picked)
        for place, (entry, names) in enumerate(open_columns.items()):
            finder.mark(place, entry, names)
            self._mark_computed(entry, self.marks[entry].after)

    def _open_columns(self, entry: Entry) -> list[str]:
        """Return the changed columns whose value did not simply come from the arguments."""
        if entry.after is None:
            return []
        given = entry.given or ()
        if given and entry.shape.id not in self._schema.triggered:
            keys = self._evidence.foreign_keys(entry) if self._outcome.created else ()
            return [name for name in entry.changed if name not in given or name in keys]
        return entry.changed

    def _is_picked(self, entry: Entry, name: str) -> bool:
        assert entry.after
        shape, value = entry.shape, entry.after[name]
        given = name in (entry.given or ())
        unbound = name in shape.ignored and entry.by_trigger
        if unbound or (name in shape.generated and not (given and self._evidence.is_stated(value))):
            return True
        if type(value) is Concealed:
            return self._concealed_moves(entry, name)
        if value is None or name in self._evidence.foreign_keys(entry):
            return False
        if not (given or entry.before) and self._outcome.feed.was_drawn(shape, name, value):
            return True
        token = whole_token(text_of(value) or "")
        by_default = not given and self._evidence.has_default(entry, name)
        if token and is_random_uuid(token):
            if normal(token) in self._evidence.known or normal(token) in self._uuids:
                return False
            is_own = shape.key == (name,) or (self._large and entry.appended)
            if (by_default and is_own) or self._evidence.moves(entry, name):
                self._uuids.add(normal(token))
                return True
            return False
        if token and (token.lastgroup == "time" or self._outcome.clock.shows(token)):
            return False
        return by_default and self._evidence.moves(entry, name)

    def _concealed_moves(self, entry: Entry, name: str) -> bool:
        value, twin = (entry.after or {})[name], self._evidence.twin_value(entry, name)
        if value.fine != twin.fine:
            self.marks[entry].coarse |= {name}
        return bool(value.coarse != twin.coarse)

    def _mark_computed(self, entry: Entry, holes: Holes) -> None:
        masked = {name.lower() for name, found in holes.items() if found[0].masked}
        for name in entry.changed if masked else ():
            if masked.intersection(_WORD.findall(entry.shape.fields[name].formula)):
                holes[name] = [Hole("any")]

    def _add_origins(self, place: int, entry: Entry, names: list[str]) -> None:
        if self._large and entry.appended:
            return
        shape, marks = entry.shape, self.marks[entry]
        moving = [*shape.ignored] if entry.before else []
        for name in names:
            if name in marks.after:
                self._origins.add(place, Origin(entry, name), (entry.after or {})[name])
            if entry.before and entry.after and entry.by_trigger and not entry.concealed:
                # Other traffic may move such a row while its review waits.
                if name in marks.after or self._is_clock(entry.after[name]):
                    moving.append(name)
                elif name not in key_columns(self._schema, shape):
                    moved = difference(shape.fields[name], entry.before[name], entry.after[name])
                    if moved is not None and entry.row:
                        marks.totals[name] = moved
                        moving.append(name)
        for name in moving:
            for value in values_at(entry, name):
                self._origins.add(place, Origin(entry, name), value)

    def _is_clock(self, value: Any) -> bool:
        return self._outcome.clock.shows(whole_token(text_of(value) or ""))

    def _carry_over(self) -> None:
        """What one action generated is generated for the next action that finds it in the row."""
        carried: dict[TrackedRow, Holes] = {}
        for entry, marks in self.marks.items():
            if entry.row:
                marks.before = carried.get(entry.row, {})
                kept = {n: holes for n, holes in marks.before.items() if n not in entry.changed}
                totals: Holes = {name: [] for name in marks.totals}
                if now := kept | marks.after | totals:
                    carried[entry.row] = now
                else:
                    carried.pop(entry.row, None)
