"""Writing runs. Each function takes a list and costs one statement."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from sayso_core.state.places import Queue, Wait
from sayso_core.state.records import Record
from sayso_storage.database import Database, as_json, tenant_lock_key
from sayso_storage.record import audit, changes, indexing, rows

_INSERT = f"""
    INSERT INTO sayso.runs (id, tenant, requester, agents, key, state, stage, version, waits_in,
        due_at, message_id, created_at, updated_at, request, work, events, succeeds)
    SELECT id, tenant, requester, agents, key, 'queued', stage, 1, waits_in,
        $now + due_in, message_id, $now, $now, request, work, events, succeeds
    FROM $rows(:runs, {rows.NEW})
    WHERE NOT {rows.halted("given", "$now")}
    ON CONFLICT DO NOTHING
    RETURNING id, updated_at"""

# The version guards every transition: claims, decisions and cancels all raise it.
_SAVE = f"""
    UPDATE sayso.runs SET
        version = given.version + 1, state = given.state, stage = given.stage,
        generation = given.generation, lapses = given.lapses, resends = given.resends,
        waits_in = given.waits_in, due_at = coalesce(given.due_at, $now + given.due_in),
        message_id = given.message_id, parked_at = given.parked_at, updated_at = $now,
        work = coalesce(given.work, sayso.runs.work),
        review = coalesce(given.review, sayso.runs.review),
        outcome = coalesce(given.outcome, sayso.runs.outcome),
        events = sayso.runs.events || given.events
    FROM $rows(:runs, {rows.CHANGED})
    WHERE sayso.runs.id = given.id AND sayso.runs.version = given.version {{guard}}
    RETURNING sayso.runs.id, sayso.runs.updated_at"""

_REVOKED = """FROM sayso.tokens AS token
    WHERE token.id $in(:tokens) AND (token.revoked_at IS NOT NULL OR token.expires_at <= $now)"""
_SAVE_ANY = _SAVE.format(guard="")
_SAVE_RECEIPT = _SAVE.format(
    guard=f"AND sayso.runs.id = :id AND NOT {rows.HALTED} AND NOT EXISTS (SELECT 1 {_REVOKED})"
)

_CLAIM = f"""
    UPDATE sayso.runs SET version = version + 1, waits_in = '{Wait.CLAIM}',
        due_at = $now + :seconds, resends = 0
    WHERE id $in(:ids) AND waits_in || '' = :queue AND lapses < :lapses_below
    RETURNING {rows.WHOLE}"""

_RENEW = f"""
    UPDATE sayso.runs SET due_at = $now + :seconds
    WHERE id IN (
        SELECT run.id FROM sayso.runs AS run, $rows(:claims, id text, version integer)
        WHERE run.id = given.id AND run.version = given.version
        $lock(FOR NO KEY UPDATE SKIP LOCKED))
    AND waits_in || '' = '{Wait.CLAIM}'"""

_APPEND_EVENTS = """
    UPDATE sayso.runs SET events = sayso.runs.events || given.events
    FROM $rows(:runs, id text, version integer, events text)
    WHERE sayso.runs.id = given.id AND sayso.runs.version = given.version"""


class Standing(NamedTuple):
    halted: bool
    revoked_token: str | None  # This token has been revoked, or has expired.


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database
        driver = database.driver
        # KEY SHARE hides the run from sweepers, yet lets renewals and a cancel through.
        self._begin_commit = f"""
            SELECT {rows.HALTED}, (SELECT min(token.id) {_REVOKED}),
                {driver.batch_settings}, {driver.tenant_lock(shared=True)}
            FROM sayso.runs WHERE id = :id AND version = :version $lock(FOR KEY SHARE)"""

    def insert(
        self, runs: Sequence[tuple[Record, str | None]], connection: Connection | None = None
    ) -> list[Record]:
        """Store runs with their keys, except those that are halted or whose key is taken.

        A run is also left out if the run that it succeeds has a live successor already.
        """
        given = as_json([rows.new_row(run, key) for run, key in runs])
        saved = self._write(_INSERT, [run for run, _ in runs], connection, runs=given)
        return [run.moved(created_at=run.updated_at) for run in saved]

    def save(self, runs: Sequence[Record], connection: Connection | None = None) -> list[Record]:
        """Store transitions with their audit. A run that someone else moved first is left out."""
        if not runs:
            return []
        given = as_json([rows.changed_row(run) for run in sorted(runs, key=lambda run: run.id)])
        return self._write(_SAVE_ANY, runs, connection, runs=given)

    def claim(
        self, ids: Collection[str], queue: Queue, seconds: float, lapses_below: int | None = None
    ) -> list[Record]:
        """Take the runs that really wait in this queue, so a stray message does nothing."""
        found = self._database.write(
            _CLAIM,
            ids=as_json(list(ids)),
            queue=queue,
            seconds=seconds,
            lapses_below=lapses_below or 2**30,
        )
        return [rows.to_record(row) for row in found]

    def renew(self, claims: Mapping[str, int], seconds: float) -> set[str]:
        """Extend claims, given as id and version. Return the ids that are no longer held."""
        given = as_json([{"id": id, "version": version} for id, version in claims.items()])
        self._database.write(_RENEW, claims=given, seconds=seconds)
        found = self._database.read(
            "SELECT id, version FROM sayso.runs WHERE id $in(:ids)", ids=as_json(list(claims))
        )
        return set(claims) - {id for id, version in found if claims[id] == version}

    def append_events(self, runs: Sequence[Record]) -> None:
        """Add events to runs that are still claimed, between their transitions."""
        given: dict[tuple[str, int], dict[str, Any]] = {}
        for run in runs:
            row = given.setdefault(
                (run.id, run.version), {"id": run.id, "version": run.version, "events": ""}
            )
            row["events"] += rows.event_lines(run.events)
        self._database.write(_APPEND_EVENTS, runs=as_json(list(given.values())))

    def begin_commit(
        self, connection: Connection, run: Record, tokens: Sequence[str]
    ) -> Standing | None:
        """Open a batch's transaction. None means that the claim is gone."""
        found = self._database.run(
            connection,
            self._begin_commit,
            id=run.id,
            version=run.version,
            tokens=as_json(tokens),
            lock=tenant_lock_key(run.tenant),
            requester=run.requester,
            run_id=run.id,
        )
        return Standing(bool(found[0][0]), found[0][1]) if found else None

    def save_receipt(
        self, connection: Connection, run: Record, tokens: Sequence[str]
    ) -> Record | None:
        """Store the receipt, unless the claim is lost, a halt covers it or a token is revoked."""
        given = as_json([rows.changed_row(run)])
        saved = self._write(
            _SAVE_RECEIPT, [run], connection, runs=given, id=run.id, tokens=as_json(tokens)
        )
        return saved[0] if saved else None

    def has_receipt(self, run: Record) -> bool:
        """Wait for any commit of the run that is still in flight, and say whether it landed."""
        found = self._database.write(
            "SELECT state, version FROM sayso.runs WHERE id = :id $lock(FOR NO KEY UPDATE)",
            id=run.id,
        )
        return [tuple(row) for row in found] == [("executed", run.version)]

    def _write(
        self,
        statement: str,
        written: Sequence[Record],
        connection: Connection | None,
        /,
        **given: Any,
    ) -> list[Record]:
        beside = _written_beside(written)
        given |= {name: as_json(part) for name, part in beside.items()}
        followers = tuple(_BESIDE[name] for name in beside)
        moved = self._database.write_together(connection, statement, followers, **given)
        times = dict(map(tuple, moved))
        now = time.monotonic()
        return [
            run.moved(
                stored=run.before,
                version=run.version + 1,
                updated_at=at,
                clock_offset=at - now,
            )
            for run in written
            if (at := times.get(run.id))
        ]


_BESIDE = {"entries": audit.APPEND_INDEXED, "changes": changes.APPEND, "terms": indexing.UPSERT}


def _written_beside(runs: Sequence[Record]) -> dict[str, list[Any]]:
    """Return the audit entries, changed rows and search terms that go with these transitions."""
    parts: dict[str, list[Any]] = {
        "entries": [entry for run in runs for entry in run.audit],
        "changes": [row for run in runs for row in changes.made_by(run)],
        "terms": [row for run in runs if (row := indexing.terms_of(run))],
    }
    return {name: part for name, part in parts.items() if part}
