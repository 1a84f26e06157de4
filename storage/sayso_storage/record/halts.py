"""The kill switch."""

from sayso_core.oversight.control import Halt
from sayso_core.state.events import AuditEntry
from sayso_core.state.records import moment
from sayso_core.state.runs import OPEN, State
from sayso_storage.database import Database
from sayso_storage.record import audit, figures
from sayso_storage.record.rows import agent_key


class Halts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def halt(self, tenant: str, agent: str | None, actor: str, reason: str) -> AuditEntry:
        """Once this returns, nothing that the switch covers commits."""
        database = self._database
        with database.between_commits(tenant) as connection:
            database.run(
                connection,
                """INSERT INTO sayso.halts (tenant, agent, actor, reason, halted_at)
                   VALUES (:tenant, :agent, :actor, :reason, $now)
                   ON CONFLICT (tenant, agent) DO UPDATE SET actor = excluded.actor,
                       reason = excluded.reason, halted_at = $now, restored_at = NULL""",
                tenant=tenant,
                agent=agent_key(agent),
                actor=actor,
                reason=reason.replace("\0", ""),
            )
            return audit.note(
                database, connection, tenant, "halted", actor, agent=agent, reason=reason
            )

    def restore(self, tenant: str, agent: str | None, actor: str, reason: str) -> AuditEntry:
        database = self._database
        with database.between_commits(tenant) as connection:
            database.run(
                connection,
                """UPDATE sayso.halts SET restored_at = $now
                   WHERE tenant = :tenant AND agent = :agent AND restored_at IS NULL""",
                tenant=tenant,
                agent=agent_key(agent),
            )
            return audit.note(
                database, connection, tenant, "restored", actor, agent=agent, reason=reason
            )

    def names(self, tenant: str) -> set[str]:
        """Return the names of the tenant's tokens, and of all who have open or recent runs."""
        recent = " UNION ".join(
            f"SELECT agents FROM sayso.runs WHERE tenant = :tenant AND state = '{state}'"
            if state in OPEN
            else f"SELECT agents FROM {figures.newest_runs(state, 1000)}"
            for state in State
        )
        found = self._database.read(
            f"""SELECT name FROM sayso.tokens WHERE tenant = :tenant
                UNION SELECT agent FROM sayso.halts WHERE tenant = :tenant UNION {recent}""",
            tenant=tenant,
        )
        return {name for (keys,) in found for name in keys.split("\t") if name}

    def active(self, tenant: str) -> tuple[Halt, ...]:
        found = self._database.read(
            """SELECT agent, actor, reason, halted_at FROM sayso.halts
               WHERE tenant = :tenant AND restored_at IS NULL ORDER BY agent""",
            tenant=tenant,
        )
        return tuple(
            Halt(agent=agent.strip() or None, by=actor, reason=reason, at=moment(at))
            for agent, actor, reason, at in found
        )
