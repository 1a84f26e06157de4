"""PostgreSQL's feed: the capture triggers report rows, and the statistics guard against misses."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

from sqlalchemy import Connection

from sayso_changes.drivers.capture import LARGE_OBJECTS, Counts, Feed, Surroundings, Write, Writer
from sayso_changes.drivers.cells import shrink
from sayso_changes.drivers.postgres.records import read_row
from sayso_changes.schema.shapes import Shape
from sayso_changes.schema.snapshot import Schema
from sayso_core.errors import Code, Contended, SaysoError
from sayso_core.review.changes import Op
from sayso_storage.database import fetch

_OPS: tuple[Op, ...] = ("create", "update", "delete")
_COUNTS = """ARRAY[pg_stat_get_xact_tuples_inserted(oid), pg_stat_get_xact_tuples_updated(oid),
                   pg_stat_get_xact_tuples_deleted(oid)]"""
_LARGE_OBJECTS_OID = 2995  # This is pg_largeobject_metadata, on every server.
# The counts start with those of the connection's earlier transactions, so differences are taken.
_START = f"""
SELECT oid, {_COUNTS} FROM unnest(%(tables)s::oid[]) AS oid WHERE {_COUNTS} <> '{{0,0,0}}'
"""
_WAKE = "UNION ALL SELECT 0, NULL FROM sayso_capture.start(%(room)s)"
_ADD_ROOM = "SELECT set_config('sayso.capture_room', %(room)s, true)"
_ENOUGH_ROOM = 0.95  # The room is generous, so the next action can do with this share of it.
_AWAKE = "current_setting('sayso.capture', true) = 'on'"
_TAKE = f"""
SELECT CASE WHEN {_AWAKE} THEN {_COUNTS} END, room, relation, depth,
       old_version, new_version, old_row, new_row, old_cells, new_cells
FROM CAST({_LARGE_OBJECTS_OID} AS oid) AS oid LEFT JOIN sayso_capture.take() ON true
ORDER BY room DESC
"""
# Every write leaves a lock. A catalog row of age 0 or less was written by this transaction.
# OFFSET 0 has each table looked up by its oid, where the planner would read all of pg_class.
_FINISH = f"""
SELECT oid, relname::text, relkind = 'f', {_COUNTS},
       strong AND (age(c.xmin) <= 0
                   OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND age(xmin) <= 0)),
       EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled = 'A'
                                            AND starts_with(tgname, '0_sayso_') OFFSET 0),
       (SELECT CASE WHEN {_AWAKE} THEN set_config('sayso.capture', 'off', true) END) IS NOT NULL
FROM (SELECT relation, bool_or(mode <> 'RowExclusiveLock') AS strong FROM pg_locks
      WHERE pid = pg_backend_pid() AND relation >= 16384
            AND mode IN ('RowExclusiveLock', 'ShareRowExclusiveLock', 'AccessExclusiveLock')
      GROUP BY relation UNION ALL SELECT {_LARGE_OBJECTS_OID}, false) AS locked,
     LATERAL (SELECT oid, xmin, relname, relkind, relpersistence, relnamespace
              FROM pg_class WHERE oid = relation OFFSET 0) AS c
WHERE relkind IN ('r', 'f') AND relpersistence <> 't'
      AND relnamespace IS DISTINCT FROM to_regnamespace('sayso_capture')
"""
# A savepoint that wrote and was rolled back leaves an aborted id after the transaction's own.
_ROLLED_BACK = """
SELECT EXISTS (
    SELECT FROM generate_series(pg_current_xact_id()::text::bigint + 1,
                                pg_snapshot_xmax(pg_current_snapshot())::text::bigint - 1) id
    WHERE pg_xact_status(id::text::xid8) = 'aborted')
"""
# Drawing from a sequence leaves a lock too.
_SURROUNDINGS = """
SELECT extract(epoch FROM now())::float8, extract(epoch FROM clock_timestamp())::float8,
       extract(timezone FROM now())::int,
       json_build_object(
           'transaction', pg_current_xact_id()::text, 'xid', pg_current_xact_id()::xid::text,
           'process', pg_backend_pid()::text, 'port', inet_client_port()::text,
           'address', host(inet_client_addr()), 'server', host(inet_server_addr()),
           'application', nullif(current_setting('application_name'), '')),
       (SELECT json_object_agg(oid, CASE WHEN has_sequence_privilege(oid, 'SELECT, USAGE')
                                         THEN pg_sequence_last_value(oid) END)
        FROM (SELECT seqrelid AS oid FROM pg_sequence) AS sequences WHERE oid = ANY(ARRAY(
            SELECT relation FROM pg_locks WHERE pid = pg_backend_pid())))
