"""Validating `where`: comparisons, alternatives, JSON paths and related rows."""

from collections.abc import Callable, Iterable
from typing import Any, get_args

from sayso_changes.drivers.tables import EXTENTS
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Field
from sayso_changes.tables.coercion import for_comparing, json_value
from sayso_changes.tables.mistakes import checking, object_with, refuse_comparing, wrong
from sayso_changes.tables.relations import MAX_STEPS, Route, end_of, locate, names_of, route_for
from sayso_core.actions.tables import Operator
from sayso_core.text.folding import fold
from sayso_core.text.redaction import is_secret_key, redact
from sayso_core.values import JsonObject

OPERATORS: tuple[str, ...] = get_args(Operator)
GROUPS = ("any", "all")
MAX_VALUES = 1000  # One `in`, or one selection, may hold this many.
MAX_CONDITIONS = 100  # One action may hold this many.
DEEPEST = 5  # `any` and `all` may be nested this deep.
_MAX_VALUES_IN_ALL = 5000
_LONGEST_PATH = 20
_LONGEST_PATTERN = 1000
_KEYS = ("column", "op", "value", "path", "via", "none", *GROUPS)
_EQUALITIES = ("eq", "ne", "in")
_TEXT = Field("", "text", "TEXT")

# This is told of each use of other tables: the route, and what is asked of its last table.
OnRead = Callable[[Route, JsonObject], None]


class Conditions:
    """Reads the conditions of one action, and holds them together to the limits."""

    def __init__(self, schema: Schema, on_read: OnRead) -> None:
        self._schema, self._on_read = schema, on_read
        self._conditions = self._values = 0

    def read(
        self, shape: Shape, place: str, given: Any, depth: int = 0, steps: int = 0
    ) -> list[JsonObject]:
        return [
            self._condition(shape, f"{place}.{index}", each, depth, steps)
            for index, each in enumerate(self.listed(place, given, depth))
        ]

    def listed(self, place: str, given: Any, depth: int) -> list[Any]:
        """Return a list of conditions, within the limits.

        A list inside it means that all must hold.
        """
        if not isinstance(given, list):
            raise wrong(place, "must be a list of {column, op, value}")
        if depth > DEEPEST:
            raise wrong(place, f"any and all can be nested at most {DEEPEST} deep")
        self._conditions += len(given)
        if self._conditions > MAX_CONDITIONS:
            raise wrong(place, f"an action takes at most {MAX_CONDITIONS} conditions")
        return [{"all": each} if isinstance(each, list) else each for each in given]

    def _condition(
        self, shape: Shape, place: str, given: Any, depth: int, steps: int
    ) -> JsonObject:
        given = object_with(place, given, _KEYS)
        group = group_in(place, given)
        field = None
        if group or ("via" in given and given.keys() <= {"via", "none"}):
            route = route_for(self._schema, shape, f"{place}.via", given.get("via"))
        else:
            name, via = given.get("column"), given.get("via")
            route, field = locate(self._schema, shape, f"{place}.column", via, name)
        if (steps := steps + len(route)) > MAX_STEPS:
            raise wrong(f"{place}.via", f"goes through at most {MAX_STEPS} tables")

        end, test = end_of(shape, route), {}
        if group:
            test = {group: self.read(end, f"{place}.{group}", given[group], depth + 1, steps)}
        elif field:
            test = self.comparison(end, place, field, given)
        if (none := given.get("none", False)) not in (True, False) or (none and not route):
            raise wrong(f"{place}.none", "must be true or false, and goes with via")
        if not route:
            return test
        self._on_read(route, {"where": test.get("all", [test] if test else [])})
        via = names_of(self._schema, shape, route)
        return test | {"via": via} | ({"none": True} if none else {})

    def comparison(self, shape: Shape, place: str, field: Field, given: JsonObject) -> JsonObject:
        op, value = str(given.get("op", "eq")).lower(), given.get("value")
        if op not in OPERATORS:
            raise wrong(f"{place}.op", f"must be one of {', '.join(OPERATORS)}")
        test: JsonObject = {"column": field.name, "op": op}
        if "path" in given:
            test["path"] = json_path(shape, f"{place}.path", field, given["path"])
            if op not in ("is_null", "not_null") and any(
                map(is_secret_key, map(str, test["path"]))
            ):
                raise wrong(f"{place}.path", "leads to a redacted value, which cannot be compared")
        if op in ("is_null", "not_null"):
            if value not in (None, True, ""):
                raise wrong(f"{place}.value", f"{op} takes no value")
            return test
        if value is None:
            problem = f"{op} needs a value; to match null, use is_null or not_null"
            raise wrong(f"{place}.value", problem)
        self._values += len(value) if op == "in" and isinstance(value, list) else 1
        if self._values > _MAX_VALUES_IN_ALL:
            raise wrong(place, f"an action takes at most {_MAX_VALUES_IN_ALL} values in all")
        with checking(f"{place}.value", field.name):
            operand = _json_operand(op, value) if "path" in test else _operand(field, op, value)
        # A whole key is how a row is named, also where the key is a token.
        if not (field.derived or (op in _EQUALITIES and field.name in shape.key)):
            refuse_comparing(f"{place}.column", field)
            is_whole = op in _EQUALITIES or (op == "contains" and field.item)
            if is_whole and "path" not in test and _holds_a_secret(field, op, operand):
                raise wrong(f"{place}.value", "holds a redacted value, which cannot be compared")
        return test | {"value": operand}


