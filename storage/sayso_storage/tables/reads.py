"""Running find actions, and turning what a look-up returns into JSON without hidden columns."""

import dataclasses
from collections.abc import Iterator, Mapping, Set
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import InstanceState

from sayso_core.context import Context
from sayso_core.values import JsonObject
from sayso_storage.tables.filters import conditions, selected
from sayso_storage.tables.rows import Rows
from sayso_storage.tables.schema import Schema
from sayso_storage.tables.shapes import Shape, spelled
from sayso_storage.tables.stored import jsonable


def find(rows: Rows, shape: Shape, arguments: JsonObject) -> list[JsonObject]:
    where = conditions(shape, arguments["where"])
    if not where and (picked := selected(shape, rows.ctx.selection)) is not None:
        where = [picked]
    order = []
    for term in arguments["order_by"]:
        name = term if term in shape.visible else term[1:]
        column = shape.column(name)
        ordered = column.asc() if name == term else column.desc()
        order.append(ordered.nulls_last() if shape.fields[name].nullable else ordered)
    query = (
        sa.select(shape.listing(shape.visible))
        .select_from(shape.table)
        .where(*where, *rows.scope(shape))
        .order_by(*order, *(shape.column(name) for name in shape.key if name in shape.visible))
        .limit(arguments["limit"])
    )
    found = rows.connection.execute(query)
    return [shape.shown(dict(zip(shape.visible, row, strict=True))) for row in found]


class Concealer:
    """Knows which attributes of the app's classes hold hidden columns."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.names = frozenset(name for shape in schema.exposed.values() for name in shape.hidden)
        self._folded = {name.casefold() for name in self.names}
        self._attributes: dict[Any, set[str]] = {}
        for shape in schema.exposed.values():
            if shape.exposure and (mapper := getattr(shape.exposure.target, "__mapper__", None)):
                self._folded.update(key.casefold() for key in self._hidden(mapper))

    def _hidden(self, mapper: Any) -> set[str]:
        if mapper not in self._attributes:
            self._attributes[mapper] = {
                attribute.key
                for attribute in mapper.column_attrs
                for column in attribute.columns
                if isinstance(getattr(column, "table", None), sa.Table)
                and (shape := self._schema.exposed.get(self._schema.find(column.table) or ""))
                and spelled(column.name, shape.hidden)
            }
        return self._attributes[mapper]

    def remember(self, ctx: Context, instance: Any) -> None:
        """Note an instance's hidden text, so that it can be kept out of logs and errors."""
        state = sa.inspect(instance)
        values = (state.dict.get(key) for key in self._hidden(state.mapper))
        ctx.secrets.update(value for value in values if isinstance(value, str))

    def plain(self, ctx: Context, value: Any) -> Any:
        state = None if isinstance(value, type) else sa.inspect(value, raiseerr=False)
        if isinstance(state, InstanceState):
            hidden = self._hidden(state.mapper)
            keys = [each.key for each in state.mapper.column_attrs if each.key not in hidden]
            return {key: jsonable(getattr(value, key)) for key in keys}
        if isinstance(value, sa.Row) or (isinstance(value, tuple) and hasattr(value, "_asdict")):
            value = value._asdict()
        elif isinstance(value, BaseModel):
            value = value.model_dump()
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, Mapping):
            shown = {}
            for key, item in value.items():
                if str(key).casefold() not in self._folded:
                    shown[str(key)] = self.plain(ctx, item)
                elif isinstance(item, str):
                    ctx.secrets.add(item)
            return shown
        if isinstance(value, list | tuple | Set | Iterator | sa.Result | sa.orm.Query):
            return [self.plain(ctx, item) for item in value]
        return jsonable(value)
