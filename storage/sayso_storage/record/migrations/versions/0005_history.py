"""Changed rows, the search index, links between runs, and the one way to alter the audit."""

from alembic import op

from sayso_storage.record.migrations.ddl import on_postgres, run

revision = "0005"
down_revision = "0004"

# A change's generation is that of its review, or 0 in a receipt.
# `unindexed` lists the runs whose entries were written without their changes and search terms.
# Two indexes of the audit have `id + 0`, so that a query can choose them by its order.
TABLES = """
CREATE TABLE sayso.changes (
    run_id text COLLATE "C" NOT NULL,
    generation integer NOT NULL,
    position integer NOT NULL,
    tenant text COLLATE "C" NOT NULL,
    table_name text COLLATE "C" NOT NULL,
    row_id text COLLATE "C",
    new_row_id text COLLATE "C",
    change text NOT NULL,
    PRIMARY KEY (run_id, generation, position)
);
CREATE INDEX sayso_changes_row ON sayso.changes (tenant, table_name, row_id);
CREATE INDEX sayso_changes_new_row ON sayso.changes (tenant, table_name, new_row_id)
    WHERE new_row_id IS NOT NULL;

CREATE TABLE sayso.unindexed (run_id text COLLATE "C" PRIMARY KEY);

ALTER TABLE sayso.audit ADD COLUMN is_indexed integer;
CREATE INDEX sayso_audit_actor ON sayso.audit (tenant, lower(actor), (id + 0));
CREATE INDEX sayso_audit_kind ON sayso.audit (tenant, kind, (id + 0));
INSERT INTO sayso.unindexed
    SELECT run_id FROM sayso.audit WHERE run_id IS NOT NULL
    UNION SELECT id FROM sayso.runs WHERE request IS NOT NULL;

ALTER TABLE sayso.runs ADD COLUMN succeeds text COLLATE "C";
CREATE UNIQUE INDEX sayso_runs_one_successor ON sayso.runs (succeeds)
    WHERE succeeds IS NOT NULL AND state NOT IN ('cancelled', 'failed');
DROP INDEX sayso.sayso_runs_listing;
CREATE INDEX sayso_runs_listing ON sayso.runs (tenant, state, id, created_at);
"""

POSTGRES = """
CREATE TABLE sayso.search (
    run_id text COLLATE "C" PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    created_at double precision NOT NULL,
    history tsvector NOT NULL,
    standing tsvector NOT NULL
) WITH (toast_tuple_target = 8160);
CREATE INDEX sayso_search_terms ON sayso.search USING gin ((history || standing))
    WITH (gin_pending_list_limit = 1024);

CREATE FUNCTION sayso.note_unindexed() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN INSERT INTO sayso.unindexed VALUES (NEW.run_id)
     ON CONFLICT DO NOTHING; RETURN NULL; END';
CREATE TRIGGER sayso_audit_unindexed AFTER INSERT ON sayso.audit FOR EACH ROW
    WHEN (NEW.is_indexed IS NULL AND NEW.run_id IS NOT NULL)
    EXECUTE FUNCTION sayso.note_unindexed();

DROP TRIGGER sayso_audit_append_only ON sayso.audit;
CREATE TRIGGER sayso_audit_append_only BEFORE TRUNCATE ON sayso.audit
    EXECUTE FUNCTION sayso.refuse_update();
CREATE TRIGGER sayso_audit_only_erased BEFORE UPDATE ON sayso.audit FOR EACH ROW
    WHEN (current_setting('sayso.erasing', true) IS DISTINCT FROM 'on')
    EXECUTE FUNCTION sayso.refuse_update();
"""

# Sayso's role may not update the audit, so erasure goes through this function, which runs as the
# owner. It accepts only a detail that is the old one with parts replaced by [erased], and only in
# the transaction that records the erasure. chr(37) is LIKE's wildcard, and chr(1) its escape.
ERASE = r"""
CREATE FUNCTION sayso.erase_from_audit(erasure bigint, entry bigint, kept text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pattern text := CAST(CAST(replace(kept, E'\\u0000', E'\\u0001') AS jsonb) AS text);
BEGIN
    pattern := replace(replace(pattern, chr(37), chr(1) || chr(37)), '_', chr(1) || '_');
    pattern := replace(replace(pattern, '"[erased]"', chr(37)), '[erased]', chr(37));
    PERFORM set_config('sayso.erasing', 'on', true);
    UPDATE sayso.audit SET detail = kept
    WHERE id = entry
      AND CAST(CAST(replace(detail, E'\\u0000', E'\\u0001') AS jsonb) AS text)
          LIKE pattern ESCAPE chr(1)
      AND tenant = (
          SELECT tenant FROM sayso.audit
          WHERE id = erasure AND kind = 'erased'
            AND xmin = CAST(pg_current_xact_id() AS xid));
    IF NOT FOUND AND EXISTS (SELECT FROM sayso.audit WHERE id = entry) THEN
        RAISE 'the audit is append-only';
    END IF;
    PERFORM set_config('sayso.erasing', 'off', true);
END $$
"""

_ADD_TERMS = """INSERT INTO sayso.search_terms (rowid, history, standing)
    VALUES (NEW.id, NEW.history, NEW.standing)"""
_DROP_TERMS = """INSERT INTO sayso.search_terms (sayso.search_terms, rowid, history, standing)
    VALUES ('delete', OLD.id, OLD.history, OLD.standing)"""

# SQLite has no roles, so erasure opens the audit with a row that exists only in its transaction.
SQLITE = f"""
CREATE TABLE sayso.search (
    id integer PRIMARY KEY,
    run_id text NOT NULL UNIQUE,
    tenant text NOT NULL,
    created_at double precision NOT NULL,
    history text NOT NULL,
    standing text NOT NULL
);
CREATE VIRTUAL TABLE sayso.search_terms USING fts5(
    history, standing,
    content = sayso.search, content_rowid = id, tokenize = ascii, detail = none, columnsize = 0);
CREATE TRIGGER sayso_search_added AFTER INSERT ON sayso.search BEGIN {_ADD_TERMS}; END;
CREATE TRIGGER sayso_search_dropped AFTER DELETE ON sayso.search BEGIN {_DROP_TERMS}; END;
CREATE TRIGGER sayso_search_changed AFTER UPDATE ON sayso.search
    BEGIN {_DROP_TERMS}; {_ADD_TERMS}; END;

CREATE TRIGGER sayso_audit_unindexed AFTER INSERT ON sayso.audit
    WHEN NEW.is_indexed IS NULL AND NEW.run_id IS NOT NULL
    BEGIN INSERT OR IGNORE INTO sayso.unindexed VALUES (NEW.run_id); END;

CREATE TABLE sayso.audit_erasing (entry integer NOT NULL);
DROP TRIGGER sayso_audit_append_only;
CREATE TRIGGER sayso_audit_append_only BEFORE UPDATE ON sayso.audit
    WHEN NOT EXISTS (SELECT 1 FROM sayso.audit_erasing)
    BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
"""


def upgrade() -> None:
    if on_postgres():
        run(TABLES + POSTGRES)
        op.execute(ERASE.strip())
        op.execute("REVOKE ALL ON FUNCTION sayso.erase_from_audit FROM PUBLIC")
    else:
        run(TABLES.replace("sayso.sayso_", "sayso_") + SQLITE)
