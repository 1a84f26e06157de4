"""What can be scanned: one update, delete or undo whose statements change only their own rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Protocol

import orjson
import sqlalchemy as sa

from sayso_changes.bulk.folding import heading
from sayso_changes.bulk.paged_table import Images, PagedTable
from sayso_changes.capture.outcome import Outcome
from sayso_changes.capture.reading import Reader
from sayso_changes.capture.recorder import Recorder
from sayso_changes.capture.row_writer import RowWriter
from sayso_changes.capture.table_actions import TableAction, assigned_by, reaches_further
from sayso_changes.schema.shapes import Shape
from sayso_changes.tables.adjustments import adjusted
from sayso_changes.tables.conditions import columns_in
from sayso_changes.tables.stored import Key
from sayso_changes.undo.action import UNDO
from sayso_changes.undo.goals import cannot, mention, unlike
from sayso_changes.undo.steps import Step
from sayso_core.actions.catalog import BoundCall
from sayso_core.review.changes import Op
from sayso_core.review.paged import MAX_INLINE, Pages, in_pages


class Page(NamedTuple):
    keys: list[Key]
    write: Callable[[Images], Images]  # It is given the rows as they are, and returns the new ones.


class Source(Protocol):
    table: PagedTable
    op: Op
    whole: frozenset[str]  # These columns may change, so they are never read as digests.
    filtered: set[str]  # These columns chose the rows.
    total: int

    def find(self) -> bool:
        """Find the rows afresh. False means that there are too few of them to scan."""

    def pages(self, reviewed: Iterable[list[Key]] | None) -> Iterator[Page]: ...

    def conditions(self, *, reviewed: bool) -> list[Any]:
        """Return what each row must still meet.

        A review's fingerprints vouch for its own columns.
        """


def source_for(reader: Reader, call: BoundCall) -> Source | None:
    schema, driver, action = reader.schema, reader.driver, call.action
    if action is UNDO:
        scanned = heading(reader.ctx.inverse).get("scanned", {})
        shape = schema.exposed.get(scanned.get("table", ""))
        if not (shape and _is_plain(reader, shape) and scanned["columns"] == list(shape.fields)):
            return None
        source: Source = _Undoing(reader, shape, scanned)
        written = source.whole if source.op == "update" else None
        if source.op != "create" and reaches_further(schema, driver, shape, written):
            return None
        return None if reaches_further(schema, driver, shape, ()) else source
    assert action.table
    shape = schema.named[action.table.name]
    assigned = assigned_by(call) if action.operation == "update" else None
    if not _is_plain(reader, shape) or reaches_further(schema, driver, shape, assigned):
        return None
    if assigned is not None:
        stamped = any(column.onupdate is not None for column in shape.columns.values())
        if stamped or not assigned.isdisjoint({*shape.key, *shape.generated}):
            return None
    return _TableAction(reader, shape, call)


def may_be_scanned(batch: Sequence[BoundCall], inverse: Any, named: dict[str, Shape]) -> bool:
    """This costs nothing, so that the many small batches pay nothing for the few large ones."""
    if len(batch) != 1:
        return False
    action = batch[0].action
    if action is UNDO:
        return isinstance(inverse, Pages)
    if not action.table or action.operation == "create" or batch[0].call.singular:
        return False
    return named[action.table.name].options.max_rows > MAX_INLINE


def _is_plain(reader: Reader, shape: Shape) -> bool:
    """Return whether each page of the table's rows can be changed without regard to the others."""
    refers_to_itself = any(k.parent == shape.id for k in reader.schema.outgoing.get(shape.id, ()))
    can_lock = shape.relation.lockable or reader.driver.one_writer
    return bool(shape.key and can_lock) and not (
        refers_to_itself
        or shape.relation.inherited
        or shape.id in reader.driver.row_security
        or any(field.app_reader for field in shape.fields.values())
    )


