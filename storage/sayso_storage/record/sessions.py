"""Console sessions and sign-in links. Each stands for a token, and only its hash is stored."""

from typing import Literal

from sayso_storage.database import Database

Kind = Literal["cookie", "link"]


class SessionRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, id: str, kind: Kind, token_id: str, lifetime: float) -> None:
        self._database.write(
            """INSERT INTO sayso.sessions (id, kind, token_id, expires_at)
               VALUES (:id, :kind, :token_id, $now + :lifetime)""",
            id=id,
            kind=kind,
            token_id=token_id,
            lifetime=lifetime,
        )

    def token_of(self, id: str) -> str | None:
        found = self._database.read(
            """SELECT token_id FROM sayso.sessions
               WHERE id = :id AND kind = 'cookie' AND expires_at > $now""",
            id=id,
        )
        return found[0][0] if found else None

    def take(self, id: str, kind: Kind) -> str | None:
        """Remove it and return its token's id. Of two that race, one gets it."""
        found = self._database.write(
            """DELETE FROM sayso.sessions WHERE id = :id AND kind = :kind AND expires_at > $now
               RETURNING token_id""",
            id=id,
            kind=kind,
        )
        return found[0][0] if found else None
