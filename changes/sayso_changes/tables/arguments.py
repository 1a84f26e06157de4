"""Validating the arguments of table actions."""

import re
from collections.abc import Sequence
from typing import Any

from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.schema.structure import Field
from sayso_changes.tables.adjustments import read_adjustments
from sayso_changes.tables.coercion import for_writing
from sayso_changes.tables.conditions import Conditions
from sayso_changes.tables.mistakes import checking, wrong
from sayso_changes.tables.queries import QueryReader
from sayso_changes.tables.relations import Route, field_of
from sayso_changes.tables.stored import jsonable
from sayso_core.actions.catalog import Arguments, Read
from sayso_core.actions.tables import Operation, TableInfo
from sayso_core.errors import Ask, Code, SaysoError
from sayso_core.values import JsonObject, did_you_mean

PARAMETERS: dict[Operation, tuple[str, ...]] = {
    "find": ("where", "columns", "group_by", "measures", "having", "order_by", "limit", "offset"),
    "create": ("values",),
    "update": ("where", "set", "adjust"),
    "delete": ("where",),
}
NEW = "$new"  # In a foreign key, this is the row that the batch created last in the parent table.
DEFAULT_LIMIT, LARGEST_LIMIT = 50, 1000
LARGEST_OFFSET = 10_000_000


def validate(
    schema: Schema, shape: Shape, info: TableInfo, operation: Operation, given: JsonObject
) -> Arguments:
    try:
        return _Validation(schema, shape, info).arguments(operation, given)
    except SaysoError as error:
        raise SaysoError(error.code, f"{operation}_{shape.name}: {error.message}") from None


class _Validation:
    def __init__(self, schema: Schema, shape: Shape, info: TableInfo) -> None:
        self._schema, self._shape, self._info = schema, shape, info
        self._reads: list[Read] = []
        self._conditions = Conditions(schema, self._note_read)

    def arguments(self, operation: Operation, given: JsonObject) -> Arguments:
        expected = PARAMETERS[operation]
        for name in given:
            if name not in expected:
                hint = did_you_mean(name, expected) or f" It takes {', '.join(expected)}."
                raise wrong(name, f"there is no such argument.{hint}")
        if operation == "create":
            values = {"values": self._values(given.get("values"))}
            return Arguments(values, values, jsonable(values))
        where = [] if given.get("where") is None else given["where"]
        plain: JsonObject = {"where": self._conditions.read(self._shape, "where", where)}
        if operation == "find":
            return self._find(plain, given)
        if operation == "update":
            return self._update(plain, given)
        return Arguments(plain, plain, jsonable(plain), tuple(self._reads))

    def _note_read(self, route: Route, asked: JsonObject) -> None:
        """To reach another table is to find in it, so it needs the same permission."""
        for step in route:
            everything = {"where": [], "order_by": [], "limit": LARGEST_LIMIT}
            arguments = everything | (asked if step is route[-1] else {})
            if (read := Read(f"find_{step.target.name}", arguments)) not in self._reads:
                self._reads.append(read)

    def _find(self, plain: JsonObject, given: JsonObject) -> Arguments:
        reader = QueryReader(self._schema, self._shape, self._conditions, self._note_read)
        query, written = reader.read(given)
        plain |= written | {"limit": _whole("limit", given, 1, LARGEST_LIMIT) or DEFAULT_LIMIT}
        if offset := _whole("offset", given, 0, LARGEST_OFFSET):
            plain["offset"] = offset
        return Arguments(plain | {"query": query}, plain, jsonable(plain), tuple(self._reads))

    def _update(self, values: JsonObject, given: JsonObject) -> Arguments:
        values["set"] = self._assignments("set", given.get("set") or {})
        if adjustments := read_adjustments(self._shape, given.get("adjust"), values["set"]):
            values["adjust"] = adjustments
        elif not values["set"]:
            raise wrong("set", "must give at least one column and its new value")
        # A policy that reads `set` to learn which columns are written must see the adjusted too.
        adjusted = {adjustment["column"]: adjustment for adjustment in adjustments}
        for_policies = values | {"set": values["set"] | adjusted}
        return Arguments(values, for_policies, jsonable(values), tuple(self._reads))

    def _values(self, given: Any) -> JsonObject:
        values = self._assignments("values", {} if given is None else given)
        missing = [c.name for c in self._info.columns if c.required and c.name not in values]
        if missing:
            raise _ask_for(self._shape, [self._shape.fields[name] for name in missing])
        return values

    def _assignments(self, place: str, given: Any) -> JsonObject:
        if not isinstance(given, dict):
            raise wrong(place, "must map columns to values")
        values = {}
        for name, value in given.items():
            field = field_of(self._shape, place, name)
            if value is None and place == "values" and not field.nullable:
                continue  # This is as good as left out: the default applies, or Sayso asks.
            if field.name in values:
                raise wrong(f"{place}.{field.name}", "is given twice")
            if field.computed or field.identity:
                raise wrong(f"{place}.{field.name}", "is generated, and cannot be written")
            with checking(f"{place}.{field.name}"):
                is_new = value == NEW and self._is_reference(field.name)
                values[field.name] = NEW if is_new else for_writing(field, value)
        return values

    def _is_reference(self, name: str) -> bool:
        return any(column.name == name and column.references for column in self._info.columns)


def _whole(name: str, given: JsonObject, least: int, most: int) -> int | None:
    if given.get(name) is None:
        return None
    text = str(given[name]).removesuffix(".0")
    if not (text.isdecimal() and len(text) < 10 and least <= int(text) <= most):
        raise wrong(name, f"must be a whole number from {least} to {most}")
    return int(text)


def question_for_missing(shape: Shape, values: JsonObject, error: SaysoError) -> Ask | None:
    """Return the question to ask if a create lacked a column that no trigger filled in."""
    if error.code is Code.CONSTRAINT_VIOLATED:
        for name, field in shape.visible.items():
            table, column = re.escape(shape.relation.name), re.escape(name)
            violation = rf"not-null constraint {column} on {table} "
            if name not in values and re.search(violation, error.message):
                return _ask_for(shape, [field])
    return None


def _ask_for(shape: Shape, fields: Sequence[Field]) -> Ask:
    names = [f"{f.name} ({', '.join(f.choices)})" if f.choices else f.name for f in fields]
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    return Ask(f"What should {listed} be for the new {shape.name}?")
