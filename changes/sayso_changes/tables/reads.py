"""Running find actions, and turning what a look-up returns into JSON without hidden columns."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from itertools import compress
from operator import not_
from typing import Any, cast

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import InstanceState, ORMExecuteState, Query

from sayso_changes.schema.shapes import Shape, spelled
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.filters import conditions, selected
from sayso_changes.tables.rows import Rows, only_hidden
from sayso_changes.tables.stored import jsonable
from sayso_core.actions.context import Context
from sayso_core.text.redaction import Figure
from sayso_core.values import JsonObject

_FIGURES = (int, float, Decimal, date, datetime)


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


@contextmanager
def read_only(connection: sa.Connection) -> Iterator[None]:
    """A look-up can run in a batch's transaction, where a write of its own would commit unseen."""
    run = connection.exec_driver_sql
    if connection.dialect.name == "postgresql":
        run("SAVEPOINT sayso_look_up")
        run("SET LOCAL transaction_read_only = on")
        try:
            yield
        finally:
            if connection.in_transaction() and not connection.invalidated:
                run("ROLLBACK TO SAVEPOINT sayso_look_up")
        return
    driver: Any = connection.connection.driver_connection
    (earlier,) = driver.execute("PRAGMA query_only").fetchone()
    driver.execute("PRAGMA query_only = ON")
    try:
        yield
    finally:
        driver.execute(f"PRAGMA query_only = {earlier}")


def _secrets(ctx: Context, hidden: list[Any], visible: Iterable[Any]) -> list[str]:
    figures = [Figure(value) for value in hidden if type(value) in _FIGURES]
    return [*figures, *only_hidden(hidden, visible, ctx)]


class Concealer:
    """Knows which attributes of the app's classes hold hidden columns."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.names = frozenset(name for shape in schema.exposed.values() for name in shape.hidden)
        self._folded = {name.casefold() for name in self.names}
        self._attributes: dict[Any, set[str]] = {}

    def learn(self, ctx: Context, execution: ORMExecuteState) -> sa.Result[Any] | None:
        """Note the hidden values of a query that selects them as columns, and pass its rows on."""
        if execution.is_orm_statement and execution.is_select:
            # A Row names its values after attributes, which need not be spelled like columns.
            for mapper in execution.all_mappers:
                self._folded.update(key.casefold() for key in self._hidden(mapper))
        is_query = execution.is_select or isinstance(execution.statement, sa.TextClause)
        if not is_query or execution.is_relationship_load or execution.is_column_load:
            return None
        if execution.execution_options.keys() & {"yield_per", "stream_results"}:
            return None
        result: Any = execution.invoke_statement()
        names = result.keys() if getattr(result, "returns_rows", True) else ()
        hidden = [str(name).casefold() in self._folded for name in names]
        # Rows with a joined collection cannot be read before the app has called unique().
        if any(hidden) and not result._unique_filter_state:
            frozen = result.freeze()
            for row in frozen():
                visible = compress(row, map(not_, hidden))
                ctx.glimpsed.update(_secrets(ctx, list(compress(row, hidden)), visible))
            result = frozen()
            result.rowcount = len(frozen.data)
        return cast(sa.Result[Any], result)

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
        """Note an instance's hidden values, so that they can be kept out of logs and errors."""
        state = sa.inspect(instance)
        if not (hidden := self._hidden(state.mapper)):
            return
        values = [state.dict.get(key) for key in hidden]
        visible = (value for key, value in state.dict.items() if key not in hidden)
        ctx.secrets.update(_secrets(ctx, values, visible))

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
        if isinstance(value, list | tuple | Set | Iterator | sa.Result | Query):
            return [self.plain(ctx, item) for item in value]
        return jsonable(value)
