"""Filters whose SQL is the same for every value, so that their statements can be built once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from sayso_changes.drivers.tables import Condition, Expression
from sayso_changes.exposure.tenants import check_reach
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.coercion import parameter
from sayso_changes.tables.comparisons import compare_plainly, is_plain
from sayso_changes.tables.filters import is_search
from sayso_changes.tables.rows import Rows
from sayso_core.values import JsonObject

_PLAIN_TENANTS = ("integer", "text", "uuid")  # Every database compares these as they are stored.


class Comparison(NamedTuple):
    column: str
    op: str
    type: Any  # This SQLAlchemy type sends the value.

    def against(self, shape: Shape, value: Expression) -> Condition:
        field, column = shape.fields[self.column], shape.column(self.column)
        return compare_plainly(shape.driver, field, column, self.op, value)


@dataclass(slots=True)
class PlainFilter:
    """Comparisons that must all hold, and each one's value as it is sent."""

    comparisons: tuple[Comparison, ...]
    values: tuple[Any, ...]

    def conditions(self, shape: Shape) -> list[Condition]:
        pairs = zip(self.comparisons, self.values, strict=True)
        return [each.against(shape, sa.literal(value, each.type)) for each, value in pairs]


EVERY_ROW = PlainFilter((), ())


def plain_scope(rows: Rows, shape: Shape) -> PlainFilter | None:
    """Return `rows.scope(shape)` as a plain filter, if it is one."""
    if shape.exposure:
        check_reach(shape, rows.ctx.tenant)
    if not shape.scoped:
        return EVERY_ROW
    if not shape.tenant or (shape.exposure and shape.exposure.rows):
        return None
    tenant = rows.tenant_value(shape)
    if tenant is None or shape.fields[shape.tenant].kind not in _PLAIN_TENANTS:
        return None
    return _adding(EVERY_ROW, shape, [{"column": shape.tenant, "op": "eq", "value": tenant}])


def plain_filter(rows: Rows, shape: Shape, where: Sequence[JsonObject]) -> PlainFilter | None:
    """Return a validated `where` and the requester's scope as a plain filter, if they are one."""
    for each in where:
        if each.keys() != {"column", "op", "value"} or is_search(shape, each):
            return None
        if not is_plain(shape.fields[each["column"]], each["op"], each["value"]):
            return None
    scope = plain_scope(rows, shape) if where else None
    return scope and _adding(scope, shape, where)


def _adding(known: PlainFilter, shape: Shape, where: Iterable[JsonObject]) -> PlainFilter:
    comparisons, values = known.comparisons, known.values
    for each in where:
        value, type = parameter(shape.fields[each["column"]], each["value"])
        comparisons += (Comparison(each["column"], each["op"], type),)
        values += (value,)
    return PlainFilter(comparisons, values)
