"""A table action's validated arguments as one sentence, which heads its review."""

from collections.abc import Sequence
from typing import Any

from sayso_core import exact_json
from sayso_core.actions.tables import Operation
from sayso_core.text.names import readable
from sayso_core.values import JsonObject

_OPERATORS = {
    "eq": "is", "ne": "is not", "lt": "is below", "le": "is at most", "gt": "is above",
    "ge": "is at least", "in": "is one of", "matches": "matches", "contains": "contains",
    "starts_with": "starts with", "is_null": "is null", "not_null": "is not null",
}  # fmt: skip
_ADJUSTMENTS = {
    "add": "add {value} to {subject}",
    "multiply": "multiply {subject} by {value}",
    "append": "append {value} to {subject}",
    "replace": "replace {value} in {subject}",
    "copy": "copy {value} to {subject}",
    "set": "set {subject} to {value}",
    "remove": "remove {subject}",
}
_LONGEST_VALUE = 80


def summarize(operation: Operation, table: str, arguments: JsonObject) -> str:
    table = readable(table)
    sentence = f"{operation.title()} {table}"
    if operation == "create":
        values = _listed(arguments.get("values"), " ")
        return f"{sentence} with {values}" if values else sentence
    if measures := arguments.get("measures"):
        sentence = f"Find {', '.join(measure['as'] for measure in measures)} of {table}"
    if where := arguments.get("where"):
        sentence += " where " + " and ".join(map(_condition, where))
    elif operation != "find":
        sentence = f"{operation.title()} the selected rows of {table}"
    if groups := arguments.get("group_by"):
        sentence += " by " + ", ".join(g if isinstance(g, str) else g["as"] for g in groups)
    if operation == "update":
        assigned = [f"set {_listed(arguments['set'], ' to ')}"] if arguments.get("set") else []
        sentence += ": " + ", ".join([*assigned, *map(_adjustment, arguments.get("adjust", ()))])
    return sentence


def _condition(condition: JsonObject) -> str:
    words = ""
    if "column" in condition:
        value = f" {_brief(condition['value'])}" if "value" in condition else ""
        if condition["op"] == "in":
            value = value.replace("[", "", 1).removesuffix("]")
        words = f"{_subject(condition)} {_OPERATORS[condition['op']]}{value}"
    elif parts := condition.get("any", condition.get("all")):
        words = f"({(' or ' if 'any' in condition else ' and ').join(map(_condition, parts))})"
    if "via" not in condition:
        return words
    *through, table = map(readable, condition["via"])
    related = f"it has {'no' if condition.get('none') else 'some'} {table}"
    related += f" (through {', '.join(through)})" if through else ""
    return f"{related} whose {words}" if words else related


def _adjustment(adjustment: JsonObject) -> str:
    op, value = adjustment["op"], adjustment.get("value")
    if op == "replace" and isinstance(value, list):
        value = " with ".join(map(_brief, value))
    elif op not in ("add", "multiply", "copy"):
        value = _brief(value)
    return _ADJUSTMENTS[op].format(subject=_subject(adjustment), value=value)


def _subject(part: JsonObject) -> str:
    path: Sequence[Any] = part.get("path", ())
    return ".".join(map(str, [readable(part["column"]), *path]))


def _listed(values: JsonObject | None, joint: str) -> str:
    return ", ".join(
        f"{readable(name)}{joint}{_brief(value)}" for name, value in (values or {}).items()
    )


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        return "a document"  # The review shows it path by path.
    text = str(value) if type(value) is int else exact_json.spaced(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."
