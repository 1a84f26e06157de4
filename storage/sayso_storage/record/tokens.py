"""Tokens and the grants made from them. Only public keys are stored."""

from collections.abc import Collection
from typing import Any

from sayso_core.access.identity import Principal
from sayso_core.errors import Code, SaysoError
from sayso_core.oversight.control import TokenInfo
from sayso_core.state.events import AuditEntry
from sayso_core.state.records import moment
from sayso_storage.database import Database, as_json
from sayso_storage.record import audit

VALID = "revoked_at IS NULL AND (expires_at IS NULL OR expires_at > $now)"
_SELECT = f"""SELECT principal, public_key, parent_id, created_at, expires_at,
    revoked_at IS NOT NULL, {VALID} FROM sayso.tokens"""


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        principal: Principal,
        public_key: str,
        actor: str,
        *,
        lifetime: float | None,
        parent_id: str | None = None,
        reason: str | None = None,
    ) -> AuditEntry:
        """A grant never outlives its parent."""
        database = self._database
        with database.transaction() as connection:
            # The tenant's lock keeps a revocation from missing a grant that is being made.
            database.lock_tenant(connection, principal.tenant, shared=True)
            ends = (
                []
                if lifetime is None
                else [database.run(connection, "SELECT $now")[0][0] + lifetime]
            )
            if parent_id:
                statement = f"SELECT expires_at FROM sayso.tokens WHERE id = :id AND {VALID}"
                if not (parent := database.run(connection, statement, id=parent_id)):
                    raise SaysoError(
                        Code.UNAUTHENTICATED, "The grantor's token is no longer valid."
                    )
                ends += filter(None, parent[0])
            database.run(
                connection,
                """INSERT INTO sayso.tokens
                       (id, tenant, name, principal, public_key, parent_id, created_at, expires_at)
                   VALUES (:id, :tenant, :name, :principal, :key, :parent_id, $now, :expires_at)""",
                id=principal.token_id,
                tenant=principal.tenant,
                name=principal.name,
                principal=principal.model_dump_json(),
                key=public_key,
                parent_id=parent_id,
                expires_at=min(ends, default=None),
            )
            granted = principal.model_dump(mode="json", exclude_defaults=True)
            granted["expires_at"] = moment(min(ends)).isoformat() if ends else None
            granted["reason"] = reason
            return audit.note(database, connection, principal.tenant, "granted", actor, **granted)

    def load(self, ids: Collection[str]) -> dict[str, TokenInfo]:
        found = self._database.read(f"{_SELECT} WHERE id $in(:ids)", ids=as_json(list(ids)))
        return {str(info.principal.token_id): info for info in map(_to_info, found)}

    def all(self, tenant: str | None = None) -> list[TokenInfo]:
        found = self._database.read(
            f"{_SELECT} WHERE :tenant IN ('', tenant) ORDER BY created_at", tenant=tenant or ""
        )
        return [_to_info(row) for row in found]

    def grants(
        self, tenant: str, parent_id: str | None, after: str | None, limit: int
    ) -> list[TokenInfo]:
        """Return the grants that are still valid, ordered by id."""
        found = self._database.read(
            f"""{_SELECT} WHERE tenant = :tenant AND parent_id IS NOT NULL AND revoked_at IS NULL
                AND expires_at > $now AND :parent IN ('', parent_id) AND id > :after
                ORDER BY id LIMIT :limit""",
            tenant=tenant,
            parent=parent_id or "",
            after=after or "",
            limit=limit,
        )
        return [_to_info(row) for row in found]

    def agent_names(self, tenant: str, limit: int) -> list[str]:
        found = self._database.read(
            f"""SELECT DISTINCT name FROM sayso.tokens
                WHERE tenant = :tenant AND {VALID} AND principal LIKE :is_agent
                ORDER BY name LIMIT :limit""",
            tenant=tenant,
            is_agent='%"is_agent":true%',
            limit=limit,
        )
        return [name for (name,) in found]

    def revoke(self, tenant: str, ids: Collection[str], actor: str, reason: str) -> AuditEntry:
        """Revoke tokens and all that was granted from them, once commits in flight are done."""
        database = self._database
        with database.between_commits(tenant) as connection:
            revoked = database.run(
                connection,
                """UPDATE sayso.tokens SET revoked_at = $now WHERE revoked_at IS NULL AND id IN (
                       WITH RECURSIVE family (id) AS (
                           SELECT id FROM sayso.tokens WHERE tenant = :tenant AND id $in(:ids)
                           UNION SELECT child.id FROM sayso.tokens AS child
                                 JOIN family ON child.parent_id = family.id)
                       SELECT id FROM family)
                   RETURNING id, name""",
                tenant=tenant,
                ids=as_json(list(ids)),
            )
            names = [{"id": id, "name": name} for id, name in revoked]
            return audit.note(
                database, connection, tenant, "revoked", actor, of=names, reason=reason
            )


def _to_info(row: Any) -> TokenInfo:
    principal, public_key, parent_id, created_at, expires_at, revoked, valid = row
    return TokenInfo(
        principal=Principal.model_validate_json(principal),
        public_key=public_key,
        parent_id=parent_id,
        created_at=moment(created_at),
        expires_at=expires_at and moment(expires_at),
        revoked=revoked,
        valid=valid,
    )
