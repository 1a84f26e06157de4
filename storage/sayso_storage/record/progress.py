"""What is written to a run between its model's turns. Each write is guarded by the claim."""

from sqlalchemy import Connection

from sayso_core.state.records import Record
from sayso_storage.database import Database
from sayso_storage.record import payloads, rows

_OURS = "id = :id AND version = :version"


def checkpoint(database: Database, run: Record) -> bool:
    """Store the turns so far for whoever takes the run next. Return False if the claim is gone."""
    statement = f"UPDATE sayso.runs SET work = :work WHERE {_OURS} RETURNING 1"
    work = payloads.dump_work(run.work)
    return bool(database.write(statement, work=work, id=run.id, version=run.version))


def is_halted(database: Database, run: Record, agent: str) -> bool:
    """Say whether a halt would cover the run if `agent` took part in it."""
    halted = database.read(
        f"""SELECT {rows.halted("child", ":created_at")}
            FROM (SELECT CAST(:tenant AS text) AS tenant, CAST(:agent AS text) AS agents) child""",
        tenant=run.tenant,
        agent=rows.agent_key(agent),
        created_at=run.created_at,
    )
    return bool(halted[0][0])


def add_child(database: Database, connection: Connection, run: Record, agent: str) -> bool:
    """Make a halt of `agent` cover the run. Return True only the first time."""
    added = database.run(
        connection,
        f"""UPDATE sayso.runs SET agents = agents || :agent
            WHERE {_OURS} AND replace(agents, :agent, '') = agents RETURNING 1""",
        agent=rows.agent_key(agent),
        id=run.id,
        version=run.version,
    )
    return bool(added)
