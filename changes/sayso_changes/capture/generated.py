"""Telling generated values from chosen ones, since only chosen ones are the same in both passes."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from sayso_changes.capture.entries import AUTOMATIC, Entry
from sayso_changes.schema.shapes import Shape, spelled, squeezed
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Field
from sayso_changes.tables.stored import Image, Key, parse

Tokens = dict[str, str]  # by column: a name for its generated value, the same in both passes

STAMP = "stamp"  # a moment, which may by chance equal the one that it replaces
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d")
_MOMENT_NAME = re.compile(r"(_at|At|(?i:updated|modified|time|stamp))$")
_POINTERS = ("entity", "object", "record", "row", "target", "subject", "resource", "ref", "item")


class Generated:
    """The values that a batch has generated so far."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._rows: dict[tuple[str, Key], Tokens] = {}
        self._tokens: dict[tuple[str, str, Any], str] = {}
        self._new_keys: dict[Any, list[tuple[Shape, str]]] = {}
        self.values: dict[str, Any] = {}

    def of(self, shape: Shape, image: Image) -> Tokens:
        return self._rows.get((shape.id, shape.key_of(image)), {}) if self._rows else {}

    def note(self, action: str, entries: list[Entry]) -> list[tuple[Tokens, Tokens]]:
        """The generated columns of each row, before and after the action."""
        places: Counter[str] = Counter()
        found = []
        for entry in entries:
            shape = entry.shape
            before = self.of(shape, entry.before) if entry.before else {}
            after = {}
            if entry.after is not None:
                places[shape.id] += entry.before is None
                row = f"{action}/{shape.id}/{places[shape.id] if entry.before is None else ''}"
                for name, value in entry.after.items():
                    if entry.before and entry.before[name] == value:
                        if name in before:
                            after[name] = before[name]
                    elif value is not None and self._picked_by_database(entry, name):
                        loose = (
                            _is_moment(shape.fields[name], value)
                            or entry.assigned.get(name) is AUTOMATIC
                        )
                        after[name] = STAMP if loose and name not in shape.key else f"{row}/{name}"
                        if entry.before is None and after[name] != STAMP:
                            self._register(shape, name, value, after[name])
            found.append((before, after))
        for entry, (_, after) in zip(entries, found, strict=True):
            if entry.after is not None:
                self._add_derived(entry, entry.after, after)
                if after or self._rows:
                    self._rows[entry.shape.id, entry.key] = after
        return found

    def _register(self, shape: Shape, name: str, value: Any, token: str) -> None:
        self._tokens[shape.id, name, value] = token
        self.values[token] = value
        if shape.key == (name,):
            self._new_keys.setdefault(str(value), []).append((shape, token))

    def _picked_by_database(self, entry: Entry, name: str) -> bool:
        shape, field = entry.shape, entry.shape.fields[name]
        given = entry.assigned.get(name)
        if given is AUTOMATIC:
            return True
        if field.computed:
            return False
        triggered = shape.id in self._schema.triggered
        if given is not None:
            assert entry.after
            return triggered and _overwritten(given, parse(field, entry.after[name]))
        if entry.before is not None:
            return triggered or (
                _is_moment(field, entry.before[name]) and bool(self._schema.triggered)
            )
        column = next((c for c in getattr(entry.model, "c", ()) if c.name == name), None)
        if (default := getattr(column, "default", None)) is not None:
            return not default.is_scalar
        if field.default == "constant":
            assert entry.after
            return triggered and _replaced_default(field, entry.after[name])
        return bool(field.default or self._schema.triggered)

    def _add_derived(self, entry: Entry, image: Image, tokens: Tokens) -> None:
        """References to generated keys, and columns computed from generated values."""
        shape = entry.shape
        changed = {n for n, v in image.items() if not entry.before or entry.before[n] != v}
        if self._tokens:
            linked = set()
            for name, parent, referred in self._foreign_keys(entry):
                linked.add(name)
                if name in changed and (token := self._tokens.get((parent, referred, image[name]))):
                    tokens[name] = self._tokens[shape.id, name, image[name]] = token
            for name in changed - linked - tokens.keys():
                for parent_shape, token in self._new_keys.get(str(image[name]), ()):
                    if _points_at(name, parent_shape, image[name]):
                        # New rows of two tables can share a number, so which is meant is unknown.
                        tokens[name] = token if name in shape.key else "a new key"
        if changed & tokens.keys():
            for name in changed:
                field = shape.fields[name]
                if field.computed and any(each.lower() in field.formula for each in tokens):
                    tokens[name] = STAMP

    def _foreign_keys(self, entry: Entry) -> Iterator[tuple[str, str, str]]:
        for table in self._schema.lineage(entry.shape.id):
            for link in self._schema.outgoing.get(table, ()):
                for name, referred in zip(link.columns, link.referred, strict=True):
                    yield name, link.parent, referred
        for key in getattr(entry.model, "foreign_keys", ()):
            own = spelled(key.parent.name, entry.shape.fields)
            if own and (parent := self._schema.find(key.column.table)):
                yield own, parent, key.column.name


def _is_moment(field: Field, value: Any) -> bool:
    """SQLite schemas often keep moments in text, or as seconds in an integer."""
    return field.temporal or bool(_MOMENT.match(str(value)) or _MOMENT_NAME.search(field.name))


def _replaced_default(field: Field, value: Any) -> bool:
    """Whether a trigger put a moment or a label in place of a stand-in such as DEFAULT ''."""
    if field.kind not in ("text", "uuid") and not _is_moment(field, value):
        return False
    literal = field.constant
    if literal.startswith(("'", '"')):
        literal = literal[1:-1].replace("''", "'")
    return str(value).rstrip() != literal.rstrip()


def _points_at(name: str, parent: Shape, value: Any) -> bool:
    """With no foreign key, only its name says that a 7 is the new row's key and not a quantity."""
    stems = (squeezed(parent.relation.name).removesuffix("s"), *_POINTERS)
    unmistakable = isinstance(value, str) and len(value) >= 32
    return unmistakable or squeezed(name) in {stem + end for stem in stems for end in ("id", "pk")}


def _overwritten(given: Any, stored: Any) -> bool:
    """Whether a trigger replaced a given moment by its own."""
    if isinstance(given, str) and isinstance(stored, str):  # a moment kept as text
        return given != stored and bool(_MOMENT.match(stored))
    if not (isinstance(given, datetime) and isinstance(stored, datetime)):
        return False
    if given.tzinfo is None or stored.tzinfo is None:
        given, stored = given.replace(tzinfo=UTC), stored.replace(tzinfo=UTC)
    return bool(abs(given - stored) > timedelta(milliseconds=1))
