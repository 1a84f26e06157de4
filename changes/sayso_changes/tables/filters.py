"""`where` and the caller's selection, as SQL conditions."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from operator import ge, gt, le, lt
from typing import Any

import sqlalchemy as sa

from sayso_changes.schema.shapes import Shape, spelled, squeezed
from sayso_changes.schema.structure import Field
from sayso_changes.tables.coercion import bind, for_comparing, midnight
from sayso_changes.tables.stored import STORED
from sayso_core.errors import Code, SaysoError
from sayso_core.state.runs import Selection
from sayso_core.values import JsonObject

Condition = sa.ColumnElement[bool]

MOST_VALUES = 1000  # in one `in`, or one selection
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_ORDERINGS: dict[str, Callable[[Any, Any], Condition]] = {"lt": lt, "le": le, "gt": gt, "ge": ge}


def conditions(shape: Shape, where: list[JsonObject]) -> list[Condition]:
    """`where` has been validated, so its columns exist and its values have their types."""
    return [_condition(shape, shape.fields[c["column"]], c["op"], c.get("value")) for c in where]


def _condition(shape: Shape, field: Field, op: str, value: Any) -> Condition:
    column = shape.column(field.name)
    if op in ("is_null", "not_null"):
        return column.is_(None) if op == "is_null" else column.is_not(None)
    if op == "contains" and field.item:
        return bind(field.item, value) == sa.any_(column)
    if op in ("contains", "starts_with"):
        return _resembles(shape, column, value, anywhere=op == "contains")
    if op == "ne":
        return sa.or_(column.is_(None), ~_condition(shape, field, "eq", value))
    if op == "in" and field.kind == "datetime":
        return _any_of([_condition(shape, field, "eq", item) for item in value])
    if field.untyped:
        return _untyped(column, op, value)
    left = _comparable(shape, field, column)
    if field.kind == "datetime" and not isinstance(value, datetime):
        return _against_day(shape, field, op, value)
    if op == "in":
        return left.in_([_comparable(shape, field, bind(field, item)) for item in value])
    right = _comparable(shape, field, bind(field, value))
    return left == right if op == "eq" else _ORDERINGS[op](left, right)


def _untyped(column: sa.ColumnElement[Any], op: str, value: Any) -> Condition:
    """In a column with no type, such as a view's sum, SQLite never takes "20" for 20."""

    def readings(item: Any) -> list[Any]:
        return [str(item), float(item) if _NUMBER.fullmatch(str(item)) else item]

    if op in _ORDERINGS:
        return _ORDERINGS[op](column, readings(value)[-1])
    return column.in_([each for v in (value if op == "in" else [value]) for each in readings(v)])


def _any_of(options: list[Condition]) -> Condition:
    """Balanced, since SQLite refuses an expression that is a thousand levels deep."""
    if len(options) <= 100:
        return sa.or_(*options)
    halves = options[: len(options) // 2], options[len(options) // 2 :]
    return sa.or_(*(_any_of(half).is_(sa.true()) for half in halves))


def _against_day(shape: Shape, field: Field, op: str, day: date) -> Condition:
    first = midnight(field, day)
    last = datetime.combine(day, time.max, first.tzinfo)
    if not shape.postgres:
        last = last.replace(microsecond=999_000)  # julianday rounds to the millisecond
    if op == "eq":
        return _condition(shape, field, "ge", first) & _condition(shape, field, "le", last)
    return _condition(shape, field, op, first if op in ("lt", "ge") else last)


def _comparable(shape: Shape, field: Field, side: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    if field.kind == "json" and not shape.postgres:
        return sa.func.json(side)
    return shape.driver.comparable(field, side)


def _resembles(shape: Shape, column: Any, text: str, *, anywhere: bool) -> Condition:
    """Ignores letter case. LIKE does so only for ASCII in SQLite and under the C locale."""
    pattern = ""
    for letter in text:
        cases = {case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1}
        if len(cases) > 1 or letter in "*?":
            pattern += f"[{''.join(sorted(cases))}]"
        else:
            pattern += re.escape(letter) if shape.postgres else letter.replace("[", "[[]")
    if shape.postgres:
        operator, pattern = "~", pattern if anywhere else f"^{pattern}"
    else:
        operator, pattern = "GLOB", f"*{pattern}*" if anywhere else f"{pattern}*"
    return sa.cast(column, sa.Text).bool_op(operator)(sa.literal(pattern, STORED))


def selected(shape: Shape, selection: Selection | None) -> Condition | None:
    """The rows that the caller picked, if they are of this table."""
    names = (shape.name, shape.id, shape.relation.name, *shape.options.aliases)
    if selection is None or squeezed(selection.table) not in map(squeezed, names):
        return None
    if len(selection.keys) > MOST_VALUES:
        raise SaysoError(
            Code.TOO_MANY_ROWS,
            f"The selection has {len(selection.keys)} keys, and the limit is {MOST_VALUES}.",
        )
    parts = [name for name in shape.key if name != shape.tenant or len(shape.key) == 1]
    options = []
    try:
        for key in selection.keys:
            given = key if isinstance(key, dict) else dict.fromkeys(parts[:1], key)
            values = {spelled(name, shape.key) or "": value for name, value in given.items()}
            if not parts or "" in values or any(values.get(name) is None for name in parts):
                raise ValueError(f"must give {', '.join(parts) or 'a primary key'}")
            where = [
                {"column": name, "op": "eq", "value": for_comparing(shape.fields[name], value)}
                for name, value in values.items()
            ]
            options.append(where)
    except ValueError as error:
        message = f"Each key in the selection of {shape.name} {error}."
        raise SaysoError(Code.INVALID_ARGUMENTS, message) from None
    if all(len(where) == 1 for where in options):
        return _condition(shape, shape.fields[parts[0]], "in", [w[0]["value"] for w in options])
    return _any_of([sa.and_(*conditions(shape, where)) for where in options])