def group_in(place: str, given: JsonObject) -> str | None:
    """Return whether a condition is an `any` or an `all`."""
    groups = [key for key in GROUPS if key in given]
    compares = given.keys() & {"column", "op", "path"} or given.get("value") is not None
    if len(groups) + bool(compares) > 1:
        raise wrong(place, "takes only one of column, any and all")
    return groups[0] if groups else None


def json_path(shape: Shape, place: str, field: Field, given: Any) -> list[str | int]:
    if field.kind not in shape.driver.json_kinds or field.converted:
        raise wrong(place, f"{field.name} does not hold JSON")
    path = given if isinstance(given, list) else [given]
    if len(path) > _LONGEST_PATH or not all(type(step) in (str, int) for step in path):
        raise wrong(place, f"must be a list of at most {_LONGEST_PATH} keys and positions")
    with checking(place):
        for step in path:
            for_comparing(_TEXT, step)
    return path


def parts_of(condition: JsonObject) -> list[JsonObject]:
    """Return the conditions inside a validated `any` or `all`."""
    return condition.get("any") or condition.get("all") or []


def columns_in(where: Iterable[JsonObject]) -> set[str]:
    """Return the table's own columns that validated conditions compare."""
    names: set[str] = set()
    for condition in where:
        if "via" in condition:
            continue
        if "column" in condition:
            names.add(condition["column"])
        names |= columns_in(parts_of(condition))
    return names


def _holds_a_secret(field: Field, op: str, operand: Any) -> bool:
    if field.kind not in ("text", "json", "array", "other"):
        return False
    values = [{field.name: each} for each in (operand if op == "in" else [operand])]
    return bool(redact(values) != values)


def _operand(field: Field, op: str, value: Any) -> Any:
    if op == "in":
        return [for_comparing(field, item) for item in _values(value)]
    if op == "contains" and field.item:
        return for_comparing(field.item, value)
    if op in EXTENTS:
        return _pattern(op, value)
    if field.kind == "json" and op not in ("eq", "ne"):
        raise ValueError("holds JSON, which has no order")
    if not field.ordered and op not in ("eq", "ne"):
        raise ValueError(f"has the type {field.declared}, which has no order")
    return for_comparing(field, value)


def _json_operand(op: str, value: Any) -> Any:
    """Inside JSON a value keeps the type that it is given in, so 5 does not match "5"."""
    if op in EXTENTS and (isinstance(value, str) or op != "contains"):
        return _pattern(op, value)
    if op in ("lt", "le", "gt", "ge", "contains") and isinstance(value, list | dict):
        raise ValueError(f"needs a number or text for {op}")
    if op in ("lt", "le", "gt", "ge") and isinstance(value, bool):
        raise ValueError(f"needs a number or text for {op}")
    return json_value(_values(value) if op == "in" else value)


def _values(given: Any) -> list[Any]:
    if not isinstance(given, list) or not 0 < len(given) <= MAX_VALUES or None in given:
        raise ValueError(f"needs a list of 1 to {MAX_VALUES} values for in, none of them null")
    return given


def _pattern(op: str, value: Any) -> str:
    text: str = for_comparing(_TEXT, value)
    if not fold(text[:_LONGEST_PATTERN]) or len(text) > _LONGEST_PATTERN:
        raise ValueError(f"needs 1 to {_LONGEST_PATTERN} characters for {op}")
    return text
