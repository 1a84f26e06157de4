"""SQLite's feed: temporary triggers report rows, and leave nothing in the database's file."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any

from sqlalchemy import Connection

from sayso_changes.drivers.capture import Counts, Feed, Surroundings, Unprepared, Write, Writer
from sayso_changes.drivers.cells import shrink
from sayso_changes.drivers.sqlite.log import LOG, NO_ROOM, TableLog, create_log
from sayso_changes.drivers.sqlite.tables import lenient_text
from sayso_changes.drivers.sqlite.virtual import can_be_logged, is_only_an_index
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_changes.tables.stored import Image
from sayso_core.review.changes import Op

_OPS: dict[int, Op] = {
    sqlite3.SQLITE_INSERT: "create",
    sqlite3.SQLITE_UPDATE: "update",
    sqlite3.SQLITE_DELETE: "delete",
}

# A pass makes five triggers for each table that it watches. Up to this many, it watches them all.
_FEW_TABLES = 20


class SqliteFeed(Feed):
    def __init__(
        self,
        connection: Connection,
        schema: Schema,
        log_of: Callable[[str], TableLog],
        habits: dict[str, set[str]],
    ) -> None:
        """`habits` holds the tables that each action has been seen to reach."""
        self._habits, self._action = habits, ""
        # Statements, cascades or triggers can make these writes.
        self._compiled_writes: set[tuple[str, Op]] = set()
        self._connection, self._schema, self._log_of = connection, schema, log_of
        self._driver: Any = connection.connection.driver_connection
        self._began = time.time()
        self._logs: list[TableLog] = []
        self._position = 0
        self._compiling: tuple[str, Op] | None = None
        self._aimed_at: set[tuple[str, Op]] = set()
        self._chosen_keys: set[tuple[str, int]] = set()

    def start(self, room: int, tables: Collection[str] | None = None, action: str = "") -> None:
        relations = self._schema.relations
        self._action = action if len(self._loggable(relations)) > _FEW_TABLES and not tables else ""
        self._compiled_writes.clear()
        wanted = self._loggable(tables or self._habits.get(self._action) or relations)
        if not wanted <= {log.shape.id for log in self._logs}:
            self.close()
            self._logs = [self._log_of(id) for id in sorted(wanted)]
            create_log(self._driver, self._logs)
        self._driver.execute(f"DELETE FROM {LOG}")
        self._position = 0
        self._driver.execute(f"UPDATE {NO_ROOM} SET room = ?", (room,))
        self._aimed_at.clear()
        self._driver.set_authorizer(self._compiled)
        self._driver.set_trace_callback(self._started)

    def _loggable(self, ids: Iterable[str]) -> set[str]:
        found = filter(None, map(self._schema.relations.get, ids))
        return {
            table.id for table in found if not (table.view or table.own) or can_be_logged(table)
        }

    def _compiled(self, action: int, table: str, _: Any, file: str, trigger: str | None) -> int:
        """The first write that SQLite compiles for a statement is the statement's own."""
        if action in _OPS and file == "main":
            self._compiled_writes.add((table, _OPS[action]))
            if self._compiling is None and not trigger:
                self._compiling = table, _OPS[action]
        return sqlite3.SQLITE_OK

    def _started(self, _: str) -> None:
        if self._compiling:
            self._aimed_at.add(self._compiling)
            self._compiling = None

    def take(self, *, finishing: bool = False) -> list[Write]:
        aimed_at = {table for table, _ in self._aimed_at}
        writes: list[Write] = []
        # Each of these rows stood in the way of an INSERT or UPDATE, which may have replaced it.
        doomed: dict[tuple[str, Any], Write] = {}
        spared: set[Write | None] = set()
        old: Image | None = None
        old_place = None
        with lenient_text(self._driver):
            lines = self._driver.execute(
                f"SELECT rowid, * FROM {LOG} WHERE rowid > {self._position}"
            )
            for position, number, kind, rowid, *values in lines:
                self._position = position
                shape = self._logs[number].shape
                if kind == "chosen":
                    self._chosen_keys.add((shape.id, rowid))
                    continue
                if shape.relation.virtual and shape.id in aimed_at:
                    continue  # `finish` reports a statement's own writes to such a table.
                image = dict(zip(shape.fields, values, strict=False))
                place = shape.id, shape.key_of(image) if rowid is None else rowid
                writer = Writer.STATEMENT if shape.id in aimed_at else Writer.CASCADE_OR_TRIGGER
                if kind == "new":
                    doomed.pop(place, None)  # The new row has taken that one's place.
                    image = self._logs[number].completed(self._driver, image, rowid)
                    writes.append(_write(shape, old, old_place, image, place, writer))
                    old = old_place = None
                    continue
                spared.add(doomed.pop(place, None))
                if kind == "old":
                    old, old_place = image, place
                else:
                    writes.append(_write(shape, image, place, None, None, writer))
                if kind == "in the way":
                    doomed[place] = writes[-1]
        spared.update(w for (id, at), w in doomed.items() if self._log_of(id).has(self._driver, at))
        return [write for write in writes if write not in spared]

    def finish(self, known: Iterable[Write], *, strict: bool = True, last: bool = False) -> Counts:
        self._stop_listening()
        self._driver.execute(f"UPDATE {NO_ROOM} SET room = NULL")
        if self._action:
            reached = self._loggable(id for id, _ in self._compiled_writes)
            self._habits[self._action] = reached | self._habits.get(self._action, set())
            if not reached <= {log.shape.id for log in self._logs}:
                raise Unprepared(f"{self._action} writes to a table that was not being watched.")
        # What a view's triggers write is reported. A virtual table cannot have triggers.
        relations = self._schema.relations
        missed = {
            (id, op)
            for id, op in self._aimed_at
            if (table := relations.get(id)) and table.view and not table.triggered
        }
        missed.update(
            (id, op)
            for id, op in self._compiled_writes
            if (table := relations.get(id)) and table.virtual
            if not (can_be_logged(table) or is_only_an_index(table))
        )
        return Counter(missed)

    def surroundings(self, inserted: Collection[str] = ()) -> Surroundings:
        return Surroundings(self._began, time.time())

    def was_drawn(self, shape: Shape, column: str, value: Any) -> bool:
        field = shape.fields[column]
        numbered = shape.key == (column,) and field.kind == "integer" and field.default
        return bool(numbered) and (shape.id, value) not in self._chosen_keys

    def close(self) -> None:
        self._stop_listening()
        if self._logs and self._driver.in_transaction:
            query = "SELECT type, name FROM sqlite_temp_master WHERE name GLOB 'sayso_capture*'"
            for kind, name in reversed(self._driver.execute(query).fetchall()):
                self._driver.execute(f"DROP {kind} temp.{name}")
        self._logs = []

    def _stop_listening(self) -> None:
        if self._logs:
            self._driver.set_authorizer(None)
            self._driver.set_trace_callback(None)


def _write(
    shape: Shape, old: Image | None, was_at: Any, new: Image | None, is_at: Any, writer: Writer
) -> Write:
    """SQLite has no row versions, so a row's place and content stand for one."""
    old_version = (was_at, hash(tuple(old.values()))) if old else None
    new_version = (is_at, hash(tuple(new.values()))) if new else None
    if old and new:
        shrink(old, new)
    return Write(shape, old, new, writer, old_version, new_version)
