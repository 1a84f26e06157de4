"""Recognising the values of a rehearsal that the commit will pick anew.

A value is never masked only because it differs between passes. It must look like a drawn number,
a random UUID, the clock or a fact of the connection, or come from a default. Where it could also
be a coincidence, the rehearsal is repeated, and the value must move as that kind of value does.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from sayso_changes.capture.entries import Entry, TrackedRow
from sayso_changes.capture.keys import foreign_keys, key_columns
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.tokens import TOKEN, is_random_uuid, normal, text_of, whole_token
from sayso_changes.comparison.marks import Hole, Holes, Marks, Origin, difference
from sayso_changes.comparison.origins import Origins, spellings, values_at
from sayso_changes.drivers.cells import Concealed, same
from sayso_changes.schema.snapshot import Schema

_WORD = re.compile(r"\w+")
_JSON_KEY = re.compile(r'"([^"]+)"\s*:\s*"?\Z')


class Recognition:
    def __init__(
        self,
        schema: Schema,
        outcome: Outcome,
        stated: str,
        *,
        keys_repeat: bool,
        repeat: Outcome | None = None,
    ) -> None:
        """`stated` holds the arguments as text. `repeat` is a second rehearsal, if one was run."""
        self._schema, self._outcome, self._stated = schema, outcome, stated
        self._keys_repeat = keys_repeat
        self._twins = _twins(outcome, repeat) if repeat else None
        self._origins = Origins()
        self._picked: set[Origin] = set()
        self._uuids: set[str] = set()
        self._generated_earlier: dict[TrackedRow | None, set[str]] = {}
        self._aligned: tuple[Any, dict[int, re.Match[str]]] = None, {}
        self.in_doubt = False  # A second rehearsal would tell more.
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
        for place, (entry, names) in enumerate(open_columns.items()):
            marks = self.marks[entry]
            for name in names:
                settled = name in marks.after or name in marks.totals
                if not settled and (holes := self._holes(place, entry, name)):
                    marks.after[name] = holes
            self._mark_computed(entry, marks.after)
            if entry.row and marks.after:
                self._generated_earlier.setdefault(entry.row, set()).update(marks.after)

    def _open_columns(self, entry: Entry) -> list[str]:
        """The changed columns whose value did not simply come from the arguments."""
        if entry.after is None:
            return []
        given = entry.given or ()
        if given and entry.shape.id not in self._schema.triggered:
            keys = self._foreign_keys(entry) if self._outcome.created else ()
            return [name for name in entry.changed if name not in given or name in keys]
        return entry.changed

    def _foreign_keys(self, entry: Entry) -> dict[str, tuple[str, str]]:
        return foreign_keys(self._schema, entry.shape.id)

    # Whole values.

    def _is_picked(self, entry: Entry, name: str) -> bool:
        assert entry.after
        shape, value = entry.shape, entry.after[name]
        given = name in (entry.given or ())
        unbound = name in shape.ignored and entry.by_trigger
        if unbound or (name in shape.generated and not (given and self._is_stated(value))):
            return True
        if type(value) is Concealed:
            return self._concealed_moves(entry, name)
        if value is None or name in self._foreign_keys(entry):
            return False
        if not (given or entry.before) and self._outcome.feed.was_drawn(shape, name, value):
            return True
        token = whole_token(text_of(value) or "")
        by_default = not given and self._has_default(entry, name)
        if token and is_random_uuid(token):
            if normal(token) in self._known or normal(token) in self._uuids:
                return False
            if (by_default and shape.key == (name,)) or self._moves(entry, name):
                self._uuids.add(normal(token))
                return True
            return False
        if token and (token.lastgroup == "time" or self._outcome.clock.shows(token)):
            return False
        return by_default and self._moves(entry, name)

    def _has_default(self, entry: Entry, name: str) -> bool:
        """Whether a function gives the column its value when a statement does not."""
        shape = entry.shape
        if (shape.id, name) in self._outcome.defaulted:
            return True
        if entry.before:
            column = shape.columns.get(name) if shape.exposure else None
            return column is not None and column.onupdate is not None
        return shape.fields[name].default == "generated" and not shape.fields[name].computed

    def _twin_value(self, entry: Entry, name: str) -> Any:
        """The column's value in the second rehearsal. Until there is one, it is as in the first."""
        if self._twins is None:
            self.in_doubt = True
        twin = self._twins.get(entry, entry) if self._twins else entry
        return (twin.after or entry.after or {})[name]

    def _moves(self, entry: Entry, name: str) -> bool:
        return not same(self._twin_value(entry, name), (entry.after or {})[name])

    def _concealed_moves(self, entry: Entry, name: str) -> bool:
        value, twin = (entry.after or {})[name], self._twin_value(entry, name)
        if value.fine != twin.fine:
            self.marks[entry].coarse |= {name}
        return bool(value.coarse != twin.coarse)

    def _mark_computed(self, entry: Entry, holes: Holes) -> None:
        masked = {name.lower() for name, found in holes.items() if found[0].masked}
        for name in entry.changed if masked else ():
            if masked.intersection(_WORD.findall(entry.shape.fields[name].formula)):
                holes[name] = [Hole("any")]

    # What other values may repeat.

    def _add_origins(self, place: int, entry: Entry, names: list[str]) -> None:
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

    @cached_property
    def _known(self) -> set[str]:
        """The tokens that the batch was given or found in place, which it cannot have picked."""
        texts = [self._stated]
        for entry in self._outcome.entries:
            found = entry.row.original if entry.row else entry.before
            texts += filter(None, map(text_of, (found or {}).values()))
        texts += (str(value) for _, _, image in self._outcome.refs for value in image.values())
        return {
            normal(token)
            for text in texts
            if len(text) >= 8
            for token in TOKEN.finditer(text)
            if len(token[0]) >= 8
        }

    def _is_stated(self, value: Any) -> bool:
        return str(value) in self._stated

    # Parts of values.

    def _holes(self, place: int, entry: Entry, name: str) -> list[Hole]:
        assert entry.after
        if entry.after[name] is None and entry.by_trigger:
            origins = self._origins.of_null(place, name)
            return [Hole("copy", 0, 0, tuple(origins), False, loose=True)] if origins else []
        if (text := text_of(entry.after[name])) is None or entry.shape.fields[name].app_reader:
            return []
        if name in self._foreign_keys(entry):
            return self._reference(entry, name, text)
        given, holes, start = name in (entry.given or ()), [], 0
        copies = [] if given else self._origins.texts_in(place, text)
        for end, after, origins in [*copies, (len(text), 0, [])]:
            for token in TOKEN.finditer(text, start, end):
                if hole := self._token_hole(place, entry, name, token, given):
                    holes.append(hole)
            if origins := [origin for origin in origins if origin != (entry, name)]:
                masked = any(o.entry is None or o in self._picked for o in origins)
                holes.append(Hole("copy", end, after, tuple(origins), masked, loose=True))
            start = after
        return holes

    def _reference(self, entry: Entry, name: str, text: str) -> list[Hole]:
        """A foreign key is generated only if it leads to a new row's generated key."""
        parent, referred = self._foreign_keys(entry)[name]
        for _ in range(len(self._schema.relations)):  # A key can itself refer to another row.
            if (source := self._new_rows.get((parent, referred, text))) is None:
                break
            if Origin(source, referred) in self._picked:
                return [Hole("copy", 0, len(text), (Origin(source, referred),))]
            parent, referred = self._foreign_keys(source).get(referred, ("", ""))
        return []

    @cached_property
    def _new_rows(self) -> dict[tuple[str, str, str | None], Entry]:
        return {
            (entry.shape.id, name, text_of(entry.after[name])): entry
            for entry in self._outcome.entries
            if entry.after and not entry.before
            for link in self._schema.incoming.get(entry.shape.id, ())
            for name in link.referred
        }

    def _token_hole(
        self, place: int, entry: Entry, name: str, token: re.Match[str], given: bool
    ) -> Hole | None:
        start, end = token.span()
        origins = [] if given else self._origins.of_token(place, token)
        origins = [origin for origin in origins if origin != (entry, name)]
        if token.lastgroup != "uuid" and self._outcome.clock.read(token):
            # Sayso's own insert leaves no doubt that a default was applied.
            defaulted = entry.given is not None and not given and self._has_default(entry, name)
            if self._outcome.clock.shows(token) or (defaulted and end - start == len(token.string)):
                masked = defaulted or normal(token) not in self._known
                return Hole("time", start, end, tuple(origins), masked)
        if origins and (hole := self._copy(entry, name, token, origins)):
            return hole
        drawn = token[0].isdecimal() and len(token[0]) < 20
        drawn = drawn and not given and 0 < int(token[0]) <= self._outcome.surroundings.drawn_up_to
        if drawn or (is_random_uuid(token) and normal(token) not in self._known):
            twin = self._twin_token(entry, name, token)
            if twin and twin.lastgroup == token.lastgroup and twin[0] != token[0]:
                return Hole("fresh", start, end)
        return None

    def _copy(
        self, entry: Entry, name: str, token: re.Match[str], origins: list[Origin]
    ) -> Hole | None:
        """A 7 beside a new row 7 may be its key, or a quantity."""
        start, end = token.span()
        picked = [origin for origin in origins if origin in self._picked]
        if token.lastgroup == "uuid" and picked:
            return Hole("copy", start, end, tuple(picked))
        filled = entry.by_trigger or self._has_default(entry, name)
        if picked and not (entry.counted or self._keys_repeat):
            if confirmed := self._confirmed(entry, name, token, picked):
                return Hole("copy", start, end, tuple(confirmed))
            origins, picked = [origin for origin in origins if origin not in picked], []
        elif picked and not (entry.counted or filled):
            origins, picked = [origin for origin in origins if origin not in picked], []
        if not origins:
            return None
        facts = any(origin.entry is None for origin in origins)
        masked = bool(picked) and self._repeats_its_cause(entry, token)
        masked = masked or (facts and (filled or entry.shape.id in self._schema.triggered))
        return Hole("copy", start, end, tuple(origins), masked, loose=True)

    def _repeats_its_cause(self, entry: Entry, token: re.Match[str]) -> bool:
        """Whether the row that set a trigger off has generated this number."""
        cause = entry.cause or entry
        marks, image = self.marks[cause], cause.after or cause.first
        key = _JSON_KEY.search(token.string, max(0, token.start() - 80), token.start())
        names = [key[1]] if key and key[1] in image else image
        generated = marks.after.keys() | self._generated_earlier.get(cause.row, set())
        return any(name in generated and text_of(image[name]) == token[0] for name in names)

    def _confirmed(
        self, entry: Entry, name: str, token: re.Match[str], origins: Iterable[Origin]
    ) -> list[Origin]:
        """The origins that this token followed when they moved in the second rehearsal."""
        twin = self._twin_token(entry, name, token)
        if twin is None or normal(twin) == normal(token):
            return []
        return [
            origin
            for origin in origins
            if origin.entry
            and (moved := whole_token(text_of(self._twin_value(origin.entry, origin.name)) or ""))
            and normal(moved) == normal(twin)
        ]

    def _twin_token(self, entry: Entry, name: str, token: re.Match[str]) -> re.Match[str] | None:
        text = text_of(self._twin_value(entry, name)) or ""
        if text == token.string:
            return token
        if self._aligned[0] != (entry, name):
            pairs = zip(TOKEN.finditer(token.string), TOKEN.finditer(text), strict=False)
            self._aligned = (entry, name), {own.start(): twin for own, twin in pairs}
        return self._aligned[1].get(token.start())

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


def _twins(outcome: Outcome, repeat: Outcome) -> dict[Entry, Entry]:
    """Each entry of a rehearsal, with the one that stands in its place in the second."""

    def places(entries: list[Entry]) -> dict[tuple[Any, ...], list[Entry]]:
        found: dict[tuple[Any, ...], list[Entry]] = {}
        for entry in entries:
            name = repr(entry.row.name) if entry.row else None
            found.setdefault((entry.action, entry.shape.id, entry.op, name), []).append(entry)
        return found

    theirs = places(repeat.entries)
    return {
        entry: twin
        for place, own in places(outcome.entries).items()
        for entry, twin in zip(own, theirs.get(place, ()), strict=False)
    }
