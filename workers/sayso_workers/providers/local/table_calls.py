"""Turning a finished reading into calls of table actions."""

from collections.abc import Iterable
from typing import Any

from sayso_core.actions.calls import Call
from sayso_core.actions.tables import ColumnInfo
from sayso_core.text.names import readable
from sayso_core.values import JsonObject
from sayso_workers.providers.local.asking.questions import either, example, one_row
from sayso_workers.providers.local.reading import Condition, Draft, Reading, Unclear
from sayso_workers.providers.local.words.vocabulary import Table

_DONE = {"find": "read", "create": "created", "update": "changed", "delete": "deleted"}


def where_json(conditions: Iterable[Condition]) -> list[JsonObject]:
    found: list[JsonObject] = []
    for column, op, value, parent in conditions:
        if parent:
            found.append({"via": [column.name], "all": where_json(parent)})
            continue
        condition: JsonObject = {"column": column.name, "op": op}
        if op not in ("is_null", "not_null"):
            condition["value"] = list(value) if op == "in" else value
        found.append(condition)
    return found


def order_json(order: Iterable[tuple[ColumnInfo, bool]]) -> list[JsonObject]:
    return [
        {"column": column.name, "direction": "desc" if descending else "asc"}
        for column, descending in order
    ]


def every_row(reading: Reading, table: Table) -> tuple[Condition, ...]:
    """With rows selected, an empty `where` would mean only those."""
    key = table.key[:1] if reading.has_selected(table) else ()
    return tuple(Condition(column, "not_null") for column in key)


def calls_of(reading: Reading, draft: Draft) -> list[Call]:
    """Raises Unclear if the sentence was understood and still is not enough to act on."""
    table, operation = draft.table, draft.operation
    if (name := table.actions.get(operation)) is None:
        allowed = either(_DONE[operation] for operation in table.actions)
        raise Unclear(
            f"Here {table.noun} rows cannot be {_DONE[operation]}, only {allowed}. "
            f'What would you like instead? For example: "{example(table)}".'
        )
    equal = [each.column.name for each in draft.where if each.op == "eq"]
    if twice := next((name for name in equal if equal.count(name) > 1), None):
        raise Unclear(f"The {readable(twice)} is given twice. Which one do you mean?")
    if draft.where and "selected" in draft.flags:
        raise Unclear("Do you mean the selected rows, or the rows that match? Say one of the two.")
    if operation == "find":
        if not draft.where and "selected" not in draft.flags:
            draft = draft._replace(where=every_row(reading, table))
        return [Call(name=name, arguments=_find(draft))]
    values = {column.name: value for column, value in draft.values}
    if operation == "create":
        return [Call(name=name, arguments={"values": row}) for row in _rows(reading, draft, values)]
    if not draft.where and "selected" not in draft.flags:
        at = draft.named_until
        raise Unclear(
            f'Which {table.noun} do you mean? Give a key or a condition, as in "{one_row(table)}".',
            reading.gap(at, at) if at and "many" not in draft.flags else None,
        )
    singular = "one" in draft.flags or draft.flags.isdisjoint(("many", "plural", "selected"))
    singular |= {"selected", "singular"} <= draft.flags and "many" not in draft.flags
    if not singular and "listed" in draft.flags:
        raise Unclear("Should every row get that whole value? If so, put it in quotes.")
    arguments: JsonObject = {"where": where_json(draft.where)}
    if values:
        arguments["set"] = values
    if draft.adjustment:
        column, op, amount = draft.adjustment
        arguments["adjust"] = [{"column": column.name, "op": op, "value": amount}]
    return [Call(name=name, arguments=arguments, singular=singular)]


def _rows(reading: Reading, draft: Draft, values: dict[str, Any]) -> list[dict[str, Any]]:
    if "each" in draft.flags:
        return [{column: name} for column, names in values.items() for name in names]
    if not values:
        table = draft.table
        raise Unclear(
            f'What should the new {table.noun} hold? For example: "{example(table, "create")}".',
            reading.gap(draft.at, draft.at),
        )
    return [values]


def _find(draft: Draft) -> JsonObject:
    order, limit, flags = draft.order, draft.limit, draft.flags
    if not order and not flags.isdisjoint(("first", "last")):
        order = tuple((column, "last" in flags) for column in draft.table.key)
    if not flags.isdisjoint(("ranked", "first", "last")):
        if not order:
            raise Unclear('Ranked by which column? Add "by" and its name to the request.')
        if limit is None and "singular" not in flags:
            raise Unclear('How many rows? Give a number, as in "top 5".')
        limit = limit or 1
    arguments: JsonObject = {"where": where_json(draft.where)}
    if order:
        arguments["order_by"] = order_json(order)
    if limit:
        arguments["limit"] = limit
    if draft.groups:
        arguments["group_by"] = [
            {"column": column.name, "period": period, "as": period} if period else column.name
            for column, period in draft.groups
        ]
    if draft.measure:
        op, column = draft.measure
        of_column = {"column": column.name, "as": f"{op}_{column.name}"} if column else {"as": op}
        arguments["measures"] = [{"op": op, **of_column}]
    return arguments
