"""A validated `where`, and the caller's selection, as SQL conditions."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.tables import Condition, Expression
from sayso_changes.schema.shapes import Shape, reference, spelled, squeezed
from sayso_changes.schema.structure import quote
from sayso_changes.tables.coercion import for_comparing
from sayso_changes.tables.comparisons import any_of, compare
from sayso_changes.tables.conditions import MAX_VALUES, parts_of
from sayso_changes.tables.redacted_matches import can_reach_a_secret, compare_as_shown
from sayso_changes.tables.redacted_values import is_setting, secret_settings
from sayso_changes.tables.relations import Route, Step, route_for
from sayso_changes.tables.rows import Rows
from sayso_core.errors import Code, SaysoError
from sayso_core.state.runs import Selection
from sayso_core.values import JsonObject


def matching(rows: Rows, shape: Shape, where: Sequence[JsonObject]) -> list[Condition]:
    """Conditions on the table itself. The caller adds its scope; related tables bring their own."""
    built: list[Condition] = []
    # Searches come last, since the other conditions narrow down the values that each must check.
    for each in sorted(where, key=lambda each: is_search(shape, each)):
        built.append(_condition(rows, shape, shape.relation.name, each, 0, (*built,)))
    return built


def is_search(shape: Shape, condition: JsonObject) -> bool:
    """Return whether a condition may have to read values to keep their secrets out."""
    if "column" not in condition or "via" in condition:
        return True
    field = shape.fields[condition["column"]]
    return can_reach_a_secret(field, condition) or is_setting(shape, field)


def in_scope(
    rows: Rows, shape: Shape, name: str, where: Sequence[Condition] = (), also: Sequence[str] = ()
) -> sa.Subquery:
    """Return the table as this requester may see it, under another name. `also` adds columns."""
    names = dict.fromkeys([*shape.visible, *filter(None, [shape.tenant]), *also])
    table = quote(shape.relation.name)
    listed = ", ".join(f"{table}.{quoted} AS {quoted}" for quoted in map(quote, names))
    query = sa.select(sa.text(listed.replace(":", "\\:"))).select_from(shape.table)
    return query.where(*where, *rows.scope(shape)).subquery(name)


def key_columns(step: Step, near: str, far: str) -> tuple[list[Expression], list[Expression]]:
    """Both ends of a step's foreign key, in the tables that go by these names."""
    own, theirs = [reference(near, n) for n in step.own], [reference(far, n) for n in step.theirs]
    for place, collation in enumerate(step.link.collations):
        own[place], theirs[place] = own[place].collate(collation), theirs[place].collate(collation)
    return own, theirs


def _condition(
    rows: Rows,
    shape: Shape,
    table: str,
    condition: JsonObject,
    depth: int,
    beside: Sequence[Condition],
) -> Condition:
    """`table` is the name that the shape goes by in the statement, and `beside` must hold too."""
    route = route_for(rows.schema, shape, "via", condition.get("via"))
    met = _along(rows, shape, table, route, condition, depth, beside)
    return ~met if condition.get("none") else met


def _along(
    rows: Rows,
    shape: Shape,
    table: str,
    route: Route,
    condition: JsonObject,
    depth: int,
    beside: Sequence[Condition],
) -> Condition:
    if route:
        # A subquery, unlike a join, counts each row once however many related rows match.
        step, other = route[0], f"sayso_via_{depth}"
        met = _along(rows, step.target, other, route[1:], condition, depth + 1, ())
        related = sa.select(sa.null()).select_from(in_scope(rows, step.target, other))
        return shape.driver.is_among(*key_columns(step, table, other), related.where(met))
    if "column" in condition:
        return _comparison(rows, shape, table, condition, beside)
    parts = [_condition(rows, shape, table, part, depth, beside) for part in parts_of(condition)]
    return sa.or_(*parts) if "any" in condition else sa.and_(sa.true(), *parts)


def _comparison(
    rows: Rows, shape: Shape, table: str, condition: JsonObject, beside: Sequence[Condition]
) -> Condition:
    name, op, path = condition["column"], condition["op"], condition.get("path", ())
    field, column = shape.fields[name], reference(table, name)
    if can_reach_a_secret(field, condition):
        met = compare_as_shown(rows, in_scope(rows, shape, table, beside), field, column, condition)
    else:
        met = compare(shape.driver, field, column, op, condition.get("value"), path)
    if is_setting(shape, field) and op not in ("is_null", "not_null"):
        for is_secret in secret_settings(rows, shape, in_scope(rows, shape, table, beside)):
            met = met | is_secret if op == "ne" else met & ~is_secret
    return met


def selected(shape: Shape, selection: Selection | None) -> Condition | None:
    """Return the rows that the caller picked, if they are of this table."""
    names = (shape.name, shape.id, shape.relation.name, *shape.options.aliases)
    if selection is None or squeezed(selection.table) not in map(squeezed, names):
        return None
    if len(selection.keys) > MAX_VALUES:
        raise SaysoError(
            Code.TOO_MANY_ROWS,
            f"The selection has {len(selection.keys)} keys, and the limit is {MAX_VALUES}.",
        )
    parts = [name for name in shape.key if name != shape.tenant or len(shape.key) == 1]
    try:
        keys = [_selected_key(shape, parts, key) for key in selection.keys]
    except ValueError as error:
        message = f"Each key in the selection of {shape.name} {error}."
        raise SaysoError(Code.INVALID_ARGUMENTS, message) from None

    def test(name: str, op: str, value: Any) -> Condition:
        return compare(shape.driver, shape.fields[name], shape.column(name), op, value)

    if all(len(key) == 1 for key in keys):
        return test(parts[0], "in", [key[parts[0]] for key in keys])
    return any_of([sa.and_(*(test(n, "eq", value) for n, value in key.items())) for key in keys])


def _selected_key(shape: Shape, parts: list[str], key: Any) -> JsonObject:
    given = key if isinstance(key, dict) else dict.fromkeys(parts[:1], key)
    values = {spelled(name, shape.key) or "": value for name, value in given.items()}
    if not parts or "" in values or any(values.get(name) is None for name in parts):
        raise ValueError(f"must give {', '.join(parts) or 'a primary key'}")
    return {name: for_comparing(shape.fields[name], value) for name, value in values.items()}
