"""The description and JSON Schema of each table action, as models and MCP clients get them.

A model is sent these for every table, so they are terse. What the arguments mean is said once, in
`sayso_core.actions.tables.TABLE_GUIDE`.
"""

from collections.abc import Collection, Mapping

from sayso_changes.schema.structure import Field
from sayso_changes.tables.adjustments import OPERATIONS
from sayso_changes.tables.arguments import LARGEST_LIMIT, NEW, PARAMETERS
from sayso_changes.tables.conditions import OPERATORS
from sayso_changes.tables.queries import MEASURES
from sayso_core.actions.tables import ColumnInfo, Operation, TableInfo
from sayso_core.values import JsonObject

_DESCRIPTIONS = {
    "find": "Find, count or total rows of {}.",
    "create": "Add one row to {}.",
    "update": "Change the rows of {} that match.",
    "delete": "Delete the rows of {} that match.",
}
JSON_TYPES: dict[str | None, JsonObject] = {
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
_TEXT, _LIST = {"type": "string"}, {"type": "array"}


def _objects(**properties: JsonObject) -> JsonObject:
    return {"type": "array", "items": {"type": "object", "properties": properties}}


def _one_of(words: Collection[str]) -> JsonObject:
    return {"type": "string", "enum": list(words)}


_SAME_FOR_ALL: dict[str, JsonObject] = {
    "where": _objects(
        column=_TEXT,
        op=_one_of(OPERATORS),
        value={},
        path=_LIST,
        via=_LIST,
        none={"type": "boolean"},
        any=_LIST,
        all=_LIST,
    ),
    "columns": _LIST,
    "group_by": _LIST,
    "measures": _objects(op=_one_of(MEASURES), column=_TEXT, via=_LIST, **{"as": _TEXT}),
    "having": _LIST,
    "order_by": _LIST,
    "limit": {"type": "integer", "maximum": LARGEST_LIMIT},
    "offset": {"type": "integer"},
    "adjust": _objects(column=_TEXT, op=_one_of(OPERATIONS), value={}, path=_LIST),
}
_REQUIRED = {"create": ["values"], "update": ["where"], "delete": ["where"]}


def describe(
    info: TableInfo, operation: Operation, related: Collection[str], creatable: Collection[str]
) -> str:
    """`related` are the tables that `via` reaches, and `creatable` those a batch can add to."""
    also = f" (also called {', '.join(info.aliases)})" if info.aliases else ""
    sentences = [_DESCRIPTIONS[operation].format(info.name + also)]
    if operation == "create":
        if any(column.references in creatable and column.writable for column in info.columns):
            sentences.append(
                f'To refer to a row that this batch has just added, give "{NEW}" as its key.'
            )
        return " ".join(sentences)
    # An update's `set` already lists the columns that can be written.
    columns = [c.name for c in info.columns if operation != "update" or not c.writable]
    lists = {"Key": info.key, "Read-only" if operation == "update" else "Columns": columns}
    lists["Via"] = list(related)
    sentences += [f"{label}: {', '.join(names)}." for label, names in lists.items() if names]
    return " ".join(sentences)


def parameters(
    fields: Mapping[str, Field], info: TableInfo, operation: Operation, creatable: Collection[str]
) -> JsonObject:
    properties = {
        name: _SAME_FOR_ALL.get(name) or _assignments(fields, info, name, creatable)
        for name in PARAMETERS[operation]
    }
    required = {"required": _REQUIRED[operation]} if operation in _REQUIRED else {}
    return {"type": "object", "properties": properties, **required, "additionalProperties": False}


def _assignments(
    fields: Mapping[str, Field], info: TableInfo, parameter: str, creatable: Collection[str]
) -> JsonObject:
    # No column is marked required, since a model would then invent what the user left out.
    columns = {
        column.name: _column(fields[column.name], column, parameter, creatable)
        for column in info.columns
        if column.writable
    }
    return {"type": "object", "properties": columns, "additionalProperties": False}


def _column(
    field: Field, column: ColumnInfo, parameter: str, creatable: Collection[str]
) -> JsonObject:
    schema = _type(field)
    if parameter == "values" and column.references in creatable and field.kind == "integer":
        schema["type"] = ["integer", "string"]
    if parameter == "set" and column.nullable and "type" in schema:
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


def _type(field: Field) -> JsonObject:
    if field.item:
        return {"type": "array", "items": _type(field.item)}
    if field.choices:
        return _one_of(field.choices)
    if field.kind == "other":
        return {"type": "string", "description": f"{field.declared}, as text"}
    return dict(JSON_TYPES.get(field.kind, _TEXT))
