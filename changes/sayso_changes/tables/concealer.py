"""Turning what a look-up returns into JSON without hidden columns."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from datetime import date, datetime
from decimal import Decimal
from itertools import compress
from operator import not_
from typing import Any, cast

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import InstanceState, ORMExecuteState, Query

from sayso_changes.schema.shapes import spelled
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.rows import only_hidden
from sayso_changes.tables.stored import jsonable
from sayso_core.actions.context import Context
from sayso_core.actions.orms import unwrapped
from sayso_core.text.redaction import Figure

_FIGURES = (int, float, Decimal, date, datetime)


def _secrets(ctx: Context, hidden: list[Any], visible: Iterable[Any]) -> list[str]:
    figures = [Figure(value) for value in hidden if type(value) in _FIGURES]
    return [*figures, *only_hidden(hidden, visible, ctx)]


def _selects(sql: str, table: str, column: str) -> bool:
    """Return whether the query names the column with its table, or reads that table alone."""
    table, column = re.escape(table), re.escape(column)
    with_its_table = rf'\b{table}"?\."?{column}\b'
    alone = rf'\bfrom\s+(\S+\.)?"?{table}"?(?![\w,.])(?!.*\bjoin\b)'
    return bool(re.search(f"{with_its_table}|{alone}", sql, re.IGNORECASE | re.DOTALL))


class Concealer:
    """Knows which attributes of the app's classes hold hidden columns."""

    def __init__(self, schema: Schema) -> None:
        self._columns: dict[str, frozenset[str]] = {}
        self._folded: set[str] = set()
        self.follow(schema)

    def follow(self, schema: Schema) -> None:
        """Adopt a newer schema. A table that has dropped out of it keeps its hidden columns."""
        self._columns = self._columns | {id: shape.hidden for id, shape in schema.exposed.items()}
        self.names = frozenset().union(*self._columns.values())
        self._folded = self._folded | {name.casefold() for name in self.names}
        self._schema = schema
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
        if any(hidden):
            # Rows with a joined collection can be read only after unique(). This one drops none.
            frozen = result.unique(lambda _: object()).freeze()
            self.note_rows(ctx, str(execution.statement), list(map(str, names)), frozen().all())
            result = frozen()
            result.rowcount = len(frozen.data)
        return cast(sa.Result[Any], result)

    def note_rows(self, ctx: Context, sql: str, names: list[str], rows: Sequence[Any]) -> None:
        """Note the hidden values that a query has read, by how its SQL names the columns."""
        hidden = [name.casefold() in self._folded for name in names]
        if not any(hidden):
            return
        certain = {
            column
            for table, columns in self._columns.items()
            for column in columns.intersection(names)
            if _selects(sql, table.rpartition(".")[2], column)
        }
        for row in rows:
            visible = list(compress(row, map(not_, hidden)))
            for name, value in compress(zip(names, row, strict=True), hidden):
                kept = ctx.secrets if name in certain else ctx.possible_secrets
                kept.update(_secrets(ctx, [value], visible))

    def _hidden(self, mapper: Any) -> set[str]:
        if mapper not in self._attributes:
            self._attributes[mapper] = {
                attribute.key
                for attribute in mapper.column_attrs
                for column in attribute.columns
                if isinstance(getattr(column, "table", None), sa.Table)
                and spelled(
                    column.name, self._columns.get(self._schema.find(column.table) or "", ())
                )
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
        value = unwrapped(value)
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
