"""What is written to a run between its model's turns. Each write is guarded by the claim."""

from sayso_core.records import Record
from sayso_storage.database import Database
from sayso_storage.record import rows

_OURS = "id = :id AND version = :version"


def checkpoint(database: Database, run: Record) -> bool:
    """Keep the turns so far for whoever takes the run next. False if the claim is gone."""
    statement = f"UPDATE sayso.runs SET work = :work WHERE {_OURS} RETURNING 1"
    work = run.work.model_dump_json(exclude_defaults=True)
    return bool(database.write(statement, work=work, id=run.id, version=run.version))


def enlist(database: Database, run: Record, agent: str) -> bool:
    """From now on a halt of `agent` covers the run. False, and no change, if one already would."""
    halted = database.read(
        f"""SELECT {rows.halted("child", ":created_at")}
            FROM (SELECT CAST(:tenant AS text) AS tenant, CAST(:agent AS text) AS agents) child""",
        tenant=run.tenant,
        agent=rows.agent_key(agent),
        created_at=run.created_at,
    )
    if halted[0][0]:
        return False
    database.write(
        f"UPDATE sayso.runs SET agents = replace(agents, :agent, '') || :agent WHERE {_OURS}",
        agent=rows.agent_key(agent),
        id=run.id,
        version=run.version,
    )
    return True
