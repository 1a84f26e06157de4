"""One validated comparison between a column and a value, as SQL."""

import operator
import re
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.tables import EXTENTS, Condition, Expression, Path, TableDriver
from sayso_changes.schema.structure import Field
from sayso_changes.tables.coercion import bind, midnight

_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_FEW_DAYS = 20


def compare(
    driver: TableDriver, field: Field, column: Expression, op: str, value: Any, path: Path = ()
) -> Condition:
    if op == "ne":
        return sa.or_(column.is_(None), ~compare(driver, field, column, "eq", value, path))
    if path or (field.kind == "json" and op in ("eq", "in") and not field.converted):
        holds = driver.json_holds(column, path, "not_null" if op == "is_null" else op, value)
        return ~holds if op == "is_null" else holds
    if op in ("is_null", "not_null"):
        return column.is_(None) if op == "is_null" else column.is_not(None)
    if op == "contains" and field.item:
        return bind(field.item, value) == sa.any_(column)
    if op in EXTENTS:
        return driver.resembles(column, value, EXTENTS[op])
    if field.untyped:
        return _untyped(column, op, value)
    if op == "in":
        return _among(driver, field, column, value)
    if _is_whole_day(field, value):
        return _against_day(driver, field, column, op, value)
    return compare_plainly(driver, field, column, op, bind(field, value))


def is_plain(field: Field, op: str, value: Any) -> bool:
    """Return whether `compare`, given no path, surely comes down to `compare_plainly`."""
    special = field.kind == "json" or field.untyped or _is_whole_day(field, value)
    return op in ("eq", "lt", "le", "gt", "ge") and not special


def compare_plainly(
    driver: TableDriver, field: Field, column: Expression, op: str, value: Expression
) -> Condition:
    sides = driver.comparable(field, column), driver.comparable(field, value)
    met: Condition = getattr(operator, op)(*sides)
    return met


def any_of(options: list[Condition]) -> Condition:
    """The tree is balanced, since SQLite refuses an expression that is a thousand levels deep."""
    if len(options) <= 100:
        return sa.or_(*options)
    halves = options[: len(options) // 2], options[len(options) // 2 :]
    return sa.or_(*(any_of(half).is_(sa.true()) for half in halves))


def _untyped(column: Expression, op: str, value: Any) -> Condition:
    """In a column with no type, such as a view's sum, SQLite never takes "20" for 20."""

    def readings(item: Any) -> list[Any]:
        return [str(item), float(item) if _NUMBER.fullmatch(str(item)) else item]

    if op in ("eq", "in"):
        return column.in_(
            [r for item in (value if op == "in" else [value]) for r in readings(item)]
        )
    met: Condition = getattr(operator, op)(column, readings(value)[-1])
    return met


def _is_whole_day(field: Field, value: Any) -> bool:
    return field.kind == "datetime" and type(value) is date


def _among(driver: TableDriver, field: Field, column: Expression, values: list[Any]) -> Condition:
    days = [value for value in values if _is_whole_day(field, value)]
    exact = [
        driver.comparable(field, bind(field, v)) for v in values if not _is_whole_day(field, v)
    ]
    options = [driver.comparable(field, column).in_(exact)] if exact else []
    if len(days) <= _FEW_DAYS or field.converted:
        return any_of([*options, *(_against_day(driver, field, column, "eq", day) for day in days)])
    # A range for each of many days is slow to build and to test. One range still serves an index.
    listed = sa.and_(
        _against_day(driver, field, column, "ge", min(days)),
        _against_day(driver, field, column, "le", max(days)),
        driver.period(field, column, "day").in_([day.isoformat() for day in days]),
    )
    return sa.or_(*options, listed)


def _against_day(
    driver: TableDriver, field: Field, column: Expression, op: str, day: date
) -> Condition:
    if op == "eq":
        return sa.and_(*(_against_day(driver, field, column, end, day) for end in ("ge", "le")))
    first = midnight(field, day)
    last = datetime.combine(day, driver.last_moment_of_day, first.tzinfo)
    return compare(driver, field, column, op, first if op in ("lt", "ge") else last)
