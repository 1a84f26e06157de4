"""Naming the rows that changed rows point at, so that a review says whose rows they are.

It reads only exposed tables and columns, within the requester's scope. Whatever the number of
rows, it costs one query for each changed table and one for each table that they point at.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from sayso_changes.capture.reading import marked
from sayso_changes.capture.statements import Statement, mark, numbered
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables.coercion import for_comparing, parameter
from sayso_changes.tables.plain_filters import Comparison, plain_scope
from sayso_changes.tables.rows import Rows, chunks
from sayso_core.errors import Ask, SaysoError
from sayso_core.review.changes import GENERATED, Change, Reference
from sayso_core.values import JsonObject

# A row with no label is named by the rows that it points at in turn, up to this many steps away.
_MAX_STEPS = 3
_MAX_REFERENCES = 12  # A change shows no more than this, the nearest first.

Side = Literal["before", "after", "both"]
_Names = tuple[str, ...]
_Values = tuple[Any, ...]
_ByKey = dict[tuple[str, ...], JsonObject]


class _Pointer(NamedTuple):
    """A foreign key's values, on the way from a changed row to a row with a label."""

    change: str
    columns: tuple[str, ...]  # The way begins with these columns of the changed row.
    side: Side
    link: Link
    values: _Values
    through: str = ""


class _KnownRows:
    """The key, label and foreign keys of rows. Ways often meet, and a row is read only once."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self.schema = rows, rows.schema
        self._found: defaultdict[tuple[Shape, _Names], _ByKey] = defaultdict(dict)

    def read(self, shape: Shape, by: _Names, keys: Iterable[_Values]) -> _ByKey:
        found = self._found[shape, by]
        if unread := [key for key in keys if _comparable(key) not in found]:
            onward = (name for link in _links(self.schema, shape) for name in link.columns)
            found |= _fetch(self._rows, shape, by, unread, (*shape.key, *shape.label, *onward))
        return found


def has_references(schema: Schema, changes: Iterable[Change]) -> bool:
    """Return whether there is anything to look up, which is known without a query."""
    tables = {change.table for change in changes}
    return any(_links(schema, schema.named[table]) for table in tables & schema.named.keys())


def with_references(rows: Rows, changes: Sequence[Change]) -> tuple[Change, ...]:
    """`rows` must read the database as it is before the changes."""
    found: dict[str, list[Reference]] = defaultdict(list)
    known = _KnownRows(rows)
    pointers = list(_first_pointers(known, changes))
    for _ in range(_MAX_STEPS):
        following: list[_Pointer] = []
        for pointer, parent, row in _follow(known, pointers):
            label = " ".join(str(row[name]) for name in parent.label if row[name])[:120]
            # Past the first step, only a name tells the reader anything.
            if label or not pointer.through:
                found[pointer.change].append(_reference(pointer, parent, row, label))
            if not label:
                following += (
                    pointer._replace(link=link, values=values, through=parent.name)
                    for link in _links(rows.schema, parent)
                    if link.parent != parent.id and (values := _values(row, link.columns))
                )
        pointers = following
    return tuple(
        change.model_copy(update={"references": tuple(found[change.id][:_MAX_REFERENCES])})
        for change in changes
    )


def whole_row(rows: Rows, change: Change) -> JsonObject | None:
    """Return the visible columns of a changed row as it is now, or None if it is out of reach."""
    shape = rows.schema.named.get(change.table)
    if shape is None or not (key := _values(change.key, shape.key)):
        return None
    return _fetch(rows, shape, shape.key, [key], tuple(shape.visible)).get(_comparable(key))


@lru_cache(maxsize=1024)
def _links(schema: Schema, shape: Shape) -> list[Link]:
    """Return the table's foreign keys that can be followed without showing what is hidden."""
    return [
        link
        for link in schema.outgoing.get(shape.id, ())
        if (parent := schema.exposed.get(link.parent))
        and "find" in parent.options.operations
        and shape.visible.keys() >= set(link.columns)
        and parent.visible.keys() >= set(link.referred)
    ]


