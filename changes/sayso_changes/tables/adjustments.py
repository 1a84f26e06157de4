"""`adjust`: new values that the database works out from each row's present ones."""

from collections.abc import Callable, Collection
from decimal import Decimal
from itertools import chain, pairwise
from typing import Any

import sqlalchemy as sa

from sayso_changes.drivers.cells import Digest
from sayso_changes.drivers.tables import Expression
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.structure import Field
from sayso_changes.tables.coercion import bind, for_comparing, for_writing, json_value
from sayso_changes.tables.conditions import json_path
from sayso_changes.tables.mistakes import checking, list_of, object_with, refuse_secret, wrong
from sayso_changes.tables.relations import field_of
from sayso_changes.tables.spans import read_span
from sayso_changes.tables.stored import STORED, Image
from sayso_core.text.redaction import NAMING_KEYS, REDACTED, redact
from sayso_core.text.secret_shapes import find_secrets
from sayso_core.values import JsonObject

OPERATIONS = ("add", "multiply", "append", "replace", "copy", "set", "remove")
_MAX_ADJUSTMENTS = 20
_TEXT = Field("", "text", "TEXT")
_REPLACEMENT_KEYS = (("from", "to"), ("old", "new"), ("find", "with"), ("find", "replace"))


def read_adjustments(shape: Shape, given: Any, assigned: Collection[str]) -> list[JsonObject]:
    """Validate `adjust`. `assigned` are the columns that the same action's `set` gives."""
    adjustments = []
    for index, item in enumerate(list_of("adjust", given, _MAX_ADJUSTMENTS)):
        place = f"adjust.{index}"
        item = object_with(place, item, ("column", "op", "value", "path"))
        field = field_of(shape, f"{place}.column", item.get("column"))
        if why := _not_adjustable(shape, field, assigned):
            raise wrong(f"{place}.column", f"{field.name} {why}")
        adjustments.append(_adjustment(shape, place, field, item))
    return adjustments


def _not_adjustable(shape: Shape, field: Field, assigned: Collection[str]) -> str | None:
    if field.computed or field.identity:
        return "is generated, and cannot be written"
    if field.name in assigned:
        return "is in `set` too; give it in one of the two"
    if field.name in shape.key or field.name == shape.tenant:
        return "says which row this is; give its new value in `set`"
    if field.converted or field.epoch == "unknown":
        return "is stored in a form that only the app knows; give its new value in `set`"
    return None


def _adjustment(shape: Shape, place: str, field: Field, item: JsonObject) -> JsonObject:
    op, value = str(item.get("op")).lower(), item.get("value")
    if op not in OPERATIONS:
        raise wrong(f"{place}.op", f"must be one of {', '.join(OPERATIONS)}")
    adjustment: JsonObject = {"column": field.name, "op": op}
    if "path" in item:
        if op not in ("set", "remove", "append"):
            raise wrong(f"{place}.path", "goes only with set, remove and append")
        adjustment["path"] = json_path(shape, f"{place}.path", field, item["path"])
    elif op in ("set", "remove"):
        raise wrong(f"{place}.path", f"{op} needs a path into JSON; for a whole column, use `set`")
    if op == "remove":
        if value is not None:
            raise wrong(f"{place}.value", "remove takes no value")
        return adjustment
    if "value" not in item or (value is None and op != "set"):
        raise wrong(f"{place}.value", f"{op} needs a value")
    with checking(f"{place}.value", field.name):
        if op == "copy":
            value = _source(field, field_of(shape, f"{place}.value", value), f"{place}.value")
        elif _edits_json(field, adjustment):
            value = json_value(value)
        else:
            value = _OPERANDS[op](field, value)
    return adjustment | {"value": value}


def _edits_json(field: Field, adjustment: JsonObject) -> bool:
    return "path" in adjustment or (field.kind == "json" and adjustment["op"] == "append")


def _factor(field: Field, value: Any) -> Decimal:
    if not field.numeric:
        raise ValueError("does not hold numbers")
    number: Decimal = for_comparing(Field(field.name, "decimal"), value)
    return number


def _addend(field: Field, value: Any) -> Decimal | str:
    if field.kind in ("date", "datetime"):
        if read_span(str(value)).seconds and field.kind == "date":
            raise ValueError("holds a date, with no time of day")
        return str(value).strip()
    number = _factor(field, value)
    if field.kind == "integer" and number != int(number):
        raise ValueError("holds whole numbers")
    return number


