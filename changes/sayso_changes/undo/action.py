"""The undo action: applying the inverse of an executed run."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from sayso_changes.capture.entries import EXPRESSION
from sayso_changes.capture.journal import Journal
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Link, quote
from sayso_changes.tables.rows import Rows
from sayso_changes.tables.stored import STORED, Image, Key, parse, unpack
from sayso_changes.undo.inverse import INVERSE_VERSION, nullable_columns, values_of
from sayso_core.actions.catalog import Action, Arguments
from sayso_core.errors import Code, SaysoError
from sayso_core.values import Input, JsonObject, Name

Step = tuple[Shape, Image | None, Image | None, JsonObject]  # the row now, and as it should be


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


def _cannot(why: str) -> SaysoError:
    return SaysoError(Code.CANNOT_UNDO, f"The run cannot be undone: {why}.")


def _steps(rows: Rows) -> Iterator[Step]:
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
    for shape, now, then, step in _without_cycles(rows.schema, steps):
        if not step["follows"]:
            _revert(journal, shape, now, then, counted=step["counted"])
    for entry in journal.entries:
        if entry.cause and entry.shape.key and entry.before:
            if entry.shape.key_of(entry.before) not in expected.get(entry.shape, ()):
                raise _cannot(f"newer rows of {entry.shape.name} depend on what it did")
        elif entry.cause and not entry.follows:
            raise _cannot(f"rows of {entry.shape.name} depend on what it did")


def _without_cycles(schema: Schema, steps: list[Step]) -> Iterator[Step]:
    """Of deleted rows that refer to each other, one comes back with a null, filled in later."""

    def referable(shape: Shape, image: Image | None) -> set[tuple[Link, Key]]:
        return {(k, values_of(image, k.referred)) for k in schema.incoming.get(shape.id, ())}

    absent = {each for shape, now, then, _ in steps if not now for each in referable(shape, then)}
    unfinished: list[tuple[set[tuple[Link, Key]], Step]] = []
    for shape, now, then, step in steps:
        absent -= referable(shape, then)
        links = () if now else schema.outgoing.get(shape.id, ())
        awaited = {(link, values_of(then, link.columns)) for link in links} & absent
        if then and (
            blank := [name for link, _ in awaited for name in nullable_columns(shape, link)]
        ):
            whole, then = then, then | dict.fromkeys(blank)
            unfinished.append((awaited, (shape, then, whole, step)))
        yield shape, now, then, step
        yield from (rest for awaited, rest in unfinished if not awaited & absent)
        unfinished = [each for each in unfinished if each[0] & absent]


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
