"""Finding the row that a search names as its parent, as in "Tim Goyer's invoices".

Two people can share a name, and their rows must not be listed or added up together. So the name
is replaced by one row's key before the search runs.
"""

from dataclasses import dataclass

from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Catalog
from sayso_core.actions.tables import TableInfo
from sayso_core.text.names import readable
from sayso_core.values import JsonObject
from sayso_workers.agent_loop.conditions import revised_call, where_of

_DETAILS = 3  # This many values tell a row from its namesakes.


@dataclass(frozen=True)
class NamedParent:
    call: Call
    condition: JsonObject
    table: TableInfo

    @property
    def conditions(self) -> list[JsonObject]:
        """The conditions on the parent's own columns that make up its name."""
        return list(self.condition["all"])

    @property
    def name(self) -> str:
        return " ".join(each["value"] for each in self.conditions)

    def kept_to(self, row: JsonObject) -> Call:
        """Return the call with this row's key in place of the name."""
        keys = [{"column": name, "op": "eq", "value": row[name]} for name in self.table.key]
        return revised_call(self.call, {id(self.condition): [self.condition | {"all": keys}]})

    def label(self, row: JsonObject) -> str:
        return " ".join(row[each["column"]] for each in self.conditions)

    def detail(self, row: JsonObject, others: list[JsonObject]) -> str:
        named = [each["column"] for each in self.conditions]
        key = ", ".join(str(row[name]) for name in self.table.key)
        details = [
            f"{readable(column)}: {value[:60]}"
            for column, value in row.items()
            if isinstance(value, str)
            and column not in (*named, *self.table.key)
            and any(other[column] != value for other in others)
        ]
        return ", ".join([f"{readable(self.table.name)} {key}", *details[:_DETAILS]])


def named_parent(catalog: Catalog, table: TableInfo, call: Call) -> NamedParent | None:
    """Return the first parent that a plain request gives by its name and not by its key."""
    for condition in where_of(call):
        if "via" not in condition or "all" not in condition:
            continue
        references = {column.name: column.references for column in table.columns}
        find = catalog.get(f"find_{references.get(condition['via'][0])}")
        if find and find.table and condition["all"][0]["column"] not in find.table.key:
            return NamedParent(call, condition, find.table)
    return None
