"""The typed parameters of declared SQL: their JSON Schema, their checks, and their binding."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from sayso_changes.declared.statements import Statement
from sayso_changes.drivers.analyzer import Analyzer, cast
from sayso_changes.schema.shapes import spelled
from sayso_changes.schema.structure import Field
from sayso_changes.tables.coercion import for_writing, parameter
from sayso_changes.tables.refs import TableKey
from sayso_changes.tables.stored import STORED, jsonable
from sayso_changes.tables.tool_schemas import JSON_TYPES
from sayso_core.actions.catalog import Arguments
from sayso_core.actions.declarations import Declaration
from sayso_core.actions.tables import ColumnType
from sayso_core.errors import Code, SaysoError
from sayso_core.values import JsonObject, did_you_mean

OFFSET = "offset"  # Every look-up takes this, so that it can be asked for its next page.

_TYPES: dict[str, ColumnType] = {
    "text": "text", "integer": "integer", "decimal": "decimal", "boolean": "boolean",
    "date": "date", "timestamp": "datetime", "json": "json",
}  # fmt: skip
_OFFSET_SCHEMA = {"type": "integer", "description": "Rows to skip", "x-paging": True}


@dataclass(frozen=True)
class Parameter:
    field: Field
    table: str | None = None  # This names the exposed table if the value is a row's key.


class Parameters:
    def __init__(self, declaration: Declaration, analyzer: Analyzer) -> None:
        self._action, self._paged = declaration.name, declaration.kind == "read"
        self._each = {
            name: _parameter(declaration, analyzer, name, type)
            for name, type in declaration.options.parameters.items()
        }
        self.fields = {name: each.field for name, each in self._each.items()}
        self.has_refs = any(each.table for each in self._each.values())

    def json_schema(self) -> JsonObject:
        properties = {}
        for name, each in self._each.items():
            properties[name] = JSON_TYPES.get(each.field.kind, {"type": "string"})
            if each.table:
                about = {"description": f"The key of a {each.table}", "x-ref": each.table}
                properties[name] = properties[name] | about
        return {
            "type": "object",
            "properties": properties | ({OFFSET: _OFFSET_SCHEMA} if self._paged else {}),
            "required": list(self._each),
            "additionalProperties": False,
        }

    def validate(self, given: JsonObject) -> Arguments:
        given, plain = dict(given), {}
        offset = given.pop(OFFSET, None) if self._paged else None
        for name in given:
            if name not in self._each:
                hint = did_you_mean(name, self._each)
                raise self._invalid(f"it has no parameter {name[:80]!r}.{hint}")
        for name, field in self.fields.items():
            if name not in given:
                raise self._invalid(f"{name} is required.")
            plain[name] = self._checked(name, field, given[name])
        values = {
            name: TableKey(each.table, each.field.name, plain[name]) if each.table else plain[name]
            for name, each in self._each.items()
        }
        if offset is not None:
            values[OFFSET] = plain[OFFSET] = self._checked(OFFSET, Field(OFFSET, "integer"), offset)
            if plain[OFFSET] < 0:
                raise self._invalid(f"{OFFSET} cannot be negative.")
        return Arguments(values, plain, jsonable(plain))

    def bound(
        self, statement: Statement, casts: Mapping[str, str | None], values: Mapping[str, Any]
    ) -> sa.TextClause:
        """Return the statement with its values beside it. A row is given as its stored key."""
        marks = {name: f"sayso_value_{n}" for n, name in enumerate(statement.parameters)}
        sql = statement.render(
            lambda name: cast(f":{marks[name]}", casts[name]),
            lambda token: token.text.replace(":", "\\:"),
        )
        binds = []
        for name, mark in marks.items():
            each = self._each[name]
            value = values[name] if each.table else parameter(each.field, values[name])[0]
            binds.append(sa.bindparam(mark, value, STORED))
        return sa.text(sql).bindparams(*binds)

    def _checked(self, name: str, field: Field, value: Any) -> Any:
        try:
            return for_writing(replace(field, name=name, nullable=False), value)
        except ValueError as error:
            raise self._invalid(f"{name} {str(error).removesuffix('.')}.") from None

    def _invalid(self, what: str) -> SaysoError:
        return SaysoError(Code.INVALID_ARGUMENTS, f"{self._action}: {what}")


def _parameter(declaration: Declaration, analyzer: Analyzer, name: str, type: str) -> Parameter:
    def mistake(what: str) -> SaysoError:
        return declaration.mistake(f"the parameter {name} {what}", "parameters", name)

    if name == OFFSET and declaration.kind == "read":
        raise mistake("is one that every look-up has already, for paging. Rename it.")
    if kind := _TYPES.get(type.casefold()):
        return Parameter(Field(name, kind, "text", zoned=analyzer.has_time_zones))
    schema = analyzer.schema
    tables = schema.exposed | schema.named
    if (table := spelled(type, tables)) is None:
        if spelled(type, schema.relations):
            raise mistake(
                f"names a row of {type}, which is not exposed. Add [tables.{type}] with the "
                "`columns` that a review may show. Its `operations` may be empty."
            )
        raise mistake(
            f"has the type {type!r}. Give an exposed table's name, or one of {', '.join(_TYPES)}."
            f"{did_you_mean(type, [*_TYPES, *schema.named])}"
        )
    shape = tables[table]
    key = [column for column in shape.key if column != shape.tenant] or shape.key
    if len(key) != 1 or key[0] not in shape.visible:
        raise mistake(
            f"names a row of {shape.name}, which needs a primary key of one visible column. "
            "Give a typed parameter for each column that picks the row."
        )
    return Parameter(shape.fields[key[0]], shape.name)
