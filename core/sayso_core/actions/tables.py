"""How an app exposes a table, and how providers see the result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, PositiveInt

from sayso_core.actions.context import Context
from sayso_core.values import Input

Operation = Literal["find", "create", "update", "delete"]
Operator = Literal[
    "eq", "ne", "lt", "le", "gt", "ge", "in", "matches", "contains", "starts_with", "is_null",
    "not_null",
]  # fmt: skip
Period = Literal["year", "month", "day"]
ColumnType = Literal[
    "integer", "number", "decimal", "text", "boolean", "date", "datetime", "time", "interval",
    "uuid", "enum", "json", "array", "bytes",
    "other",  # Any other type is shown and given in the database's own text form.
]  # fmt: skip

# Models and MCP clients are told this once, so that each table's tools can stay small.
TABLE_GUIDE = """\
The find_, update_ and delete_ tools of tables share these arguments.
where: conditions {column, op, value} that must all hold. An empty list means the user's \
selection, or for a find all rows. `in` takes a list; is_null and not_null take no value; \
matches, contains and starts_with ignore case and accents. {"any": [conditions]} needs one \
of them. "path": ["a", "b"] looks inside a JSON column. "via": ["orders", "item"] follows \
foreign keys through those tables, and holds if some row of the last one matches, or with \
"none": true if no row does. Use {"via": [...], "all": [conditions]} when the same \
related row must meet several.
columns, group_by: column names, "table.column", or {column, via, as, period: year, month or day}.
measures: {op, column, via, as}; count needs no column. `where` picks rows of the tool's own table \
only, so to total some orders by customer, call the find of orders and group by "customer.name".
having: conditions on measures, by name. order_by: names; a leading - sorts from the largest.
A result with "more" has further rows: repeat the call with its next_offset as `offset`.
adjust: changes relative to each row: add (a number, or "30 days"), multiply, append, replace \
(value ["old", "new"]), copy (value names a column), and with a JSON path, set and remove."""


MAX_ROWS = 100_000  # A larger `max_rows` counts as this.


class TableOptions(Input):
    operations: tuple[Operation, ...] = ("find",)
    columns: tuple[str, ...] | None = None  # If these are given, every other column is hidden.
    hide: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()  # Changes to these columns do not make a review stale.
    # These columns are picked anew at commit, in a way that Sayso cannot recognise.
    generated: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    max_rows: Annotated[PositiveInt, AfterValidator(lambda rows: min(rows, MAX_ROWS))] = 25
    tenant_column: str | None = None
    shared: bool = False  # Every tenant may reach every row.


@dataclass(frozen=True)
class Exposure:
    target: Any  # This is a mapped class, a Table, or the name of a table to reflect.
    options: TableOptions
    # This returns a condition on the table. If it takes a second argument, it gets the Table.
    rows: Callable[[Context], Any] | Callable[[Context, Any], Any] | None = None


@dataclass(frozen=True)
class ColumnInfo:
    name: str
    type: ColumnType
    nullable: bool = True
    required: bool = False  # A create must give a value for it.
    writable: bool = True
    choices: tuple[str, ...] = ()
    references: str | None = None  # The column is a foreign key to this exposed table.


@dataclass(frozen=True)
class TableInfo:
    """An exposed table without its hidden columns."""

    name: str  # The table's actions have this in their names.
    columns: tuple[ColumnInfo, ...]
    key: tuple[str, ...]
    operations: tuple[Operation, ...]
    aliases: tuple[str, ...] = ()
    label: tuple[str, ...] = ()  # These columns name a row to a person.
    tenant_key: str | None = None  # This tenant column is in the primary key, and not in `key`.
