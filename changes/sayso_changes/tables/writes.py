"""Running the create, update and delete actions of an exposed table."""

import re
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from sayso_changes.capture.entries import AUTOMATIC
from sayso_changes.capture.journal import Journal
from sayso_changes.exposure.tenants import check_reach
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.adjustments import adjusted
from sayso_changes.tables.coercion import parameter
from sayso_changes.tables.filters import matching, selected
from sayso_changes.tables.rows import Overflow, Seen, chunks
from sayso_changes.tables.which_row import which_row
from sayso_core.actions.catalog import BoundCall
from sayso_core.errors import Ask, Code, SaysoError
from sayso_core.review.changes import Op
from sayso_core.values import JsonObject


def targets(journal: Journal, shape: Shape, call: BoundCall) -> list[Seen]:
    """Select and lock the rows that an update or delete names."""
    rows, name = journal.rows, call.action.name
    where = matching(rows, shape, call.arguments.values["where"])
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
        raise which_row(shape, call.id, [row.image for row in found])
    if shape.relation.inherited:
        rows.by_key(shape, [shape.key_of(row.image) for row in found])  # refuses a shared key
    return found


def create(journal: Journal, shape: Shape, values: JsonObject) -> None:
    rows = journal.rows
    check_reach(shape, rows.ctx.tenant)
    _stay_in_tenant(journal, shape, values)
    if shape.tenant and shape.tenant not in values:
        if (tenant := rows.tenant_value(shape)) is None:
            message = f"{journal.action}: this tenant cannot own rows of {shape.name}."
            raise SaysoError(Code.DENIED, message)
        values = {**values, shape.tenant: tenant}
    journal.prepare(shape)
    statement, parameters = _bound(shape, "create", values)
    for row in rows.connection.execute(statement, parameters).all():
        journal.created(shape, rows.image(shape, row), values).model = shape.table


def change(
    journal: Journal,
    shape: Shape,
    found: list[Seen],
    values: JsonObject | None,
    adjust: list[JsonObject],
) -> None:
    """Update these rows, or delete them if there are no values. Only their keys are used."""
    rows = journal.rows
    _stay_in_tenant(journal, shape, values or {})
    journal.prepare(shape)
    statement, parameters = _bound(shape, "delete" if values is None else "update", values or {})
    if computed := adjusted(shape, adjust):
        statement = statement.values({shape.columns[name]: sql for name, sql in computed.items()})
        values = {**(values or {}), **computed}
    assigned = values and {n: AUTOMATIC for n, c in shape.columns.items() if c.onupdate} | values
    rekeys = values is not None and not values.keys().isdisjoint(shape.key)
    for group in ([row] for row in found) if rekeys else chunks(found):
        reached = journal.approach(shape, group, assigned)
        where, keys = shape.having([shape.key_of(row.image) for row in group])
        aimed = _on_one_row(shape, statement) if keys else statement.where(where)
        result = rows.connection.execute(aimed, parameters | keys)
        returned = [rows.image(shape, row) for row in result] if values else []
        journal.written(reached, returned)
        done = len(returned) if values else result.rowcount
        if done != len(group):  # row security or a trigger held some back
            for row in reached:
                row.entry.unread = bool(row.entry.shape.key)


def _stay_in_tenant(journal: Journal, shape: Shape, values: JsonObject) -> None:
    """Before the write, since a unique violation would tell which keys another tenant has."""
    if shape.tenant in values and values[shape.tenant] != journal.rows.tenant_value(shape):
        raise journal.out_of_scope("put", shape)


def _bound(shape: Shape, op: Op, values: JsonObject) -> tuple[Any, dict[str, Any]]:
    sent = {name: parameter(shape.fields[name], value) for name, value in values.items()}
    statement = _statement(shape, op, tuple((name, type) for name, (_, type) in sent.items()))
    return statement, {f"sayso_{place}": value for place, (value, _) in enumerate(sent.values())}


@lru_cache(maxsize=1024)
def _statement(shape: Shape, op: Op, columns: tuple[tuple[str, Any], ...]) -> Any:
    if op == "delete":
        return sa.delete(shape.table)
    marks = {
        shape.columns[name]: sa.bindparam(f"sayso_{place}", type_=type)
        for place, (name, type) in enumerate(columns)
    }
    statement: Any = sa.insert(shape.table) if op == "create" else sa.update(shape.table)
    if re.search(r"(?i)\bon\s+conflict\b", shape.relation.text):
        # SQLite's ON CONFLICT REPLACE would delete a row that no review showed.
        statement = statement.prefix_with("OR ABORT")
    return statement.values(marks).returning(*shape.returning)


@lru_cache(maxsize=1024)
def _on_one_row(shape: Shape, statement: Any) -> Any:
    return statement.where(shape.one_row)
