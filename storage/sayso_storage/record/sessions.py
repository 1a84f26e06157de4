"""Console sessions and sign-in links. Only a hash of each secret is stored."""

from collections.abc import Collection
from typing import Any, Literal

from sayso_core.access.identity import Principal
from sayso_core.access.sessions import SessionInfo
from sayso_core.state.records import moment
from sayso_storage.database import Database, as_json
from sayso_storage.record import audit
from sayso_storage.record.tokens import VALID

Kind = Literal["cookie", "link"]

# A session that stands for a token ends with it. One from OIDC keeps its principal itself.
_PRINCIPAL = f"""coalesce(principal,
    (SELECT token.principal FROM sayso.tokens AS token WHERE token.id = token_id AND {VALID}))"""


class SessionRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, id: str, kind: Kind, principal: Principal, lifetime: float) -> None:
        self._database.write(
            """INSERT INTO sayso.sessions (id, kind, token_id, principal, expires_at)
               VALUES (:id, :kind, :token_id, :principal, $now + :lifetime)""",
            id=id,
            kind=kind,
            token_id=principal.token_id,
            principal=None if principal.token_id else principal.model_dump_json(),
            lifetime=lifetime,
        )

    def holder(self, id: str) -> Principal | None:
        found = self._database.read(
            f"""SELECT {_PRINCIPAL} FROM sayso.sessions
                WHERE id = :id AND kind = 'cookie' AND expires_at > $now""",
            id=id,
        )
        return _principal(found)

    def take(self, id: str, kind: Kind) -> Principal | None:
        """Remove it and return its holder. Of two callers that race, only one gets it."""
        found = self._database.write(
            f"""DELETE FROM sayso.sessions WHERE id = :id AND kind = :kind AND expires_at > $now
                RETURNING {_PRINCIPAL}""",
            id=id,
            kind=kind,
        )
        return _principal(found)

    def live(self) -> list[SessionInfo]:
        found = self._database.read(
            f"""SELECT id, {_PRINCIPAL}, expires_at FROM sayso.sessions
                WHERE kind = 'cookie' AND expires_at > $now ORDER BY expires_at"""
        )
        return [
            SessionInfo(
                id=id, principal=Principal.model_validate_json(holder), expires_at=moment(expiry)
            )
            for id, holder, expiry in found
            if holder
        ]

    def end(self, ids: Collection[str], holder: Principal, actor: str, reason: str) -> None:
        """End some of one person's sessions, and note that in the audit."""
        database = self._database
        with database.transaction() as connection:
            statement = "DELETE FROM sayso.sessions WHERE id $in(:ids)"
            database.run(connection, statement, ids=as_json(list(ids)))
            detail = {"name": holder.name, "count": len(ids), "reason": reason}
            audit.note(database, connection, holder.tenant, "signed_out", actor, **detail)


def _principal(found: Any) -> Principal | None:
    return Principal.model_validate_json(found[0][0]) if found and found[0][0] else None
