"""A session may hold a person whom OIDC vouched for, in place of a token."""

from sayso_storage.record.migrations.ddl import on_postgres, run

revision = "0006"
down_revision = "0005"

ONE_HOLDER = "sayso_sessions_one_holder CHECK ((token_id IS NULL) <> (principal IS NULL))"

POSTGRES = f"""
ALTER TABLE sayso.sessions
    ALTER token_id DROP NOT NULL, ADD principal text, ADD CONSTRAINT {ONE_HOLDER};
"""

# SQLite cannot drop a NOT NULL, so the table is made again.
SQLITE = f"""
ALTER TABLE sayso.sessions RENAME TO sayso.old_sessions;
CREATE TABLE sayso.sessions (
    id text PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('cookie', 'link')),
    token_id text REFERENCES sayso.tokens (id),
    expires_at double precision NOT NULL,
    principal text,
    CONSTRAINT {ONE_HOLDER}
);
INSERT INTO sayso.sessions SELECT id, kind, token_id, expires_at, NULL FROM sayso.old_sessions;
DROP TABLE sayso.old_sessions;
CREATE INDEX sayso_sessions_expiry ON sayso.sessions (expires_at);
"""


def upgrade() -> None:
    run(POSTGRES if on_postgres() else SQLITE)
