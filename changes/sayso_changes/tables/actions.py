"""The find, create, update and delete actions of an exposed table, as the catalog lists them."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from sayso_changes.exposure.notices import exposure_notices
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema, column_info, parents
from sayso_changes.schema.structure import Field, Link
from sayso_changes.tables.arguments import LARGEST_LIMIT, NEW, OPERATORS, PARAMETERS, Validator
from sayso_core.actions.catalog import Action
from sayso_core.actions.tables import ColumnInfo, Operation, TableInfo
from sayso_core.values import JsonObject

_TYPES: dict[str | None, JsonObject] = {
    "integer": {"type": "integer"},
    "number": {"type": "number"},
    "decimal": {"type": "number"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
    "uuid": {"type": "string", "format": "uuid"},
    "bytes": {"type": "string", "description": "base64"},
    "json": {"description": "any JSON"},
}
_WORDS = {
    "eq": "is", "ne": "is not", "lt": "is below", "le": "is at most", "gt": "is above",
    "ge": "is at least", "in": "is one of", "matches": "matches", "contains": "contains",
    "starts_with": "starts with", "is_null": "is null", "not_null": "is not null",
}  # fmt: skip
_DESCRIPTIONS = {
    "find": "Find rows of {}. An empty `where` means the user's selection, or all rows.",
    "create": "Add one row to {}.",
    "update": "Change the rows of {} that match. An empty `where` means the user's selection.",
    "delete": "Delete the rows of {} that match. An empty `where` means the user's selection.",
}


def table_actions(schema: Schema, shape: Shape) -> list[Action]:
    info = _info(schema, shape)
    creatable = {
        each.name
        for link in schema.outgoing[shape.id]
        if (each := schema.exposed.get(link.parent)) and "create" in each.options.operations
    }
    return [_action(shape, info, operation, creatable) for operation in info.operations]


def notices_for(shape: Shape) -> list[str]:
    found = exposure_notices(shape)
    if not shape.key and set(shape.options.operations) - {"find"}:
        why = "is a view" if shape.relation.view else "has no primary key"
        found.append(f"{shape.name} {why}, so it is find only.")
    for name, field in shape.fields.items():
        if field.kind is None and name not in shape.hidden:
            found.append(
                f"{shape.name}.{name} is left out: only the app's own code can read its values."
            )
        sources = sorted(each for each in shape.hidden if each.lower() in _words(field.formula))
        if sources and name in shape.visible:
            found.append(
                f"{shape.name}.{name} is computed from {sources[0]}, which is hidden. "
                "Hide it too if it gives that away."
            )
        needed = not (field.nullable or field.default or field.computed or name == shape.tenant)
        unfilled = needed and name not in shape.visible and not shape.relation.triggered
        if unfilled and "create" in shape.options.operations:
            found.append(
                f"create_{shape.name} cannot give {name}, which is required and not shown. "
                "Give that column a default."
            )
    return found


def _words(formula: str) -> set[str]:
    return {word.strip('"') for word in re.findall(r'"[^"]*"|\w+', formula)}


def _info(schema: Schema, shape: Shape) -> TableInfo:
    references = {
        column: schema.exposed[parent].name
        for column, parent in parents(_within_tenant(schema, shape)).items()
        if parent in schema.exposed and schema.exposed[parent].options.operations
    }
    operations = tuple(dict.fromkeys(shape.options.operations))
    key = [name for name in shape.key if name != shape.tenant] or shape.key
    return TableInfo(
        shape.name,
        tuple(
            column_info(field, references.get(name), filled=name == shape.tenant)
            for name, field in shape.visible.items()
        ),
        tuple(name for name in key if name in shape.visible),
        operations if shape.key or not operations else ("find",),
        shape.options.aliases,
        shape.label,
    )


def _within_tenant(schema: Schema, shape: Shape) -> Iterator[Link]:
    """The table's foreign keys, less the tenant's column, which a requester never has to name."""
    for link in schema.outgoing[shape.id]:
        parent = schema.exposed.get(link.parent)
        shared = shape.tenant, parent and parent.tenant
        pairs = [pair for pair in zip(link.columns, link.referred, strict=True) if pair != shared]
        yield (
            replace(link, columns=pairs[0][:1], referred=pairs[0][1:]) if len(pairs) == 1 else link
        )


def _action(shape: Shape, info: TableInfo, operation: Operation, creatable: set[str]) -> Action:
    properties = {name: _parameter(shape, info, name) for name in PARAMETERS[operation]}
    parameters = {
        "type": "object",
        "properties": properties,
        "required": [] if operation == "find" else list(properties),
        "additionalProperties": False,
    }
    also = f" (also called {', '.join(info.aliases)})" if info.aliases else ""
    description = _DESCRIPTIONS[operation].format(info.name + also)
    if info.key and operation != "create":
        description += f" Key: {', '.join(info.key)}."
    if operation == "create" and (
        new := [c for c in info.columns if c.references in creatable and c.writable]
    ):
        description += (
            f' To refer to a row that this batch has just added, give "{NEW}" as its key.'
        )
        for column in new:
            schema = properties["values"]["properties"][column.name]
            if schema.get("type") == "integer":
                schema["type"] = ["integer", "string"]
    meaning = json.dumps([shape.id, parameters, shape.tenant, sorted(shape.ignored)])
    return Action(
        name=f"{operation}_{info.name}",
        description=description,
        kind="read" if operation == "find" else "write",
        parameters=parameters,
        validate=Validator(shape, info, operation),
        summarize=partial(_summarize, operation, info.name),
        version=hashlib.sha256(meaning.encode()).hexdigest()[:16],
        preview=operation != "find",
        aliases=tuple(f"{operation}_{alias}" for alias in info.aliases if alias != info.name),
        table=info,
        operation=operation,
    )


def _parameter(shape: Shape, info: TableInfo, name: str) -> JsonObject:
    if name == "limit":
        return {"type": "integer", "minimum": 1, "maximum": LARGEST_LIMIT}
    if name == "order_by":
        description = "Column names. A leading - sorts from the largest."
        return {"type": "array", "items": {"type": "string"}, "description": description}
    if name == "where":
        condition = {
            "type": "object",
            "properties": {
                "column": {"type": "string", "enum": [column.name for column in info.columns]},
                "op": {"type": "string", "enum": list(OPERATORS)},
                "value": {"description": "A list for in. None for is_null and not_null."},
            },
            "required": ["column", "op"],
            "additionalProperties": False,
        }
        return {"type": "array", "items": condition, "description": "All must hold."}
    # No column is marked required, since a model would then invent what the user left out.
    columns = {c.name: _column(shape.fields[c.name], c, name) for c in info.columns if c.writable}
    return {"type": "object", "properties": columns, "additionalProperties": False}


def _type(field: Field) -> JsonObject:
    if field.item:
        return {"type": "array", "items": _type(field.item)}
    if field.choices:
        return {"type": "string", "enum": list(field.choices)}
    return dict(_TYPES.get(field.kind, {"type": "string"}))


def _column(field: Field, column: ColumnInfo, parameter: str) -> JsonObject:
    schema = _type(field)
    if column.nullable and parameter == "set" and "type" in schema:
        schema["type"] = [schema["type"], "null"]
        if "enum" in schema:
            schema["enum"].append(None)
    notes = [
        schema.get("description"),
        column.references and f"key of {column.references}",
        column.required and parameter == "values" and "needed",
    ]
    if description := "; ".join(note for note in notes if note):
        schema["description"] = description
    return schema


def _summarize(operation: Operation, table: str, arguments: JsonObject) -> str:
    sentence = f"{operation.title()} {table}"
    if operation == "create":
        values = _listed(arguments.get("values"), " ")
        return f"{sentence} with {values}" if values else sentence
    if where := arguments.get("where"):
        sentence += " where " + " and ".join(
            f"{each['column']} {_WORDS[each['op']]}"
            + (f" {_brief(each['value'])}" if "value" in each else "")
            for each in where
        )
    elif operation != "find":
        sentence = f"{operation.title()} the selected rows of {table}"
    if operation == "update":
        sentence += f": set {_listed(arguments.get('set'), ' to ')}"
    return sentence


def _listed(values: JsonObject | None, joint: str) -> str:
    return ", ".join(f"{name}{joint}{_brief(value)}" for name, value in (values or {}).items())


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:79]}…"
