-- What Sayso's capture triggers need. Running this again upgrades it.
--
-- Settings, all local to one transaction:
--   sayso.capture       'on' wakes the triggers. Any role can set it, so alone it does nothing.
--   sayso.capture_room  how many more writes may be captured before the batch is stopped. Setting
--                       it registers the transaction, which only a role that runs Sayso may do.
--   sayso.capture_role  the batch's role, whose grants decide which values may be read. It stays
--                       the same inside a function that takes another role.
--   sayso.capture_rows  the latest writes, each a JSON array and a comma. A setting is rolled back
--                       with a savepoint as a row is, and costs far less.

CREATE SCHEMA IF NOT EXISTS sayso_capture;
GRANT USAGE ON SCHEMA sayso_capture TO PUBLIC;

CREATE TABLE IF NOT EXISTS sayso_capture.secret (value text PRIMARY KEY);
INSERT INTO sayso_capture.secret
SELECT gen_random_uuid()::text WHERE NOT EXISTS (SELECT FROM sayso_capture.secret);

-- This holds the writes that do not fit in sayso.capture_rows. A batch takes them out again
-- before it commits, so no other transaction ever sees one.
-- An ordinary row is kept as record text. A wide or unreadable one is kept as cells.
CREATE UNLOGGED TABLE IF NOT EXISTS sayso_capture.writes (
    transaction xid8, room bigint, relation oid, depth integer, old_version tid, new_version tid,
    old_row text, new_row text, old_cells text[], new_cells text[]);
CREATE INDEX IF NOT EXISTS writes_transaction ON sayso_capture.writes (transaction);

-- Row security with no policy keeps both tables private, whatever default privileges grant.
ALTER TABLE sayso_capture.secret ENABLE ROW LEVEL SECURITY;
ALTER TABLE sayso_capture.writes ENABLE ROW LEVEL SECURITY,
    ALTER old_cells SET STORAGE EXTERNAL, ALTER new_cells SET STORAGE EXTERNAL;

CREATE OR REPLACE FUNCTION sayso_capture.digest(value text) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT pg_catalog.encode(pg_catalog.sha256(pg_catalog.textsend(value)), 'hex') $$;