def _suffix(field: Field, value: Any) -> Any:
    if field.item:
        return for_writing(field.item, value)
    if field.kind != "text":
        raise ValueError("does not hold text, an array or JSON")
    return for_comparing(_TEXT, value)


def _replacement(field: Field, value: Any) -> list[str]:
    if field.kind != "text":
        raise ValueError("does not hold text")
    if isinstance(value, dict):
        keys = next((pair for pair in _REPLACEMENT_KEYS if value.keys() == {*pair}), ())
        value = [value[key] for key in keys]
    if not isinstance(value, list) or len(value) != 2 or None in value or value[0] == "":
        raise ValueError('takes the old text and the new, like ["colour", "color"]')
    old, new = (for_comparing(_TEXT, part) for part in value)
    if redact({field.name: old})[field.name] != old:
        raise ValueError("cannot have a redacted value replaced; give the whole new value in `set`")
    return [old, new]


def _source(field: Field, source: Field, place: str) -> str:
    refuse_secret(place, source)
    widens = source.kind == "integer" and field.kind in ("decimal", "number")
    alike = (source.kind, source.epoch, source.zoned) == (field.kind, field.epoch, field.zoned)
    if source.converted or not (alike or widens):
        raise ValueError(f"cannot be copied from {source.name}, which has another type")
    return source.name


_OPERANDS: dict[str, Callable[[Field, Any], Any]] = {
    "add": _addend,
    "multiply": _factor,
    "append": _suffix,
    "replace": _replacement,
}


def adjusted(
    shape: Shape, adjustments: list[JsonObject], olds: Collection[Image]
) -> dict[str, Expression]:
    """SQL for each adjusted column's new value. Several adjustments of one column apply in turn."""
    values: dict[str, Expression] = {}
    for adjustment in adjustments:
        name = adjustment["column"]
        values[name] = _applied(shape, values.get(name, shape.column(name)), adjustment)
    for name in {each["column"] for each in adjustments if each["op"] == "replace"}:
        steps = [each for each in adjustments if each["column"] == name]
        spared = [
            (shape.among(shape.key, [shape.key_of(old)]), sa.literal(text, STORED))
            for old in olds
            if (text := _sparing_secrets(old, name, steps)) is not None
        ]
        if spared:
            values[name] = sa.case(*spared, else_=values[name])
    return values


def _sparing_secrets(old: Image, name: str, given: list[JsonObject]) -> str | None:
    """Return a text's new value, if a plain `replace` would reach into a secret.

    Whether the row then changed would tell what the secret holds.
    """
    steps = given
    for place, step in enumerate(given):
        if step["op"] == "copy":
            name, steps = step["value"], given[place + 1 :]
    if type(text := old[name]) is Digest and steps:
        raise wrong("adjust", f"{name} is too long to copy and change in one action; use two")
    if type(text) is not str:
        return None
    names = {key: old[key] for key in NAMING_KEYS if key in old}
    is_all_secret = redact(names | {name: text})[name] == REDACTED
    places = [(0, len(text))] if is_all_secret else list(find_secrets(text))
    if not places:
        return None
    edges = [0, *chain(*places), len(text)]
    parts = [text[start:end] for start, end in pairwise(edges)]  # Every second part is a secret.
    for step in steps:
        if step["op"] == "append":
            text += step["value"]
            parts[-1] += step["value"]
        else:
            text = text.replace(*step["value"])
            parts[::2] = [part.replace(*step["value"]) for part in parts[::2]]
    return None if text == "".join(parts) else "".join(parts)


def _applied(shape: Shape, present: Expression, adjustment: JsonObject) -> Expression:
    driver, field = shape.driver, shape.fields[adjustment["column"]]
    op = adjustment["op"]
    value: Any = adjustment.get("value")
    if _edits_json(field, adjustment):
        return driver.json_edited(op, present, adjustment.get("path", ()), value)
    if op == "copy":
        source = shape.column(value)  # As in SQL, this is the value from before the update.
        rounds = field.kind == "decimal"
        return driver.arithmetic("add", field, source, Decimal(0)) if rounds else source
    if field.temporal:
        return driver.shifted(field, present, read_span(value))
    if op in ("add", "multiply"):
        return driver.arithmetic(op, field, present, value)
    if field.item:
        return sa.func.array_append(present, bind(field.item, value))
    text = sa.cast(present, sa.Text)
    if op == "replace":
        return sa.func.replace(text, *(sa.literal(part, STORED) for part in value))
    return sa.func.coalesce(text, "").op("||")(sa.literal(value, STORED))
