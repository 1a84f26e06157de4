"""Counting the writes that the journal did not see: those of triggers, rules and raw SQL."""

from collections import Counter
from collections.abc import Collection
from typing import Protocol

from sayso_changes.schema.structure import quote
from sayso_changes.tables.rows import Rows
from sayso_changes.tables.stored import Key
from sayso_core.review.changes import Op

Counts = Counter[tuple[str, Op]]

_OPS: dict[Op, str] = {"create": "INSERT", "update": "UPDATE", "delete": "DELETE"}
_STATISTICS = """
SELECT * FROM (
    SELECT oid, pg_stat_get_xact_tuples_inserted(oid) AS created,
           pg_stat_get_xact_tuples_updated(oid) AS updated,
           pg_stat_get_xact_tuples_deleted(oid) AS deleted, relname::text
    FROM pg_class WHERE relkind = 'r' AND relpersistence <> 't' AND oid >= 16384
) counts WHERE created + updated + deleted > 0
"""
_KEY_PARTS = 16


class WriteCounter(Protocol):
    def expect(self, sql: str) -> None:
        """Called before a statement runs, with its text or the name of its table."""

    def unseen(self, explained: Counts, watched: Collection[tuple[str, Key]]) -> Counts:
        """Writes since the last call, less those that the journal accounts for."""

    def close(self) -> None: ...


class PostgresCounter:
    """The statistics carry counts over from earlier transactions, so only differences count."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._last = self._read()

    def _read(self) -> Counts:
        counts: Counts = Counter()
        schema = self._rows.schema
        for oid, *numbers, name in self._rows.connection.exec_driver_sql(_STATISTICS):
            table = schema.lineage(schema.ids[oid])[-1] if oid in schema.ids else name
            for op, number in zip(_OPS, numbers, strict=True):
                counts[table, op] += number
        return counts

    def expect(self, sql: str) -> None:
        pass

    def unseen(self, explained: Counts, watched: Collection[tuple[str, Key]]) -> Counts:
        earlier, self._last = self._last, self._read()
        counts = self._last - earlier
        for (table, op), number in explained.items():
            counts[self._rows.schema.lineage(table)[-1], op] -= number
        for (table, op), number in list(counts.items()):
            if op == "update" and number < 0:
                # A row that moves to another partition counts as a delete and an insert.
                moved = min(-number, counts[table, "create"], counts[table, "delete"])
                counts[table, "create"] -= moved
                counts[table, "delete"] -= moved
        return +counts

    def close(self) -> None:
        pass


class SqliteCounter:
    """Temporary triggers log each write. They go only on tables that a statement could reach."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._run = rows, rows.connection.exec_driver_sql
        self._logged: dict[str, int] = {}
        parts = ", ".join(f"k{place}" for place in range(_KEY_PARTS))
        self._run(f"CREATE TEMP TABLE IF NOT EXISTS sayso_writes (number, op, {parts})")

    def expect(self, sql: str) -> None:
        schema = self._rows.schema
        found: set[str] = set()
        texts = [sql.lower()]
        while texts:
            text = texts.pop().replace('""', '"')
            for id in [id for id in schema.relations if id.lower() in text]:
                for reached in schema.reach(id) - found:
                    found.add(reached)
                    texts.append(schema.relations[reached].trigger_text)
        for id in found:
            if not schema.relations[id].view:
                self._log(id)

    def _log(self, id: str) -> None:
        # Made again for each statement, since a savepoint's rollback takes triggers with it.
        number = self._logged.setdefault(id, len(self._logged))
        key = self._rows.shape(id).key[:_KEY_PARTS]
        for op, verb in _OPS.items():
            row = "OLD" if op == "delete" else "NEW"
            parts = [f"{row}.{quote(name)}" for name in key] + ["NULL"] * (_KEY_PARTS - len(key))
            self._run(
                f"CREATE TEMP TRIGGER IF NOT EXISTS sayso_{op}_{number} AFTER {verb} "
                f"ON main.{quote(id)} BEGIN "
                f"INSERT INTO sayso_writes VALUES ({number}, '{op}', {', '.join(parts)}); END"
            )

    def unseen(self, explained: Counts, watched: Collection[tuple[str, Key]]) -> Counts:
        shapes = [self._rows.shape(id) for id in self._logged]
        counts: Counts = Counter()
        for number, op, *parts in self._run("SELECT * FROM temp.sayso_writes"):
            shape = shapes[number]
            if (shape.id, tuple(parts[: len(shape.key)])) not in watched:
                counts[shape.id, op] += 1
        self._run("DELETE FROM temp.sayso_writes")
        keyless = {shape.id for shape in shapes if not shape.key}
        return counts - Counter({each: n for each, n in explained.items() if each[0] in keyless})

    def close(self) -> None:
        for number in self._logged.values():
            for op in _OPS:
                self._run(f"DROP TRIGGER IF EXISTS temp.sayso_{op}_{number}")
        self._run("DELETE FROM temp.sayso_writes")