-- Two keyed digests of a value that the role may not read. The first leaves out stamps and the
-- facts of the connection. The second also leaves out every number and UUID. A stamp is the
-- present time, however rounded, or a time at a round distance ahead of it. For a value that is
-- only a stamp, both digests are zeros.
CREATE OR REPLACE FUNCTION sayso_capture.conceal(value text, secret text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    stamp text;
BEGIN
    FOR stamp IN
        SELECT DISTINCT part[1]
        FROM regexp_matches(value, '(([12]\d{3}-(?:0[1-9]|1[0-2]))-(\d\d)[ T](\d\d):(\d\d)'
                                   '(?::(\d\d(?:\.\d+)?))?(?:[+-]\d\d(?::\d\d)?)?)', 'g') AS part,
             coalesce(part[6]::numeric, 0) AS seconds,
             unnest(ARRAY[0, extract(timezone FROM now())]) AS zone,
             LATERAL (SELECT
                 extract(epoch FROM to_date(part[2], 'YYYY-MM') + (part[3]::int - 1))
                     + part[4]::int * 3600 + part[5]::int * 60 + seconds
                     - zone - extract(epoch FROM now()) AS ahead,
                 extract(epoch FROM clock_timestamp() - now()) AS elapsed,
                 -- The time may have been rounded to this many seconds.
                 CASE WHEN seconds % 1 > 0 THEN 0.01 WHEN seconds > 0 THEN 1
                      WHEN part[5] <> '00' THEN 60 ELSE 3600 END AS unit) AS moment,
             LATERAL (SELECT CASE WHEN unit < 1 OR ahead < 86400 THEN greatest(unit * 60, 300)
                                  ELSE least(unit * 3600, 86400) END AS span) AS distance
        WHERE ahead BETWEEN -unit AND elapsed + least(unit, 1)
              OR (unit < 1 AND ahead % 1 = 0)
              OR (unit < 3600 AND ahead > 0 AND (ahead + unit) % span <= unit + least(unit, 1))
    LOOP
        value := replace(value, stamp, '?');
    END LOOP;
    IF stamp IS NOT NULL AND value = '=?' THEN
        RETURN '!' || repeat('0', 48);
    END IF;
    value := regexp_replace(value, concat_ws('|', current_date::text,
        '\m' || left(extract(epoch FROM now())::text, 4) || '\d{6}(\d{3})?(\.\d+)?\M',
        '\m(' || concat_ws('|', pg_current_xact_id(), pg_current_xact_id()::xid, pg_backend_pid(),
                           inet_client_port(), host(inet_client_addr())) || ')\M'), '?', 'g');
    RETURN '!' || left(sayso_capture.digest(secret || ':' || value), 24) || left(sayso_capture.digest(
        secret || ':' || regexp_replace(value, '[\da-f]{8}(-?[\da-f]{4}){4}[\da-f]{8}|\d+', '?', 'g')), 24);
END $$;

-- The trigger. It names no column, so that no migration of a table can break it.
-- A cell starts with = for a value, # for the digest of a large value that stays the same,
-- and ! for a concealed value.
CREATE OR REPLACE FUNCTION sayso_capture.record() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    room bigint := nullif(current_setting('sayso.capture_room', true), '')::bigint - 1;
    reader name := nullif(current_setting('sayso.capture_role', true), '');
    root oid := coalesce(pg_partition_root(TG_RELID), TG_RELID);
    secret text;
    cells text;
    readable boolean[];
    numbers boolean[];
    olds text[];
    news text[];
BEGIN
    IF room IS NULL THEN
        RETURN NULL;
    END IF;
    -- This must fail aloud, or a batch's writes would go unreported.
    IF pg_has_role(session_user, reader, 'MEMBER') IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = 'A session may capture only as a role it has.';
    ELSIF NOT pg_has_role(session_user, current_user, 'MEMBER') THEN
        -- This is a query, which the tables' owner is spared.
        IF NOT EXISTS (
            SELECT FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE nspname = 'sayso' AND relname = 'runs'
                  AND has_table_privilege(session_user, pg_class.oid, 'UPDATE'))
        THEN
            RAISE insufficient_privilege USING MESSAGE = 'Only a role that runs Sayso may capture.';
        END IF;
    END IF;
    IF set_config('sayso.capture_room', room::text, true)::bigint < 0 THEN
        RAISE 'The batch changes too many rows.' USING ERRCODE = 'SY001', TABLE = TG_TABLE_NAME;
    END IF;
    IF has_table_privilege(reader, root, 'SELECT')
       AND coalesce(pg_column_size(OLD), 0) + coalesce(pg_column_size(NEW), 0) < 16384
    THEN
        -- Each write copies the whole setting, so a large action goes on in the table.
        IF coalesce(octet_length(current_setting('sayso.capture_rows', true)), 0) < 8192 THEN
            cells := set_config('sayso.capture_rows', concat(
                current_setting('sayso.capture_rows', true),
                json_build_array(room, TG_RELID::bigint, pg_trigger_depth(),
                                 CASE WHEN TG_OP <> 'INSERT' THEN OLD.ctid END,
                                 CASE WHEN TG_OP <> 'DELETE' THEN NEW.ctid END,
                                 OLD::text, NEW::text), ','), true);
        ELSE
            INSERT INTO sayso_capture.writes
            VALUES (pg_current_xact_id(), room, TG_RELID, pg_trigger_depth(),
                    CASE WHEN TG_OP <> 'INSERT' THEN OLD.ctid END,
                    CASE WHEN TG_OP <> 'DELETE' THEN NEW.ctid END, OLD::text, NEW::text);
        END IF;
        RETURN NULL;
    END IF;

    secret := (SELECT value FROM sayso_capture.secret);
    SELECT string_agg(format('CASE WHEN num_nulls((r).%1$I) = 0 THEN concat((r).%1$I) END', attname),
                      ', ' ORDER BY attnum),
           array_agg(has_column_privilege(reader, root, attname::text, 'SELECT') ORDER BY attnum),
           array_agg(atttypid = ANY('{int2,int4,int8,numeric}'::regtype[]) ORDER BY attnum)
    INTO cells, readable, numbers
    FROM pg_attribute WHERE attrelid = TG_RELID AND attnum > 0 AND NOT attisdropped;
    cells := format('SELECT ARRAY[%s] FROM (SELECT $1 AS r) AS one', cells);
    IF TG_OP <> 'INSERT' THEN EXECUTE cells INTO olds USING OLD; END IF;
    IF TG_OP <> 'DELETE' THEN EXECUTE cells INTO news USING NEW; END IF;
    FOR place IN 1 .. cardinality(readable) LOOP
        IF NOT readable[place] THEN
            IF numbers[place] AND olds[place] <> news[place] THEN
                -- A running total is bound by its difference and its sign.
                news[place] := concat(news[place]::numeric - olds[place]::numeric, ' ',
                                      sign(news[place]::numeric));
                olds[place] := '';
            END IF;
            olds[place] := sayso_capture.conceal(coalesce('=' || olds[place], ''), secret);
            news[place] := sayso_capture.conceal(coalesce('=' || news[place], ''), secret);
        ELSIF octet_length(olds[place]) > 8192 AND olds[place] = news[place] THEN
            olds[place] := '#' || sayso_capture.digest(olds[place]);
            news[place] := olds[place];
        ELSE
            olds[place] := '=' || olds[place];
            news[place] := '=' || news[place];
        END IF;
    END LOOP;
    INSERT INTO sayso_capture.writes
    VALUES (pg_current_xact_id(), room, TG_RELID, pg_trigger_depth(),
            CASE WHEN TG_OP <> 'INSERT' THEN OLD.ctid END,
            CASE WHEN TG_OP <> 'DELETE' THEN NEW.ctid END, NULL, NULL,
            CASE WHEN TG_OP <> 'INSERT' THEN olds END, CASE WHEN TG_OP <> 'DELETE' THEN news END);
    RETURN NULL;
END $$;

-- Hands over this transaction's rows of the table. The rows of rehearsals that were
-- rolled back lie in the table until it is vacuumed, so the index must be used.
CREATE OR REPLACE FUNCTION sayso_capture.take() RETURNS SETOF sayso_capture.writes
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    own xid8 := pg_current_xact_id();
BEGIN
    RETURN QUERY DELETE FROM sayso_capture.writes WHERE transaction = own RETURNING *;
END $$;

-- Puts the trigger on a table, or enables it again. Its name sorts first, so that a row is
-- recorded before what its cascades and triggers write. Its name is unique, because a table
-- cannot become a partition of one that has a trigger of the same name.
CREATE OR REPLACE FUNCTION sayso_capture.watch(target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text := (SELECT min(tgname::text) FROM pg_trigger
                  WHERE tgrelid = target AND tgfoid = 'sayso_capture.record'::regproc);
BEGIN
    IF name IS NULL THEN
        name := '0_sayso_' || left(replace(gen_random_uuid()::text, '-', ''), 12);
        EXECUTE format(
            'CREATE TRIGGER %I AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW '
            'WHEN (current_setting(''sayso.capture'', true) = ''on'') '
            'EXECUTE FUNCTION sayso_capture.record()', name, target);
    END IF;
    -- Only the owner may do this, so a role that could never drop the trigger does not add it.
    EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', target, name);
END $$;

GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA sayso_capture TO PUBLIC;
