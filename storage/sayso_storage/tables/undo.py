"""Recording the inverse of a batch, and applying it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import sqlalchemy as sa

from sayso_core.catalog import Action, Arguments
from sayso_core.errors import Code, SaysoError
from sayso_core.values import Input, JsonObject, Name
from sayso_storage.tables.journal import EXPRESSION, Entry, Journal
from sayso_storage.tables.outcome import UNSEEN, Outcome
from sayso_storage.tables.rows import Rows
from sayso_storage.tables.schema import Schema
from sayso_storage.tables.shapes import Shape
from sayso_storage.tables.stored import STORED, Image, Key, pack, parse, unpack
from sayso_storage.tables.structure import quote

INVERSE_VERSION = 1


class _UndoArguments(Input):
    run: Name


def _validate(given: JsonObject) -> Arguments:
    values = _UndoArguments.model_validate(given).model_dump()
    return Arguments(values, values, values)


UNDO = Action(
    name="undo",
    description="Put back the rows that an executed run changed.",
    kind="write",
    parameters={
        "type": "object",
        "properties": {"run": {"type": "string"}},
        "required": ["run"],
        "additionalProperties": False,
    },
    validate=_validate,
    summarize=lambda arguments: f"Undo run {arguments['run']}",
    version=str(INVERSE_VERSION),
    preview=True,
)


def why_irreversible(outcome: Outcome) -> str | None:
    for tally in outcome.tallies:
        if tally.source == UNSEEN:
            return f"A trigger or raw SQL wrote to {tally.table}, and those rows were not recorded."
    entries = [entry for entries in outcome.entries for entry in entries]
    for entry in entries:
        if not entry.shape.key and entry.op != "delete" and not entry.follows:
            return f"{entry.shape.name} has no primary key, so its rows cannot be found again."
        if entry.shape.relation.inherited and entry.op == "delete":
            return (
                f"Rows deleted from {entry.shape.name} may belong to tables that inherit from it."
            )
    return None if entries else "The run changed no rows."


def inverse_of(schema: Schema, outcome: Outcome) -> JsonObject:
    steps = [
        {
            "table": entry.shape.id,
            "from": entry.after and {name: pack(value) for name, value in entry.after.items()},
            "to": entry.before and {name: pack(value) for name, value in entry.before.items()},
            "follows": entry.follows and entry.op == "update",
            "counted": entry.counted,
        }
        for entries in reversed(outcome.entries)
        for entry in _in_undoing_order(schema, entries)
    ]
    return {"version": INVERSE_VERSION, "steps": steps}


def _in_undoing_order(schema: Schema, entries: list[Entry]) -> list[Entry]:
    """Last first, except that a parent comes back before its children and leaves after them."""
    backwards = entries[::-1]
    if len(entries) < 2:
        return backwards
    owners: dict[tuple[Any, Key, bool], Entry] = {}
    for entry in entries:
        for link in schema.incoming.get(entry.shape.id, ()):
            old, new = _values(entry.before, link.referred), _values(entry.after, link.referred)
            if old != new:
                owners[link, old, True] = owners[link, new, False] = entry
    needs: dict[Entry, list[Entry]] = {entry: [] for entry in backwards}
    for entry in entries:
        for link in schema.outgoing.get(entry.shape.id, ()):
            old, new = _values(entry.before, link.columns), _values(entry.after, link.columns)
            if old and (parent := owners.get((link, old, True), entry)) is not entry:
                needs[entry].append(parent)
            parent = owners.get((link, new, False), entry)
            if new and parent is not entry and parent.before is None:
                needs[parent].append(entry)
    sorter: TopologicalSorter[Entry] = TopologicalSorter()
    for entry in backwards:
        sorter.add(entry)
    for entry, earlier in needs.items():
        sorter.add(entry, *earlier)
    try:
        return list(sorter.static_order())
    except CycleError:
        return backwards


def _values(image: Image | None, names: Sequence[str]) -> Key:
    return tuple(image[name] for name in names) if image else ()


def _cannot(why: str) -> SaysoError:
    return SaysoError(Code.CANNOT_UNDO, f"The run cannot be undone: {why}.")


def _steps(rows: Rows) -> Iterator[tuple[Shape, Image | None, Image | None, JsonObject]]:
    inverse = rows.ctx.inverse
    if not inverse or inverse.get("version") != INVERSE_VERSION:
        raise _cannot("it has no inverse that this release can apply")
    for step in inverse["steps"]:
        if step["table"] not in rows.schema.relations:
            raise _cannot(f"the table {step['table']} is gone")
        shape = rows.shape(step["table"])
        now, then = (
            {n: unpack(v) for n, v in i.items()} if i else None for i in (step["from"], step["to"])
        )
        if not {*shape.key} <= (now or then or {}).keys() <= shape.fields.keys():
            raise _cannot(f"the columns of {shape.name} have changed")
        yield shape, now, then, step


def undo(journal: Journal) -> None:
    rows = journal.rows
    steps = list(_steps(rows))
    expected: dict[Shape, dict[Key, tuple[Image | None, bool]]] = defaultdict(dict)
    for shape, now, then, step in steps:
        for image, state in ((now, now), (then, None)):
            if image and shape.key:
                expected[shape].setdefault(shape.key_of(image), (state, step["counted"]))
    for shape in sorted(expected, key=lambda shape: shape.id):
        _check_unchanged(rows, shape, expected[shape])
    journal.unlimit()
    for shape, now, then, step in steps:
        if not step["follows"]:
            _revert(journal, shape, now, then, counted=step["counted"])
    for entry in journal.entries:
        if entry.cause and entry.shape.key and entry.before:
            if entry.shape.key_of(entry.before) not in expected.get(entry.shape, ()):
                raise _cannot(f"newer rows of {entry.shape.name} depend on what it did")
        elif entry.cause and not entry.follows:
            raise _cannot(f"rows of {entry.shape.name} depend on what it did")


def _check_unchanged(
    rows: Rows, shape: Shape, expected: dict[Key, tuple[Image | None, bool]]
) -> None:
    found = rows.by_key(shape, list(expected))
    for key, (image, counted) in expected.items():
        shown = {} if counted else shape.shown(dict(zip(shape.key, key, strict=True)), shape.key)
        row = found.get(key)
        if image is None:
            if row:
                raise _cannot(f"the key of {shape.mention(shown)} is in use again")
        elif row is None or not row.in_scope:
            raise _cannot(f"{shape.mention(shown)} is no longer there")
        elif any(
            row.image[name] != value
            and name not in shape.ignored
            and not (shape.fields[name].zoned and _same_moment(shape, name, row.image[name], value))
            for name, value in image.items()
        ):
            raise _cannot(f"{shape.mention(shown)} has changed since")


def _same_moment(shape: Shape, name: str, one: Any, other: Any) -> bool:
    return bool(parse(shape.fields[name], one) == parse(shape.fields[name], other))


def _revert(
    journal: Journal, shape: Shape, now: Image | None, then: Image | None, *, counted: bool
) -> None:
    rows = journal.rows
    journal.prepare(shape)
    values = {
        name: value
        for name, value in (then or {}).items()
        if not shape.fields[name].computed and (now is None or now[name] != value)
    }
    assigned = {
        name: parse(shape.fields[name], value) if shape.fields[name].temporal else EXPRESSION
        for name, value in values.items()
    }
    if now is None:
        for row in rows.connection.execute(_insert(shape, values)).all():
            journal.created(shape, rows.image(shape, row), assigned).counted = counted
        return
    key = shape.key_of(now)
    found = list(rows.by_key(shape, [key]).values())
    reached = journal.approach(shape, found, None if then is None else assigned)
    table, where = shape.plain_table, shape.among(shape.key, [key])
    returned = []
    if then is None:
        rows.connection.execute(sa.delete(table).where(where))
    elif values:
        bound = {table.c[name]: sa.literal(value, STORED) for name, value in values.items()}
        statement = sa.update(table).where(where).values(bound).returning(*shape.returning)
        returned = [rows.image(shape, row) for row in rows.connection.execute(statement)]
    journal.written(reached, returned)
    for each in reached[:1]:
        each.entry.counted = counted


def _insert(shape: Shape, values: Image) -> sa.TextClause:
    """As text, since SQLAlchemy cannot say OVERRIDING SYSTEM VALUE."""
    head = f"INSERT INTO {shape.relation.sql} ({', '.join(map(quote, values))})"
    if shape.postgres:
        head += " OVERRIDING SYSTEM VALUE"
    marks = ", ".join(f":v{place}" for place in range(len(values)))
    sql = head.replace(":", "\\:") + f" VALUES ({marks}) RETURNING "
    sql += ", ".join(map(shape.stored, shape.fields)).replace(":", "\\:")
    bound = (sa.bindparam(f"v{place}", v, STORED) for place, v in enumerate(values.values()))
    return sa.text(sql).bindparams(*bound)
