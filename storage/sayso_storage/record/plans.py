"""Stored plans, each with the request and the work that its run starts from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sayso_core.oversight.plans import Plan
from sayso_core.state.events import AuditEntry
from sayso_core.state.payloads import Request, Work
from sayso_core.state.records import Record
from sayso_storage.database import Database, as_json
from sayso_storage.record import audit, payloads, rows


class StoredPlan(NamedTuple):
    plan: Plan
    request: Request
    work: Work
    expired: bool
    halted: bool  # A kill switch has covered the plan at some time since it was asked for.


def keep(
    database: Database, planning: Record, plan: Plan, work: Work, entries: Sequence[AuditEntry]
) -> None:
    with database.transaction() as connection:
        database.run(
            connection,
            """INSERT INTO sayso.plans (id, tenant, agents, created_at, expires_at, request, work)
               VALUES (:id, :tenant, :agents, :created_at, :expires_at, :request, :work)""",
            id=plan.id,
            tenant=plan.tenant,
            agents=rows.agent_keys(planning),
            created_at=planning.created_at,
            expires_at=plan.expires_at.timestamp(),
            request=payloads.dump(planning.request),
            work=payloads.dump_work(replace(work, plan=plan)),
        )
        database.run(connection, audit.APPEND, entries=as_json(entries))


def forget_planning(database: Database, run_id: str) -> None:
    """The run that made a plan was only a way to reach a worker. Its audit stays."""
    database.write("DELETE FROM sayso.runs WHERE id = :id", id=run_id)


def load(database: Database, tenant: str, id: str) -> StoredPlan | None:
    found = database.read(
        f"""SELECT request, work, expires_at <= $now, {rows.halted("kept", "kept.created_at")}
            FROM sayso.plans AS kept WHERE id = :id AND tenant = :tenant""",
        id=id if id.isalnum() else "",
        tenant=tenant,
    )
    if not found:
        return None
    request, text, expired, halted = found[0]
    work = payloads.load_work(text)
    assert work.plan
    return StoredPlan(work.plan, payloads.load(Request, request), work, bool(expired), bool(halted))
