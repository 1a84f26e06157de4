"""A custom action's JSON Schema, seen as columns so that its values are read like a table's."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sayso_core.actions.catalog import Action
from sayso_core.actions.tables import ColumnInfo, ColumnType
from sayso_core.values import JsonObject
from sayso_workers.providers.local.words.columns import loose_names
from sayso_workers.providers.local.words.names import LOOSE, Names, split

_TYPES: dict[str, ColumnType] = {
    "integer": "integer", "number": "decimal", "boolean": "boolean", "string": "text",
    "date": "date", "date-time": "datetime", "time": "time", "duration": "interval", "uuid": "uuid",
}  # fmt: skip
_ROLES = {
    "from": ("source", "src", "origin", "sender"),
    "to": ("target", "destination", "dest", "recipient"),
    "into": ("target", "destination", "dest", "to"),
    "because": ("reason",),
}
# In "merge 3 into 4", these name the row that stays and the row that goes.
_STAYS = {"keep", "kept", "survivor", "surviving", "winner", "primary", "master", "main", "into"}
_GOES = {
    "drop",
    "duplicate",
    "dup",
    "loser",
    "remove",
    "delete",
    "discard",
    "old",
    "source",
    "from",
}


@dataclass(frozen=True, eq=False)
class Parameter:
    column: ColumnInfo  # Its `references` holds the class of a Ref.
    many: bool = False
    parts: tuple[ColumnInfo, ...] = ()  # A composite key has parts.


class Signature:
    def __init__(self, action: Action) -> None:
        self._definitions = action.parameters.get("$defs", {})
        required = action.parameters.get("required", ())
        self.parameters = [
            self._parameter(name, schema, name in required)
            for name, schema in action.parameters.get("properties", {}).items()
            if "x-paging" not in self._resolved(schema)
        ]
        self.names: Names[Parameter] = Names()
        for parameter in self.parameters:
            column = parameter.column
            name = split(column.name)
            self.names.add(name, parameter)
            for other in loose_names(column, ""):
                self.names.add(other, parameter, LOOSE)
            if name[:1] in (("new",), ("from",), ("to",)):
                self.names.add(name[1:] if name[0] == "new" else name[:1], parameter, LOOSE)
            for word, roles in _ROLES.items():
                if name and name[0] in roles:
                    self.names.add((word,), parameter, LOOSE)
            if column.references:
                self.names.add(split(column.references), parameter, LOOSE + 1)
            if (twin := self.twin(parameter)) and (
                _STAYS.intersection(name) or _GOES.intersection(split(twin.column.name))
            ):
                self.names.add(("into",), parameter, LOOSE)

    def twin(self, parameter: Parameter) -> Parameter | None:
        """Return the one other parameter that takes a row of the same table."""
        table = parameter.column.references
        alike = [p for p in self.parameters if table and p.column.references == table]
        if len(alike) != 2 or any(p.many or p.parts for p in alike):
            return None
        return alike[alike[0] is parameter]

    def _resolved(self, schema: Any) -> JsonObject:
        """Return the schema behind a reference, or the first choice of a union that is not null."""
        for _ in range(8):
            if not isinstance(schema, dict):
                return {}
            if "$ref" in schema:
                schema = self._definitions.get(schema["$ref"].rpartition("/")[2])
            elif options := schema.get("anyOf"):
                first: JsonObject = next((o for o in options if o != {"type": "null"}), {})
                schema = {key: value for key, value in schema.items() if key != "anyOf"} | first
            else:
                return schema
        return {}

    def _parameter(self, name: str, schema: Any, required: bool) -> Parameter:
        schema = self._resolved(schema)
        if many := schema.get("type") == "array":
            schema = self._resolved(schema.get("items"))
        fields = schema.get("properties", {}) if "x-ref" in schema else {}
        parts = tuple(self._column(key, self._resolved(part), True) for key, part in fields.items())
        return Parameter(self._column(name, schema, required), many, parts)

    def _column(self, name: str, schema: JsonObject, required: bool) -> ColumnInfo:
        choices = schema.get("enum") or ([schema["const"]] if "const" in schema else [])
        type = _TYPES.get(str(schema.get("format"))) or _TYPES.get(
            str(schema.get("type", "string"))
        )
        return ColumnInfo(
            name,
            type or "json",
            required=required,
            choices=tuple(choice for choice in choices if isinstance(choice, str)),
            references=schema.get("x-ref"),
        )


signature = lru_cache(maxsize=2048)(Signature)


@lru_cache(maxsize=2048)
def noun_of(target: str) -> Names[str]:
    """Return the ways to say the class that a Ref points to."""
    names: Names[str] = Names()
    names.add(split(target), target)
    return names
