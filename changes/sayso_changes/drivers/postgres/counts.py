"""The guard behind the feed: PostgreSQL's own count of the rows that a transaction has written.

Every write leaves a lock, which names the tables to look at. Their counts start with those of the
connection's earlier transactions, so each is compared with one that was read beforehand.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection

from sayso_changes.drivers.capture import LARGE_OBJECTS, Counts, Unprepared, Write
from sayso_changes.drivers.postgres.installer import VERSION
from sayso_changes.schema.snapshot import Schema
from sayso_core.errors import Code, SaysoError
from sayso_core.review.changes import Op
from sayso_storage.database import fetch

LARGE_OBJECTS_OID = 2995  # This is pg_largeobject_metadata, on every server.
_OPS: tuple[Op, ...] = ("create", "update", "delete")
_NONE = (0, 0, 0)


def _counts_of(oid: int | str) -> str:
    verbs = ("inserted", "updated", "deleted")
    return ", ".join(f"pg_stat_get_xact_tuples_{verb}({oid})" for verb in verbs)


LARGE_OBJECT_COUNTS = f"ARRAY[{_counts_of(LARGE_OBJECTS_OID)}]"
# Each lock gives its relation, 1 if it is stronger than a write needs, and the three counts.
LOCKS = f"""ARRAY(
    SELECT ARRAY[relation::bigint, (mode <> 'RowExclusiveLock')::int, {_counts_of("relation")}]
    FROM pg_locks WHERE pid = pg_backend_pid() AND relation >= 16384
        AND mode IN ('RowExclusiveLock', 'ShareRowExclusiveLock', 'AccessExclusiveLock'))"""
_DESCRIBE = """
SELECT oid, relname::text, relpersistence = 't',
       CASE WHEN relnamespace IS DISTINCT FROM to_regnamespace('sayso_capture') THEN relkind END
FROM pg_class WHERE oid = ANY(%(oids)s::oid[])
"""
# A catalog row of age 0 or less was written by this transaction.
_UNALTERED = """
SELECT oid FROM pg_class c WHERE oid = ANY(%(oids)s::oid[]) AND age(xmin) > 0
    AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND age(xmin) <= 0 OFFSET 0)
"""
# The trigger function of another release may report nothing where this one's feed looks.
_WATCHED = f"""
SELECT tgrelid FROM pg_trigger
WHERE tgrelid = ANY(%(oids)s::oid[]) AND tgenabled = 'A' AND starts_with(tgname, '0_sayso_')
    AND (SELECT obj_description(to_regnamespace('sayso_capture'), 'pg_namespace')) = $${VERSION}$$
"""
# A savepoint that wrote and was rolled back leaves an aborted id after the transaction's own.
_ROLLED_BACK = """
SELECT EXISTS (
    SELECT FROM generate_series(pg_current_xact_id()::text::bigint + 1,
                                pg_snapshot_xmax(pg_current_snapshot())::text::bigint - 1) id
    WHERE pg_xact_status(id::text::xid8) = 'aborted')
"""


class Relation(NamedTuple):
    root: str  # A partition's writes count for this table.
    kind: str | None  # This is pg_class.relkind, or None for a relation that does not matter.


class Relations:
    """What all passes over one snapshot of the schema have learned about what they lock."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._known = {LARGE_OBJECTS_OID: Relation(LARGE_OBJECTS, "r")}
        self._every_table = (LARGE_OBJECTS_OID, *schema.ids)
        self._written: tuple[int, ...] = (LARGE_OBJECTS_OID,)
        self._actions: set[str] = set()

    def to_count(self, action: str) -> tuple[int, ...]:
        """Counting every table is slow, so an action that has run should write where others did."""
        return self._written if action in self._actions else self._every_table

    def learn(self, action: str, tables: Collection[int]) -> None:
        if new := [oid for oid in tables if oid not in self._written]:
            self._written += tuple(new)
        if action:
            self._actions.add(action)

    def describe(self, connection: Connection, oids: Collection[int]) -> dict[int, Relation]:
        schema, known = self.schema, self._known
        if unknown := [oid for oid in oids if oid not in known]:
            found = {row[0]: row for row in fetch(connection, _DESCRIBE, {"oids": unknown})}
            for oid in unknown:
                # A table of the schema is not found if the batch has dropped it.
                _, name, is_temporary, kind = found.get(oid, (0, "", oid not in schema.ids, "r"))
                if not is_temporary:
                    root = schema.lineage(schema.ids[oid])[-1] if oid in schema.ids else name
                    known[oid] = Relation(root, kind)
        return {oid: known[oid] for oid in oids if oid in known}


