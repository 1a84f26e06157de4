"""Runs, tokens, the kill switch, budgets, reputation and the audit.

Times are seconds since the epoch on the database's clock. JSON is stored as text.
"""

from sayso_storage.record.migrations.ddl import on_postgres, run

revision = "0001"
down_revision = None

TABLES = """
CREATE TABLE sayso.runs (
    id text COLLATE "C" PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    requester text NOT NULL,
    agents text NOT NULL,
    key text COLLATE "C",
    state text COLLATE "C" NOT NULL,
    stage text NOT NULL,
    version integer NOT NULL,
    generation integer NOT NULL DEFAULT 0,
    lapses integer NOT NULL DEFAULT 0,
    resends integer NOT NULL DEFAULT 0,
    waits_in text COLLATE "C",
    due_at double precision,
    message_id text,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL,
    parked_at double precision,
    request text,
    work text,
    review text,
    outcome text,
    events text,
    CONSTRAINT sayso_runs_legal_state CHECK (CASE state
        WHEN 'queued' THEN stage IN ('propose', 'resolve') AND waits_in <> 'retention'
        WHEN 'parked' THEN stage = 'review' AND waits_in = 'review' AND review IS NOT NULL
        WHEN 'approved' THEN stage = 'execute' AND waits_in <> 'retention'
        WHEN 'executed' THEN stage IN ('execute', 'deliver')
        ELSE state IN ('answered', 'cancelled', 'failed') AND waits_in = 'retention' END),
    CONSTRAINT sayso_runs_never_forgotten CHECK (
        due_at + length(waits_in) IS NOT NULL OR state NOT IN ('queued', 'parked', 'approved'))
);
CREATE UNIQUE INDEX sayso_runs_key ON sayso.runs (key) WHERE key IS NOT NULL;
CREATE INDEX sayso_runs_due ON sayso.runs (waits_in, due_at) WHERE waits_in IS NOT NULL;
CREATE INDEX sayso_runs_listing ON sayso.runs (tenant, state, id);
CREATE INDEX sayso_runs_inbox ON sayso.runs (tenant, due_at, id) WHERE state = 'parked';
CREATE INDEX sayso_runs_parked ON sayso.runs (parked_at, id) WHERE state = 'parked';

CREATE TABLE sayso.tokens (
    id text PRIMARY KEY,
    tenant text NOT NULL,
    name text NOT NULL,
    principal text NOT NULL,
    public_key text NOT NULL,
    parent_id text REFERENCES sayso.tokens (id),
    created_at double precision NOT NULL,
    expires_at double precision,
    revoked_at double precision
);
CREATE INDEX sayso_tokens_parent ON sayso.tokens (parent_id);
CREATE INDEX sayso_tokens_name ON sayso.tokens (tenant, name);

CREATE TABLE sayso.halts (
    tenant text COLLATE "C" NOT NULL,
    agent text NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    halted_at double precision NOT NULL,
    restored_at double precision,
    PRIMARY KEY (tenant, agent)
);

CREATE TABLE sayso.facts (
    tenant text NOT NULL,
    requester text NOT NULL,
    conversation text NOT NULL,
    facts text NOT NULL,
    updated_at double precision NOT NULL,
    PRIMARY KEY (tenant, requester, conversation)
);
CREATE INDEX sayso_facts_age ON sayso.facts (updated_at);

CREATE TABLE sayso.spending (
    tenant text NOT NULL,
    agent text NOT NULL,
    length double precision NOT NULL,
    ends_at double precision NOT NULL,
    runs bigint NOT NULL DEFAULT 0,
    tokens bigint NOT NULL DEFAULT 0,
    cost double precision NOT NULL DEFAULT 0,
    changed bigint NOT NULL DEFAULT 0,
    calls integer NOT NULL DEFAULT 0,
    called_at double precision NOT NULL DEFAULT 0,
    peak_tokens bigint,
    peak_cost double precision,
    PRIMARY KEY (tenant, agent, length)
);

CREATE TABLE sayso.reputation (
    tenant text NOT NULL,
    agent text NOT NULL,
    action text NOT NULL,
    day integer NOT NULL,
    good integer NOT NULL,
    bad integer NOT NULL,
    PRIMARY KEY (tenant, agent, action, day)
);

CREATE TABLE sayso.secrets (name text PRIMARY KEY, value text NOT NULL);
"""

AUDIT = """
CREATE TABLE sayso.audit (
    id {serial} PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    run_id text COLLATE "C",
    at double precision NOT NULL,
    kind text NOT NULL,
    actor text NOT NULL,
    detail text NOT NULL
);
CREATE INDEX sayso_audit_run ON sayso.audit (run_id);
CREATE INDEX sayso_audit_tenant ON sayso.audit (tenant, id);
"""

POSTGRES = """
ALTER TABLE sayso.runs SET (toast_tuple_target = 8160);
ALTER TABLE sayso.audit SET (toast_tuple_target = 8160);
CREATE FUNCTION sayso.refuse_update() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN RAISE ''the audit is append-only''; END';
CREATE TRIGGER sayso_audit_append_only BEFORE UPDATE OR TRUNCATE ON sayso.audit
    EXECUTE FUNCTION sayso.refuse_update();
"""

SQLITE = """
CREATE TRIGGER sayso_audit_append_only BEFORE UPDATE ON sayso.audit
    BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
"""


def upgrade() -> None:
    run(TABLES)
    run(AUDIT.format(serial="bigint GENERATED ALWAYS AS IDENTITY" if on_postgres() else "integer"))
    run(POSTGRES if on_postgres() else SQLITE)
