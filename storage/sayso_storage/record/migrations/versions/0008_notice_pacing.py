"""Notices of a run's end, and a pace for each receiver that the whole fleet keeps to."""

from sayso_storage.record.migrations.ddl import on_postgres, run

revision = "0008"
down_revision = "0007"

TABLES = """
CREATE TABLE sayso.receivers (id text PRIMARY KEY, free_at double precision NOT NULL);
CREATE TABLE sayso.end_cursors (channel text PRIMARY KEY, since double precision NOT NULL);
"""

KINDS = "CHECK (kind IN ('opened', 'expiring', 'ended'))"

POSTGRES = f"""
ALTER TABLE sayso.notices
    DROP CONSTRAINT notices_kind_check, ADD CONSTRAINT notices_kind_check {KINDS};
"""

# SQLite cannot change a constraint, so the table is made again.
SQLITE = f"""
ALTER TABLE sayso.notices RENAME TO sayso.old_notices;
CREATE TABLE sayso.notices (
    channel text NOT NULL,
    run_id text NOT NULL,
    generation integer NOT NULL,
    kind text NOT NULL {KINDS},
    attempts integer NOT NULL DEFAULT 0,
    due_at double precision,
    expires_at double precision NOT NULL,
    PRIMARY KEY (channel, run_id, generation, kind)
);
INSERT INTO sayso.notices SELECT * FROM sayso.old_notices;
DROP TABLE sayso.old_notices;
CREATE INDEX sayso_notices_due ON sayso.notices (channel, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX sayso_notices_expiry ON sayso.notices (expires_at);
"""


def upgrade() -> None:
    run(TABLES)
    run(POSTGRES if on_postgres() else SQLITE)