"""


class _Locked(NamedTuple):
    """A table that the transaction may have written to."""

    oid: int
    name: str
    remote: bool
    counts: list[int]
    altered: bool
    watched: bool
    awake: bool


@lru_cache(maxsize=4)
def _counted_tables(schema: Schema) -> str:
    """Return the oids whose statistics a feed reads, as the text of an array."""
    return "{" + ",".join(map(str, [_LARGE_OBJECTS_OID, *schema.ids])) + "}"


class PostgresFeed(Feed):
    def __init__(
        self,
        connection: Connection,
        schema: Schema,
        installed: bool,
        sequences: Mapping[tuple[str, str], int],
    ) -> None:
        self._connection, self._run, self._schema = connection, partial(fetch, connection), schema
        self._installed, self._sequences = installed, sequences
        self._room: int | None = None  # This much is left, or None before a start.
        self._undisturbed = False
        self._counts: dict[int, list[int]] = {}
        self._drawn: dict[int, float] = {}

    def start(self, room: int, tables: Collection[str] | None = None, action: str = "") -> None:
        if self._room is None:
            self._room = room
            statement = _START + _WAKE if self._installed else _START
            given = {"tables": _counted_tables(self._schema), "room": room}
            self._counts = dict(self._run(statement, given))
        elif self._room < _ENOUGH_ROOM * room:
            self._room = room
            self._run(_ADD_ROOM, {"room": str(room)})

    def take(self) -> list[Write]:
        if not self._installed:
            return []
        records = self._run(_TAKE)
        # Large objects are counted for each action, and sleeping triggers must be woken again.
        self._undisturbed = records[0][0] == self._counts.get(_LARGE_OBJECTS_OID, [0, 0, 0])
        if records[-1][1] is None:
            return []
        self._room = records[-1][1]
        writes: dict[tuple[int, str, str], Write] = {}
        for record in records:
            _, _, oid, depth, old_place, new_place, old_row, new_row, old_cells, new_cells = record
            # A table that had a trigger before it became a partition reports each write twice.
            if (oid, old_place, new_place) in writes:
                continue
            shape, shown_as = self._shapes(oid)
            old, new = read_row(shape, old_row, old_cells), read_row(shape, new_row, new_cells)
            if old and new and not old_row:
                shrink(old, new)
            writer = Writer.STATEMENT_OR_CASCADE if depth == 1 else Writer.CASCADE_OR_TRIGGER
            writes[oid, old_place, new_place] = Write(
                shown_as, old, new, writer, (oid, old_place), (oid, new_place)
            )
        return list(writes.values())

    def _shapes(self, oid: int) -> tuple[Shape, Shape]:
        """Return the table that holds a row, and the one that people know it by."""
        schema = self._schema
        if oid not in schema.ids:
            raise Contended("A table was added while the batch ran.")
        id = known_as = schema.ids[oid]
        while known_as not in schema.exposed and (parent := schema.relations[known_as].parent):
            if schema.relations[parent].inherited:
                break
            known_as = parent
        return schema.shape(self._connection, id), schema.shape(self._connection, known_as)

    def can_carry_on(self) -> bool:
        return self._undisturbed

    def finish(self, known: Iterable[Write], *, strict: bool = True) -> Counts:
        schema, self._room = self._schema, None
        counts: Counts = Counter()
        unwatched = set()
        for table in map(_Locked._make, self._run(_FINISH)):
            name = LARGE_OBJECTS if table.oid == _LARGE_OBJECTS_OID else table.name
            root = schema.lineage(schema.ids[table.oid])[-1] if table.oid in schema.ids else name
            if table.altered and (strict or root in schema.scoped):
                raise SaysoError(
                    Code.ACTION_FAILED,
                    f"The batch truncates or alters {root}, which no review could show. "
                    "Use DELETE, and leave the table's columns and triggers alone.",
                )
            earlier = self._counts.get(table.oid, (0, 0, 0))
            written = [now - then for now, then in zip(table.counts, earlier, strict=True)]
            blind = table.remote or not schema.outline.counts_writes
            if blind and not table.watched and table.oid != _LARGE_OBJECTS_OID:
                written[1] = 1  # The lock is the only sign that it was written to.
            if any(written) and not (table.watched and table.awake):
                unwatched.add(root)
            counts.update({(root, op): n for op, n in zip(_OPS, written, strict=True)})
        for (id, op), number in Counter((write.shape.id, write.op) for write in known).items():
            counts[schema.lineage(id)[-1], op] -= number
        for (root, op), number in list(counts.items()):
            if op == "update" and number < 0:
                # A row that moves to another partition counts as a delete and an insert.
                counts[root, "create"] += number
                counts[root, "delete"] += number
        missed = +counts
        # The statistics also count what was rolled back, which the feed rightly leaves out.
        if {root for root, _ in missed} - unwatched and self._run(_ROLLED_BACK)[0][0]:
            return Counter({each: n for each, n in missed.items() if each[0] in unwatched})
        return missed

    def surroundings(self, inserted: Collection[str] = ()) -> Surroundings:
        [(began, now, offset, facts, drawn)] = self._run(_SURROUNDINGS)
        self._drawn = {int(oid): last or math.inf for oid, last in (drawn or {}).items()}
        defaults = {oid for (id, _), oid in self._sequences.items() if id in inserted}
        others = (last for oid, last in self._drawn.items() if oid not in defaults)
        return Surroundings(began, now, offset, facts, max(others, default=0))

    def was_drawn(self, shape: Shape, column: str, value: Any) -> bool:
        last = self._drawn.get(self._sequences.get((shape.id, column), 0))
        return last is not None and value.isdecimal() and int(value) <= last

    def close(self) -> None:
        """Nothing is left, since each setting ends with the transaction."""
