"""The rows that are to be erased, and the values that they are known to have held."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from sayso_core import exact_json
from sayso_core.actions.tables import TableInfo
from sayso_core.review.changes import GENERATED, Change
from sayso_core.review.row_keys import is_opaque, row_id
from sayso_core.text.redaction import REDACTED
from sayso_core.values import JsonObject

ERASED = "[erased]"
ROW_FIELDS = ("before", "after", "values")  # A change or a row keeps its columns under these keys.
LABEL = ""  # This stands in for a column's name, since a label is made of several columns.


class Cell(NamedTuple):
    table: str
    column: str
    text: str


class Subject:
    """It starts as one row, and learns more rows and values from what it is shown."""

    def __init__(self, table: str, key: JsonObject, tables: Mapping[str, TableInfo]) -> None:
        self.table, self.key = table, key
        # Each row's key is kept under its table and row id.
        self.keys: dict[tuple[str, str], JsonObject] = {}
        self.cells: set[Cell] = set()
        # These label the rows that the deleted ones pointed at.
        self.others_labels: set[str] = set()
        self.keyless_records: list[JsonObject] = []  # Finds asked for the row, and not its key.
        self._tables = tables
        self.key_columns: dict[str, tuple[str, ...]] = {}
        self.add_row(table, key)

    def counts(self) -> dict[str, int]:
        return dict(Counter(table for table, _ in self.keys))

    def add_row(self, table: str, key: JsonObject) -> None:
        self.keys[table, row_id(key)] = key
        self.key_columns[table] = tuple(key)
        self.add_values(table, key)

    def add_values(self, table: str, values: JsonObject) -> None:
        key_columns = self.key_columns.get(table, ())
        for column, value in values.items():
            if column not in key_columns or not is_opaque(value):
                self.cells.update(Cell(table, column, text) for text in _texts(value))

    def has_row(self, node: JsonObject) -> bool:
        """Return whether this change, row or reference is about one of the rows."""
        table, key = node.get("table"), node.get("key")
        return (
            isinstance(table, str) and isinstance(key, dict) and (table, row_id(key)) in self.keys
        )

    def has_key(self, table: str, values: JsonObject) -> bool:
        names = self.key_columns.get(table)
        if not names or not values.keys() >= set(names):
            return False
        return (table, row_id({name: values[name] for name in names})) in self.keys

    def table_of(self, record: JsonObject, among: Collection[str]) -> str | None:
        """A find's record does not name its table, so it is known by its key and its columns."""
        own = {name for name in record if "." not in name}  # The rest are of related tables.
        for table in among:
            columns = self._tables[table].columns if table in self._tables else ()
            if self.has_key(table, record) and own <= {each.name for each in columns}:
                return table
        return None

    def tables_found_in(self, text: str) -> list[str]:
        """Return the rows' tables that this stored JSON holds a find of."""
        return [table for table in self.key_columns if f'"{find_action(table)}"' in text]

    def add_deleted_with(self, changes: Iterable[Change]) -> None:
        """Add what one batch deleted because of the rows: by cascade, by trigger, or by hand."""
        waiting: list[Change] = []
        dependants: defaultdict[object, list[Change]] = defaultdict(list)
        for change in changes:
            if change.op == "delete" and (change.table, row_id(change.key)) in self.keys:
                waiting.append(change)
            elif change.op == "delete":
                for parent in (change.cause, *self._parents(change)):
                    dependants[parent].append(change)
        while waiting:
            change = waiting.pop()
            if change.key:
                self.add_row(change.table, change.key)
            self.add_values(change.table, {**(change.before or {}), LABEL: change.label})
            self.others_labels.update(each.label for each in change.references)
            waiting += dependants.pop(change.id, ())
            waiting += dependants.pop((change.table, row_id(change.key)), ())

    def learn(self, document: Any, found: Collection[str] = ()) -> bool:
        """Take the rows' values from stored JSON, and say whether it held any of the rows.

        `found` names the tables whose records the document may hold.
        """
        nodes = list(_objects(document))
        held = self.table in found and self._learn_from_keyless_find(nodes)
        for node in nodes:
            images: list[Any] = []
            table = node.get("table")
            if self.has_row(node):
                images = [*map(node.get, ROW_FIELDS), {LABEL: node.get("label")}]
            elif isinstance(table, str) and self._gives_a_row_its_key(table, node):
                images = [node["key"]]
            elif isinstance(table, str) and node.keys() & {"from", "to"}:
                # Undo data is the one place that has the hidden columns.
                sides = (node.get("from"), node.get("to"))
                images = [s for s in sides if isinstance(s, dict) and self.has_key(table, s)]
            elif table := self.table_of(node, found):
                images = [{name: value for name, value in node.items() if "." not in name}]
            for image in images:
                held = True
                self.add_values(str(table), image if isinstance(image, dict) else {})
        return held

    def _gives_a_row_its_key(self, table: str, node: JsonObject) -> bool:
        """A change is filed under the key that its row had before, such as a former address."""
        key, after = node.get("key"), node.get("after")
        is_change = isinstance(key, dict) and isinstance(after, dict)
        return is_change and self.has_key(table, node["key"] | node["after"])

    def _learn_from_keyless_find(self, nodes: list[JsonObject]) -> bool:
        """If all that a run did was to find the row by its key, its records are the row's."""
        calls = [node for node in nodes if isinstance(node.get("arguments"), dict)]
        if not calls or not all(map(self._finds_the_row, calls)):
            return False
        for node in nodes:
            records = node.get("records")
            for record in records if isinstance(records, list) else ():
                if isinstance(record, dict) and not self.has_key(self.table, record):
                    self.keyless_records.append(record)
                    self.add_values(self.table, {n: v for n, v in record.items() if "." not in n})
        return True

    def _finds_the_row(self, call: JsonObject) -> bool:
        where = call["arguments"].get("where")
        if call.get("name") != find_action(self.table) or not isinstance(where, list):
            return False
        equal = {
            str(each.get("column")): each.get("value")
            for each in where
            if isinstance(each, dict) and each.get("op") == "eq" and not each.get("via")
        }
        return self.has_key(self.table, equal)

    def _parents(self, change: Change) -> Iterator[tuple[str, str]]:
        """Yield the table and row id of each row that a deleted row pointed at."""
        yield from ((each.table, row_id(each.key)) for each in change.references)
        for column in self._tables[change.table].columns if change.table in self._tables else ():
            if column.references and (value := (change.before or {}).get(column.name)) is not None:
                yield column.references, row_id({column.name: value})


def find_action(table: str) -> str:
    return f"find_{table}"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    elif not isinstance(value, bool) and value not in (None, "", GENERATED, REDACTED, ERASED):
        yield str(value).strip()


def _objects(value: Any) -> Iterator[JsonObject]:
    """Yield every object in stored JSON, also those in the text of a look-up's result."""
    if isinstance(value, dict):
        yield value
        if value.get("role") == "tool" and isinstance(text := value.get("text"), str):
            with suppress(ValueError):
                yield from _objects(exact_json.loads(text))
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _objects(part)