@lru_cache(maxsize=16)
def counts_of(tables: tuple[int, ...]) -> str:
    """Return an expression for the counts of these tables, one after another."""
    return f"ARRAY[{', '.join(map(_counts_of, tables))}]"


class Guard:
    """It compares the counts of one stretch of a pass with the writes that the feed reported."""

    def __init__(
        self,
        connection: Connection,
        relations: Relations,
        action: str,
        tables: Sequence[int],
        counts: Sequence[int],
    ) -> None:
        """`counts` is what `counts_of(tables)` gave as the stretch began."""
        self._connection, self._relations, self._schema = connection, relations, relations.schema
        self._action = action
        self.earlier = {oid: counts[3 * at : 3 * at + 3] for at, oid in enumerate(tables)}

    def missed(
        self, locks: Iterable[Sequence[int]], known: Iterable[Write], *, awake: bool, strict: bool
    ) -> Counts:
        schema, counted, strong = self._schema, {}, []
        for oid, is_strong, *counts in locks:
            counted[oid] = counts
            if is_strong:
                strong.append(oid)
        relations = self._relations.describe(self._connection, counted)
        tables = {oid: each for oid, each in relations.items() if each.kind in ("r", "f")}
        self._relations.learn(self._action, tables)
        if strong := [oid for oid in strong if oid in tables]:
            for oid in set(strong) - self._among(_UNALTERED, strong):
                if strict or tables[oid].root in schema.scoped:
                    raise _altered(tables[oid].root)

        written = {
            oid: [
                n - then for n, then in zip(counted[oid], self.earlier.get(oid, _NONE), strict=True)
            ]
            for oid in tables
        }
        uncounted = not schema.outline.counts_writes
        blind = [oid for oid, table in tables.items() if uncounted or table.kind == "f"]
        for oid in set(blind) - self._among(_WATCHED, blind) - {LARGE_OBJECTS_OID}:
            written[oid][1] = 1  # The lock is the only sign that it was written to.
        if not (missed := self._unreported(tables, written, known)):
            return missed

        roots = {root for root, _ in missed}
        if any(
            oid in schema.ids and tables[oid].root in roots for oid in {*tables} - {*self.earlier}
        ):
            raise Unprepared(f"{self._action} writes to a table that was not being counted.")
        watched = self._among(_WATCHED, list(tables)) if awake else ()
        unwatched = {tables[oid].root for oid in tables if any(written[oid]) and oid not in watched}
        # The statistics also count what was rolled back, which the feed rightly leaves out.
        if roots - unwatched and fetch(self._connection, _ROLLED_BACK)[0][0]:
            return Counter({each: n for each, n in missed.items() if each[0] in unwatched})
        return missed

    def _unreported(
        self, tables: dict[int, Relation], written: dict[int, list[int]], known: Iterable[Write]
    ) -> Counts:
        counts: dict[tuple[str, Op], int] = {}
        for oid, numbers in written.items():
            for op, number in zip(_OPS, numbers, strict=True):
                if number:
                    place = tables[oid].root, op
                    counts[place] = counts.get(place, 0) + number
        for write in known:
            place = self._schema.lineage(write.shape.id)[-1], write.op
            counts[place] = counts.get(place, 0) - 1
        missed: Counts = Counter()
        if not any(counts.values()):
            return missed
        missed.update(counts)
        for (root, op), number in counts.items():
            if op == "update" and number < 0:
                # A row that moves to another partition counts as a delete and an insert.
                missed[root, "create"] += number
                missed[root, "delete"] += number
        return +missed

    def _among(self, query: str, oids: list[int]) -> set[int]:
        found = fetch(self._connection, query, {"oids": oids}) if oids else ()
        return {oid for (oid,) in found}


def _altered(table: str) -> SaysoError:
    return SaysoError(
        Code.ACTION_FAILED,
        f"The batch truncates or alters {table}, which no review could show. "
        "Use DELETE, and leave the table's columns and triggers alone.",
    )
