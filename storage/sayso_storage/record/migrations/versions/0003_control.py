"""Plans, notices, and an audit that only retention can delete from."""

from sayso_storage.record.migrations.ddl import on_postgres, run

revision = "0003"
down_revision = "0002"

TABLES = """
CREATE TABLE sayso.plans (
    id text PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    agents text NOT NULL,
    created_at double precision NOT NULL,
    expires_at double precision NOT NULL,
    request text NOT NULL,
    work text NOT NULL
);
CREATE INDEX sayso_plans_expiry ON sayso.plans (expires_at);

CREATE TABLE sayso.notices (
    channel text NOT NULL,
    run_id text COLLATE "C" NOT NULL,
    generation integer NOT NULL,
    kind text NOT NULL CHECK (kind IN ('opened', 'expiring')),
    attempts integer NOT NULL DEFAULT 0,
    due_at double precision,
    expires_at double precision NOT NULL,
    PRIMARY KEY (channel, run_id, generation, kind)
);
CREATE INDEX sayso_notices_due ON sayso.notices (channel, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX sayso_notices_expiry ON sayso.notices (expires_at);

CREATE INDEX sayso_tokens_grants ON sayso.tokens (tenant, expires_at)
    WHERE parent_id IS NOT NULL AND revoked_at IS NULL;

CREATE TABLE sayso.audit_pruning (horizon double precision NOT NULL);
"""

NOT_PRUNING = "NOT EXISTS (SELECT 1 FROM sayso.audit_pruning WHERE OLD.at < horizon)"

POSTGRES = f"""
CREATE FUNCTION sayso.refuse_delete() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN IF {NOT_PRUNING} THEN RAISE ''the audit is append-only''; END IF; RETURN OLD; END';
CREATE TRIGGER sayso_audit_kept BEFORE DELETE ON sayso.audit
    FOR EACH ROW EXECUTE FUNCTION sayso.refuse_delete();
"""

SQLITE = f"""
CREATE TRIGGER sayso_audit_kept BEFORE DELETE ON sayso.audit WHEN {NOT_PRUNING}
    BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
"""


def upgrade() -> None:
    run(TABLES)
    run(POSTGRES if on_postgres() else SQLITE)
