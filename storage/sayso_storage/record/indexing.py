"""Keeping the changes table and the search index in step with the runs and their audit."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from sayso_core import exact_json
from sayso_core.review.changes import Change
from sayso_core.search import terms
from sayso_core.search.run_terms import lasting_terms, standing_terms
from sayso_core.state.records import Record
from sayso_core.state.runs import State
from sayso_core.values import JsonObject
from sayso_storage.database import Database, as_json
from sayso_storage.record import changes, payloads, rows

_BATCH = 500  # This many runs are indexed at once.

# PostgreSQL refuses a tsvector of over 1 MB, so a history stops growing well before that.
UPSERT = """
    INSERT INTO sayso.search AS kept (run_id, tenant, created_at, history, standing)
    SELECT run_id, tenant, coalesce(created_at, $now), history, standing
    FROM $rows(:terms, run_id text, tenant text, created_at float8, history tsvector,
        standing tsvector)
    WHERE {only}
    ON CONFLICT (run_id) DO UPDATE SET standing = excluded.standing,
        history = CASE WHEN length(CAST(kept.history AS text)) < 400000
                       THEN kept.history || excluded.history ELSE kept.history END"""


def terms_of(run: Record) -> dict[str, Any] | None:
    """Return what a transition adds to the index, if it changes anything that is searched."""
    if not run.audit and run.state is run.before.state:
        return None
    history = lasting_terms(run) if run.before.state is State.QUEUED else set()
    if not run.version:
        history |= terms.of_run_id(run.id)
    for entry in run.audit:
        history |= terms.of_entry(entry.kind, entry.actor, exact_json.loads_own(entry.detail))
    return _row(run.id, run.tenant, run.created_at or None, history, standing_terms(run))


def catch_up(database: Database) -> bool:
    """Index some of the runs that an earlier release wrote. True means that more may remain."""
    waiting = "SELECT run_id FROM sayso.unindexed ORDER BY run_id LIMIT :limit"
    # Reading first spares SQLite its write lock on every quiet round.
    if not database.read(waiting, limit=1):
        return False
    with database.transaction() as connection:
        taken = database.run(
            connection,
            f"""DELETE FROM sayso.unindexed
                WHERE run_id IN ({waiting} $lock(FOR UPDATE SKIP LOCKED)) RETURNING run_id""",
            limit=_BATCH,
        )
        for run in rebuild(database, connection, [id for (id,) in taken]):
            _add_what_was_not_stored(database, connection, run)
    return len(taken) == _BATCH


def rebuild(database: Database, connection: Connection, run_ids: Collection[str]) -> list[Record]:
    """Index runs afresh from their audit, and return those that have not been pruned."""
    ids = as_json(list(run_ids))
    # The lock keeps a transition from being indexed in between.
    kept = database.run(
        connection,
        f"""SELECT {rows.WHOLE} FROM sayso.runs WHERE id $in(:ids) AND request IS NOT NULL
            ORDER BY id $lock(FOR NO KEY UPDATE)""",
        ids=ids,
    )
    runs = {row[0]: rows.to_record(row) for row in kept}
    starts = {run.id: (run.tenant, run.created_at) for run in runs.values()}
    histories = defaultdict(set, {run.id: lasting_terms(run) for run in runs.values()})
    changed: list[dict[str, Any]] = []
    entries = "SELECT run_id, tenant, at, kind, actor, detail FROM sayso.audit"
    for run_id, tenant, at, kind, actor, text in database.run(
        connection, f"{entries} WHERE run_id $in(:ids) ORDER BY id + 0", ids=ids
    ):
        detail = exact_json.loads(text)
        starts.setdefault(run_id, (tenant, at))
        histories[run_id] |= terms.of_entry(kind, actor, detail)
        changed += _changes_in(tenant, run_id, detail)
    indexed = [
        _row(
            id,
            tenant,
            created_at,
            histories[id] | terms.of_run_id(id),
            standing_terms(runs[id]) if id in runs else (),
        )
        for id, (tenant, created_at) in starts.items()
    ]
    database.run(connection, "DELETE FROM sayso.search WHERE run_id $in(:ids)", ids=ids)
    database.run(connection, UPSERT.format(only="true"), terms=as_json(indexed))
    database.run(connection, changes.APPEND.format(only="true"), changes=as_json(changed))
    return list(runs.values())


def forget(database: Database, run_ids: Collection[str]) -> None:
    """Drop the changes and terms of those runs that have neither a row nor an audit any more."""
    for table in ("changes", "search"):
        database.write(
            f"""DELETE FROM sayso.{table} AS kept WHERE run_id $in(:ids)
                AND NOT EXISTS (SELECT 1 FROM sayso.audit WHERE run_id = kept.run_id)
                AND NOT EXISTS (
                    SELECT 1 FROM sayso.runs WHERE id = kept.run_id AND request IS NOT NULL)""",
            ids=as_json(list(run_ids)),
        )


def _changes_in(tenant: str, run_id: str, detail: JsonObject) -> Iterable[dict[str, Any]]:
    shown = detail.get("review") or detail.get("receipt") or {}
    found = map(Change.model_validate, () if "summary" in shown else shown.get("changes", ()))
    return changes.as_rows(tenant, run_id, shown.get("generation", changes.RECEIPT), found)


def _add_what_was_not_stored(database: Database, connection: Connection, run: Record) -> None:
    """Release 0.1.0 did not link a run to its undo, or note whether it can have one."""
    if undone := run.request.undoes:
        database.run(
            connection,
            f"""UPDATE sayso.runs SET succeeds = :undone WHERE id = :id AND succeeds IS NULL
                AND NOT EXISTS (
                    SELECT 1 FROM sayso.runs WHERE succeeds = :undone AND {rows.LIVE})""",
            id=run.id,
            undone=undone,
        )
    if run.state is State.EXECUTED and (why := run.work.executed.cannot_undo):
        outcome = payloads.dump(replace(run.outcome, cannot_undo=why))
        statement = "UPDATE sayso.runs SET outcome = :outcome WHERE id = :id"
        database.run(connection, statement, id=run.id, outcome=outcome)


def _row(
    run_id: str,
    tenant: str,
    created_at: float | None,
    history: Iterable[str],
    standing: Iterable[str],
) -> dict[str, Any]:
    return {
        "run_id": run_id,
        "tenant": tenant,
        "created_at": created_at,
        "history": f" {' '.join(history)} ",
        "standing": f" {' '.join(standing)} ",
    }
