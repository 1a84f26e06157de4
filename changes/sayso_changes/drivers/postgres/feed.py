"""PostgreSQL's feed: the capture triggers report rows, and the statistics guard against misses."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection

from sayso_changes.drivers.capture import Counts, Feed, Surroundings, Write, Writer
from sayso_changes.drivers.cells import shrink
from sayso_changes.drivers.postgres.counts import (
    LARGE_OBJECT_COUNTS,
    LARGE_OBJECTS_OID,
    LOCKS,
    Guard,
    Relations,
    counts_of,
)
from sayso_changes.drivers.postgres.records import read_row
from sayso_changes.schema.shapes import Shape
from sayso_core.errors import Contended
from sayso_storage.database import fetch

_SET_ROOM = "set_config('sayso.capture_room', %(room)s, true)"
_WAKE = f"""{_SET_ROOM},
    set_config('sayso.capture_role', current_user, true), set_config('sayso.capture', 'on', true)"""
_ENOUGH_ROOM = 0.95  # The room is generous, so the next action can do with this share of it.
_AWAKE = "current_setting('sayso.capture', true) = 'on'"
_LATEST = f"""
    current_setting('sayso.capture_rows', true), set_config('sayso.capture_rows', '', true),
    current_setting('sayso.capture_room', true), {_AWAKE}, {LARGE_OBJECT_COUNTS}"""
_FACTS = {
    "transaction": "pg_current_xact_id()::text",
    "xid": "pg_current_xact_id()::xid::text",
    "process": "pg_backend_pid()::text",
    "port": "inet_client_port()::text",
    "address": "host(inet_client_addr())",
    "server": "host(inet_server_addr())",
    "application": "nullif(current_setting('application_name'), '')",
}
_STATE = f"""{LOCKS}, date_part('epoch', now()), date_part('epoch', clock_timestamp()),
    date_part('timezone', now())::int, ARRAY[{", ".join(_FACTS.values())}]"""

_ADD_ROOM = f"SELECT {_SET_ROOM}"
_TAKE = f"SELECT {_LATEST}"
_TAKE_AND_FINISH = f"SELECT {_LATEST}, {_STATE}, set_config('sayso.capture', 'off', true)"
_LOOK = f"SELECT {_STATE}"
_TAKE_THE_REST = """
SELECT room, relation, depth, old_version, new_version, old_row, new_row, old_cells, new_cells
FROM sayso_capture.take()
"""
_LAST_DRAWN = """
SELECT oid, CASE WHEN has_sequence_privilege(oid, 'SELECT, USAGE')
                 THEN pg_sequence_last_value(oid) END
FROM unnest(%(oids)s::oid[]) AS oid
"""


class _Latest(NamedTuple):
    rows: str | None
    emptied: str
    room: str | None
    awake: bool | None
    large_objects: list[int]


class _State(NamedTuple):
    locks: list[list[int]]
    began: float
    now: float
    utc_offset: int
    facts: list[str | None]


@lru_cache(maxsize=16)
def _start(tables: tuple[int, ...]) -> str:
    return f"SELECT {counts_of(tables)}, {_WAKE}"


class PostgresFeed(Feed):
    def __init__(
        self,
        connection: Connection,
        relations: Relations,
        installed: bool,
        sequences: Mapping[tuple[str, str], int],
    ) -> None:
        self._connection, self._relations, self._schema = connection, relations, relations.schema
        self._installed, self._sequences = installed, sequences
        self._guard: Guard | None = None  # There is one from a start until its finish.
        self._room = 0  # This much is left.
        self._undisturbed = False
        self._ending: tuple[_Latest, _State] | None = None
        self._final: _State | None = None
        self._drawn: dict[int, float] = {}

    def start(self, room: int, tables: Collection[str] | None = None, action: str = "") -> None:
        connection, relations = self._connection, self._relations
        if self._guard is None:
            self._room, self._final, counted = room, None, relations.to_count(action)
            [(counts, *_)] = fetch(connection, _start(counted), {"room": str(room)})
            self._guard = Guard(connection, relations, action, counted, counts)
        elif self._room < _ENOUGH_ROOM * room:
            self._room = room
            fetch(connection, _ADD_ROOM, {"room": str(room)})

    def take(self, *, finishing: bool = False) -> list[Write]:
        assert self._guard
        latest = self._end()[0] if finishing else _Latest(*fetch(self._connection, _TAKE)[0])
        # Large objects are counted for each action, and sleeping triggers must be woken again.
        earlier = self._guard.earlier[LARGE_OBJECTS_OID]
        self._undisturbed = bool(latest.awake) and latest.large_objects == earlier
        records = orjson.loads(f"[{latest.rows[:-1]}]") if latest.rows else []
        room = int(latest.room or -1)  # RESET ALL leaves none.
        if len(records) != self._room - room and self._installed:
            records.extend(fetch(self._connection, _TAKE_THE_REST))
            records.sort(key=lambda record: -record[0])
        self._room = room
        return self._writes(records)

    def _end(self) -> tuple[_Latest, _State]:
        if self._ending is None:
            [row] = fetch(self._connection, _TAKE_AND_FINISH)
            self._ending = _Latest(*row[:5]), _State(*row[5:10])
        return self._ending

    def _writes(self, records: Iterable[Sequence[Any]]) -> list[Write]:
        writes: dict[tuple[int, str, str], Write] = {}
        for _, oid, depth, old_place, new_place, old_row, new_row, *cells in records:
            # A table that had a trigger before it became a partition reports each write twice.
            if (oid, old_place, new_place) in writes:
                continue
            shape, shown_as = self._shapes(oid)
            old_cells, new_cells = cells or (None, None)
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

    def finish(self, known: Iterable[Write], *, strict: bool = True, last: bool = False) -> Counts:
        assert self._guard
        guard, (latest, state) = self._guard, self._end()
        self._guard, self._ending, self._final = None, None, state if last else None
        locks = [*state.locks, [LARGE_OBJECTS_OID, 0, *latest.large_objects]]
        return guard.missed(locks, known, awake=bool(latest.awake), strict=strict)

    def surroundings(self, inserted: Collection[str] = ()) -> Surroundings:
        connection = self._connection
        state = self._final or _State(*fetch(connection, _LOOK)[0])
        # Drawing from a sequence leaves a lock too.
        locked = self._relations.describe(connection, [lock[0] for lock in state.locks])
        sequences = [oid for oid, relation in locked.items() if relation.kind == "S"]
        drawn = fetch(connection, _LAST_DRAWN, {"oids": sequences}) if sequences else ()
        self._drawn = {oid: last or math.inf for oid, last in drawn}
        defaults = (oid for (id, _), oid in self._sequences.items() if id in inserted)
        by_code = self._drawn.keys() - defaults if drawn else ()
        facts = dict(zip(_FACTS, state.facts, strict=True))
        drawn_up_to = max((self._drawn[oid] for oid in by_code), default=0)
        return Surroundings(state.began, state.now, state.utc_offset, facts, drawn_up_to)

    def was_drawn(self, shape: Shape, column: str, value: Any) -> bool:
        last = self._drawn.get(self._sequences.get((shape.id, column), 0))
        return last is not None and value.isdecimal() and int(value) <= last

    def close(self) -> None:
        """Nothing is left, since each setting ends with the transaction."""
