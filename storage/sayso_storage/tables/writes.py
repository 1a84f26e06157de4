"""Running the create, update and delete actions of an exposed table."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from sayso_core.catalog import BoundCall
from sayso_core.errors import Ask, Code, SaysoError
from sayso_core.values import JsonObject
from sayso_storage.tables.coercion import bind
from sayso_storage.tables.entries import AUTOMATIC
from sayso_storage.tables.filters import conditions, selected
from sayso_storage.tables.journal import Journal
from sayso_storage.tables.rows import Overflow, Seen, chunks
from sayso_storage.tables.shapes import Shape

_CANDIDATES = 5


def targets(journal: Journal, shape: Shape, call: BoundCall) -> list[Seen]:
    """Select and lock the rows that an update or delete names."""
    rows, name = journal.rows, call.action.name
    where = conditions(shape, call.arguments.values["where"])
    if not where:
        if (picked := selected(shape, rows.ctx.selection)) is None:
            raise SaysoError(
                Code.INVALID_ARGUMENTS,
                f"{name}: where: give a key or a filter, or select rows of {shape.name}.",
            )
        where = [picked]
    where += rows.scope(shape)
    try:
        found = rows.matching(shape, where, most=shape.options.max_rows)
    except Overflow as overflow:
        if call.call.singular:
            raise Ask(
                f"{overflow.count} rows of {shape.name} match. Which one do you mean?"
            ) from None
        raise journal.too_many(shape, overflow.count) from None
    if not found:
        raise SaysoError(Code.ROW_NOT_FOUND, f"{name}: no row of {shape.name} matches.")
    if call.call.singular and len(found) > 1:
        raise Ask(_which(shape, found))
    if shape.relation.inherited:
        rows.by_key(shape, [shape.key_of(row.image) for row in found])  # refuses a shared key
    return found


def _which(shape: Shape, found: Sequence[Seen]) -> str:
    names = []
    for row in found[:_CANDIDATES]:
        mention, label = shape.mention(shape.shown(row.image, shape.key)), shape.label_of(row.image)
        names.append(f"{mention} ({label})" if label else mention)
    if len(found) > _CANDIDATES:
        names.append(f"one of {len(found) - _CANDIDATES} more")
    return (
        f"{len(found)} rows match. Which one do you mean: {', '.join(names[:-1])} or {names[-1]}?"
    )


def create(journal: Journal, shape: Shape, values: JsonObject) -> None:
    rows = journal.rows
    if shape.tenant and shape.tenant not in values:
        if (tenant := rows.tenant_value(shape)) is None:
            message = f"{journal.action}: this tenant cannot own rows of {shape.name}."
            raise SaysoError(Code.DENIED, message)
        values = {**values, shape.tenant: tenant}
    journal.prepare(shape)
    statement = sa.insert(shape.table).values(_bound(shape, values)).returning(*shape.returning)
    for row in rows.connection.execute(statement).all():
        journal.created(shape, rows.image(shape, row), values).model = shape.table


def change(journal: Journal, shape: Shape, found: list[Seen], values: JsonObject | None) -> None:
    """Update these rows, or delete them if there are no values. Only their keys are used."""
    rows = journal.rows
    journal.prepare(shape)
    statement: Any = sa.delete(shape.table)
    assigned = None
    if values is not None:
        statement = sa.update(shape.table).values(_bound(shape, values))
        statement = statement.returning(*shape.returning)
        assigned = {name: AUTOMATIC for name, c in shape.columns.items() if c.onupdate} | values
    rekeys = values is not None and not values.keys().isdisjoint(shape.key)
    for group in ([row] for row in found) if rekeys else chunks(found):
        reached = journal.approach(shape, group, assigned)
        keys = [shape.key_of(row.image) for row in group]
        result = rows.connection.execute(statement.where(shape.among(shape.key, keys)))
        returned = [] if values is None else [rows.image(shape, row) for row in result]
        journal.written(reached, returned)
        if values is None and result.rowcount == len(keys):
            continue
        if len(returned) != len(keys):  # row security or a trigger held some back
            for row in reached:
                row.entry.unread = bool(row.entry.shape.key)


def _bound(shape: Shape, values: JsonObject) -> dict[Any, Any]:
    return {shape.columns[name]: bind(shape.fields[name], value) for name, value in values.items()}