class _TableAction:
    def __init__(self, reader: Reader, shape: Shape, call: BoundCall) -> None:
        self.table, self.total = PagedTable(reader, shape), 0
        self.op: Op = "update" if call.action.operation == "update" else "delete"
        self.whole = frozenset(assigned_by(call) if self.op == "update" else shape.fields)
        self.filtered = set(columns_in(call.arguments.values["where"]))
        self._reader, self._shape, self._arguments = reader, shape, call.arguments.values
        outcome = Outcome(reader.driver.feed(reader.connection))
        self._action = TableAction(reader, Recorder(reader.schema, None), outcome, call, None)
        self._keys: list[Key] = []

    def find(self) -> bool:
        keys = self._action.keys(self._action.conditions())
        self._keys, self.total = self._shape.in_key_order(keys), len(keys)
        return self.total > MAX_INLINE

    def conditions(self, *, reviewed: bool) -> list[Any]:
        if not reviewed:
            return self._action.conditions()
        return self._action.conditions_on_relations() + self._reader.rows.scope(self._shape)

    def pages(self, reviewed: Iterable[list[Key]] | None) -> Iterator[Page]:
        write = self._update if self.op == "update" else self._delete
        return (Page(keys, write) for keys in reviewed or in_pages(self._keys))

    def _statement(self, olds: Images) -> tuple[Any, list[str]]:
        shape = self._shape
        values: dict[str, Any] = {
            name: sa.bindparam(None, value, type_=type)
            for name, (value, type) in self._action.assignments().items()
        }
        values |= adjusted(shape, self._arguments.get("adjust", []), olds.values())
        names = [n for n, field in shape.fields.items() if n in self.whole or field.computed]
        returned: list[Any] = [
            sa.literal_column(shape.stored(name)) for name in (*shape.key, *names)
        ]
        statement = self._reader.driver.guarded(shape, sa.update(shape.table))
        statement = statement.values({shape.columns[name]: v for name, v in values.items()})
        return statement.returning(*returned), names

    def _update(self, olds: Images) -> Images:
        statement, names = self._statement(olds)
        size, news = len(self._shape.key), {}
        for row in self.table.on(statement, list(olds)):
            key = tuple(row[:size])
            news[key] = new = olds[key].copy()
            new.update(zip(names, row[size:], strict=True))
        return news

    def _delete(self, olds: Images) -> Images:
        self.table.on(sa.delete(self._shape.plain_table), list(olds))
        return {}


class _Undoing:
    """The undo of a batch that was scanned."""

    def __init__(self, reader: Reader, shape: Shape, scanned: dict[str, Any]) -> None:
        self.table, self.total = PagedTable(reader, shape), scanned["rows"]
        self.op: Op = scanned["undo"]
        self.whole, self.filtered = frozenset(scanned["whole"]), set[str]()
        self._reader, self._shape = reader, shape
        self._writer = RowWriter(reader, Recorder(reader.schema, None))

    def find(self) -> bool:
        return True

    def conditions(self, *, reviewed: bool) -> list[Any]:
        return [] if self.op == "create" else self._reader.rows.scope(self._shape)

    def pages(self, reviewed: Iterable[list[Key]] | None) -> Iterator[Page]:
        shape = self._shape
        for page in islice(self._reader.ctx.inverse, 1, None):
            read = (Step.read(shape, stored) for stored in orjson.loads(page)["steps"])
            steps = {shape.key_of(step.now or step.then or {}): step for step in read}
            yield Page(list(steps), partial(self._revert, steps))

    def _revert(self, steps: dict[Key, Step], olds: Images) -> Images:
        shape, table = self._shape, self.table
        for key, step in steps.items():
            row = olds.get(key)
            if row and not step.now:
                raise cannot(f"the key of {mention(shape, key, False)} is in use again")
            if step.now and not row:
                raise cannot(f"{mention(shape, key, False)} is no longer there")
            if row and step.now and set(unlike(shape, row, step.now)) - shape.ignored:
                raise cannot(f"{mention(shape, key, False)} has changed since")
        if self.op == "delete":
            table.on(sa.delete(shape.plain_table), list(steps))
            return {}
        alike = defaultdict(list)
        for step in steps.values():
            alike[tuple(step.changed)].append(step.then or {})
        for names, images in alike.items():
            self._writer.put_back(shape, names, images, exist=self.op == "update")
        return table.lock(list(steps), self.whole)
