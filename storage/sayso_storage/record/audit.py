"""The append-only audit. A run's own entries are written with its transitions."""

from typing import Any

from sqlalchemy import Connection

from sayso_core.state.events import AuditEntry
from sayso_core.text.redaction import redact
from sayso_storage.database import Database, as_json
from sayso_storage.record import indexing

_APPEND = """
    INSERT INTO sayso.audit (tenant, run_id, at, kind, actor, detail, is_indexed)
    SELECT tenant, run_id, $now, kind, actor, detail, {is_indexed}
    FROM $rows(:entries, tenant text, run_id text, kind text, actor text, detail text)"""
APPEND = _APPEND.format(is_indexed="NULL")  # If an entry has a run, a worker indexes it later.
APPEND_INDEXED = _APPEND.format(is_indexed=1) + " WHERE {only}"


def note(
    database: Database, connection: Connection, tenant: str, kind: str, actor: str, /, **detail: Any
) -> AuditEntry:
    """Record something that is not about one run, in the transaction that does it."""
    entry = AuditEntry(tenant, None, kind, actor, as_json(redact(detail)))
    database.run(connection, APPEND, entries=as_json([entry]))
    return entry


def prune(database: Database, age: float, limit: int) -> int:
    """Delete old entries. A trigger allows that only beside the horizon that is set here."""
    with database.transaction() as connection:
        ((horizon,),) = database.run(
            connection,
            "INSERT INTO sayso.audit_pruning VALUES ($now - :age) RETURNING horizon",
            age=age,
        )
        taken = database.run(
            connection,
            """DELETE FROM sayso.audit
               WHERE id IN (SELECT id FROM sayso.audit ORDER BY id LIMIT :limit)
                 AND at < :horizon RETURNING run_id""",
            horizon=horizon,
            limit=limit,
        )
        database.run(connection, "DELETE FROM sayso.audit_pruning")
    if taken:
        indexing.forget(database, {run_id for (run_id,) in taken if run_id})
    return len(taken)
