"""Idempotency records, console sessions and sign-in links. Each id is a hash."""

from sayso_storage.record.migrations.ddl import run

revision = "0002"
down_revision = "0001"

TABLES = """
CREATE TABLE sayso.idempotency (
    id text COLLATE "C" PRIMARY KEY,
    fingerprint text NOT NULL,
    holder text NOT NULL,
    claimed_at double precision NOT NULL,
    status integer,
    answer text,
    CONSTRAINT sayso_idempotency_whole_answer CHECK ((status IS NULL) = (answer IS NULL))
);
CREATE INDEX sayso_idempotency_age ON sayso.idempotency (claimed_at);

CREATE TABLE sayso.sessions (
    id text COLLATE "C" PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('cookie', 'link')),
    token_id text NOT NULL REFERENCES sayso.tokens (id),
    expires_at double precision NOT NULL
);
CREATE INDEX sayso_sessions_expiry ON sayso.sessions (expires_at);
"""


def upgrade() -> None:
    run(TABLES)
