"""Reading and revising the conditions of a proposed call, before it has been validated."""

from collections.abc import Iterator
from typing import Any

from sayso_core.actions.calls import Call
from sayso_core.actions.tables import ColumnInfo, TableInfo
from sayso_core.values import JsonObject


def where_of(call: Call) -> list[JsonObject]:
    return _conditions(call.arguments.get("where"))


def _conditions(given: Any) -> list[JsonObject]:
    """A malformed filter has none here. Validation refuses it afterwards."""
    is_sound = isinstance(given, list) and all(isinstance(each, dict) for each in given)
    return given if is_sound else []


def negations(where: list[JsonObject]) -> Iterator[JsonObject]:
    for condition in where:
        if "any" in condition:
            yield from negations(_conditions(condition["any"]))
        is_negation = condition.get("op") == "ne" and not condition.get("path")
        if is_negation and isinstance(condition.get("value"), str | int):
            yield condition


def column_of(table: TableInfo, condition: JsonObject) -> ColumnInfo | None:
    return next(
        (column for column in table.columns if column.name == condition.get("column")), None
    )


def is_text_equality(table: TableInfo, condition: JsonObject) -> bool:
    column = column_of(table, condition)
    is_text = column and column.type == "text" and condition.get("value")
    return bool(is_text) and condition["op"] in ("eq", "in")


def whatever_the_case(condition: JsonObject) -> JsonObject:
    if condition["op"] == "eq":
        return condition | {"op": "matches"}
    return {"any": [condition | {"op": "matches", "value": each} for each in condition["value"]]}


def revised_call(call: Call, changes: dict[int, list[JsonObject]]) -> Call:
    """Return the call with some of its conditions, which are named by identity, replaced."""

    def revise(where: list[JsonObject]) -> list[JsonObject]:
        plain = [new for each in where for new in changes.get(id(each), [each])]
        return [c | {"any": revise(c["any"])} if "any" in c else c for c in plain]

    arguments = call.arguments | {"where": revise(where_of(call))}
    return Call(id=call.id, name=call.name, arguments=arguments, singular=call.singular)
