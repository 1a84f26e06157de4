"""Naming the rows that changed rows point at, so that a review says whose rows they are.

It reads only exposed tables and columns, within the requester's scope. Whatever the number of
rows, it costs one query for each changed table and one for each table that they point at.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link
from sayso_changes.tables.coercion import bind, for_comparing
from sayso_changes.tables.rows import Rows, chunks
from sayso_core.errors import Ask, SaysoError
from sayso_core.review.changes import GENERATED, Change, Reference
from sayso_core.values import JsonObject

# A row with no label is named by the rows that it points at in turn, up to this many steps away.
_MAX_STEPS = 3
_MAX_REFERENCES = 12  # A change shows no more than this, the nearest first.

Side = Literal["before", "after", "both"]
_Values = tuple[Any, ...]


class _Pointer(NamedTuple):
    """A foreign key's values, on the way from a changed row to a row with a label."""

    change: str
    columns: tuple[str, ...]  # The way begins with these columns of the changed row.
    side: Side
    link: Link
    values: _Values
    through: str = ""


def has_references(schema: Schema, changes: Iterable[Change]) -> bool:
    """Return whether there is anything to look up, which is known without a query."""
    tables = {change.table for change in changes}
    return any(_links(schema, schema.named[table]) for table in tables & schema.named.keys())


def with_references(rows: Rows, changes: Sequence[Change]) -> tuple[Change, ...]:
    """`rows` must read the database as it is before the changes."""
    found: dict[str, list[Reference]] = defaultdict(list)
    pointers = list(_first_pointers(rows, changes))
    for _ in range(_MAX_STEPS):
        following: list[_Pointer] = []
        for pointer, parent, row in _follow(rows, pointers):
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
    return _fetch(rows, shape, shape.key, [key], shape.visible).get(_comparable(key))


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


def _first_pointers(rows: Rows, changes: Sequence[Change]) -> Iterator[_Pointer]:
    by_table = defaultdict(list)
    for change in changes:
        by_table[change.table].append(change)
    for table, own in by_table.items():
        shape = rows.schema.named.get(table)
        if shape is None or not (links := _links(rows.schema, shape)):
            continue
        # An update holds only the columns that differ, so its other foreign keys are read.
        keys = [key for c in own if c.op == "update" and (key := _values(c.key, shape.key))]
        stored = _fetch(rows, shape, shape.key, keys, [n for link in links for n in link.columns])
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
    rows: Rows, pointers: Sequence[_Pointer]
) -> Iterator[tuple[_Pointer, Shape, JsonObject]]:
    """Yield each pointer to a row in scope, with that row's key, label and foreign keys."""
    wanted = defaultdict(list)
    for pointer in pointers:
        wanted[pointer.link.parent, pointer.link.referred].append(pointer.values)
    found = {}
    for (table, referred), keys in wanted.items():
        parent = rows.schema.exposed[table]
        onward = [name for link in _links(rows.schema, parent) for name in link.columns]
        names = [*parent.key, *parent.label, *onward]
        found[table, referred] = _fetch(rows, parent, referred, keys, names)
    for pointer in pointers:
        link = pointer.link
        if row := found[link.parent, link.referred].get(_comparable(pointer.values)):
            yield pointer, rows.schema.exposed[link.parent], row


def _reference(pointer: _Pointer, parent: Shape, row: JsonObject, label: str) -> Reference:
    return Reference(
        columns=pointer.columns,
        side=pointer.side,
        table=parent.name,
        key={name: row[name] for name in parent.key or pointer.link.referred if name in row},
        label=label,
        through=pointer.through,
    )


def _fetch(
    rows: Rows, shape: Shape, by: tuple[str, ...], keys: Collection[_Values], names: Iterable[str]
) -> dict[tuple[str, ...], JsonObject]:
    """Some visible columns of the rows whose columns `by` hold these keys, by comparable key."""
    try:
        scope = rows.scope(shape)
    except SaysoError:
        return {}  # The requester may reach no row of this table.
    bound = {}
    for key in keys:
        with suppress(ValueError, Ask):  # No row has a key that is not of its column's type.
            fields = (shape.fields[name] for name in by)
            pairs = zip(fields, key, strict=True)
            bound[_comparable(key)] = tuple(bind(f, for_comparing(f, v)) for f, v in pairs)
    names = [name for name in dict.fromkeys((*by, *names)) if name in shape.visible]
    found = {}
    for chunk in chunks(bound.values()):
        query = sa.select(shape.listing(names)).select_from(shape.table)
        for image in rows.connection.execute(query.where(shape.among(by, chunk), *scope)):
            row = shape.shown(dict(zip(names, image, strict=True)), names)
            found[_comparable(_values(row, by))] = row
    return found


def _values(row: JsonObject, columns: Sequence[str]) -> _Values:
    """Return the row's values in these columns, or nothing if one is null or not known yet."""
    values = tuple(row.get(name) for name in columns)
    return () if None in values or GENERATED in values else values


def _comparable(values: _Values) -> tuple[str, ...]:
    """A foreign key's column may differ in type from the one that it refers to."""
    return tuple(map(str, values))