def _first_pointers(known: _KnownRows, changes: Sequence[Change]) -> Iterator[_Pointer]:
    schema, by_table = known.schema, defaultdict(list)
    for change in changes:
        by_table[change.table].append(change)
    for table, own in by_table.items():
        shape = schema.named.get(table)
        if shape is None or not (links := _links(schema, shape)):
            continue
        # An update holds only the columns that differ, so its other foreign keys are read.
        keys = [key for c in own if c.op == "update" and (key := _values(c.key, shape.key))]
        stored = known.read(shape, shape.key, keys)
        for change in own:
            row = stored.get(_comparable(_values(change.key, shape.key)), {}) | change.key
            for link in links:
                for side, values in _sides(change, row, link):
                    yield _Pointer(change.id, link.columns, side, link, values)


def _sides(change: Change, row: JsonObject, link: Link) -> list[tuple[Side, _Values]]:
    """Return the foreign key's values before and after the change, or once if they stay."""
    before = _values(row | (change.before or {}), link.columns)
    after = _values(row | (change.after or {}), link.columns)
    sides: dict[Side, _Values] = {"before": before, "after": after}
    if before == after:
        sides = {"both": before}
    return [(side, values) for side, values in sides.items() if values]


def _follow(
    known: _KnownRows, pointers: Sequence[_Pointer]
) -> Iterator[tuple[_Pointer, Shape, JsonObject]]:
    """Yield each pointer to a row in scope, with that row's key, label and foreign keys."""
    exposed, wanted = known.schema.exposed, defaultdict(list)
    for pointer in pointers:
        wanted[pointer.link.parent, pointer.link.referred].append(pointer.values)
    found = {(id, by): known.read(exposed[id], by, keys) for (id, by), keys in wanted.items()}
    for pointer in pointers:
        link = pointer.link
        if row := found[link.parent, link.referred].get(_comparable(pointer.values)):
            yield pointer, exposed[link.parent], row


def _reference(pointer: _Pointer, parent: Shape, row: JsonObject, label: str) -> Reference:
    return Reference(
        columns=pointer.columns,
        side=pointer.side,
        table=parent.name,
        key={name: row[name] for name in parent.key or pointer.link.referred if name in row},
        label=label,
        through=pointer.through,
    )


def _fetch(rows: Rows, shape: Shape, by: _Names, keys: Iterable[_Values], names: _Names) -> _ByKey:
    """Some visible columns of the rows whose columns `by` hold these keys, by comparable key."""
    try:
        plain = plain_scope(rows, shape)
        scope = [] if plain else rows.scope(shape)
    except SaysoError:
        return {}  # The requester may reach no row of this table.
    sent = {}
    for key in keys:
        with suppress(ValueError, Ask):  # No row has a key that is not of its column's type.
            pairs = zip((shape.fields[name] for name in by), key, strict=True)
            sent[_comparable(key)] = [parameter(f, for_comparing(f, v)) for f, v in pairs]
    names = tuple(name for name in dict.fromkeys((*by, *names)) if name in shape.visible)
    images: list[Any] = []
    if plain and len(sent) == 1:
        [only] = sent.values()
        values, types = zip(*only, strict=True)
        statement = _one_row_query(shape, by, types, names, plain.comparisons)
        images += statement.run(rows.connection, numbered((*values, *plain.values)))
    else:
        where = plain.conditions(shape) if plain else scope
        for chunk in chunks(sent.values()):
            bound = [tuple(sa.literal(*part) for part in key) for key in chunk]
            images += rows.connection.execute(_query(shape, by, bound, names).where(*where))
    found = (shape.shown(dict(zip(names, image, strict=True)), names) for image in images)
    return {_comparable(_values(row, by)): row for row in found}


def _query(shape: Shape, by: _Names, keys: Collection[_Values], names: _Names) -> Any:
    return sa.select(shape.listing(names)).select_from(shape.table).where(shape.among(by, keys))


@lru_cache(maxsize=1024)
def _one_row_query(
    shape: Shape, by: _Names, types: _Values, names: _Names, scope: tuple[Comparison, ...]
) -> Statement:
    """Building a statement costs more than running it, and most ways lead through one row."""
    places = count()
    key = tuple(mark(next(places), each) for each in types)
    in_scope = marked(shape, scope, places)
    return Statement(_query(shape, by, [key], names).where(*in_scope), shape.driver.dialect)


def _values(row: JsonObject, columns: Sequence[str]) -> _Values:
    """Return the row's values in these columns, or nothing if one is null or not known yet."""
    values = tuple(row.get(name) for name in columns)
    return () if None in values or GENERATED in values else values


def _comparable(values: _Values) -> tuple[str, ...]:
    """A foreign key's column may differ in type from the one that it refers to."""
    return tuple(map(str, values))
