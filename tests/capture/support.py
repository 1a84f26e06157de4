"""Schemas with the triggers that real databases have."""

from sayso_core.review.changes import GENERATED

BANK = """
CREATE TABLE account (id INTEGER PRIMARY KEY, owner TEXT, balance NUMERIC(12,2) NOT NULL,
                      touched TIMESTAMP);
CREATE TABLE booking (id SERIAL PRIMARY KEY, account_id INTEGER REFERENCES account,
                      amount NUMERIC(12,2), paid INTEGER NOT NULL DEFAULT 0);
INSERT INTO account VALUES (1, 'Ana', 100, '2020-01-01 10:00:00'), (2, 'Bo', 500, NULL);
INSERT INTO booking (account_id, amount) VALUES (1, 20), (1, 30), (2, 7);
"""
# This is the usual audit trigger, with every fact that one is known to record.
AUDIT = """
CREATE TABLE audit (
    id bigserial PRIMARY KEY, event uuid DEFAULT gen_random_uuid(), name text, op text, row_id text,
    old jsonb, new jsonb, whole text, at timestamptz DEFAULT now(), exact timestamptz,
    second timestamptz(0), minute timestamptz, day date, expires timestamptz, epoch bigint,
    tx bigint, pid int, address inet, port int, application text, who text, query text, note text);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
    INSERT INTO audit (name, op, row_id, old, new, whole, exact, second, minute, day, expires,
                       epoch, tx, pid, address, port, application, who, query, note)
    VALUES (TG_TABLE_NAME, TG_OP, to_jsonb(coalesce(NEW, OLD)) ->> 'id', to_jsonb(OLD),
            to_jsonb(NEW), NEW::text, clock_timestamp(), now(), date_trunc('minute', now()),
            (now() AT TIME ZONE 'UTC')::date, now() + interval '30 days',
            extract(epoch FROM now()) * 1000,
            txid_current(), pg_backend_pid(), inet_client_addr(), inet_client_port(),
            current_setting('application_name'), session_user, current_query(),
            format('%s in transaction %s at %s', TG_OP, txid_current(), now()));
    RETURN NULL;
END $$;
"""
SQLITE_AUDIT = """
CREATE TABLE audit (id INTEGER PRIMARY KEY, name TEXT, op TEXT, row_id TEXT, old JSON, new JSON,
                    at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, epoch INTEGER, julian REAL);
"""


def add_credit_trigger(bench):
    bench.sql(BANK)
    bench.trigger(
        "credit",
        "AFTER UPDATE ON booking",
        "UPDATE account SET balance = balance + (NEW.paid - OLD.paid) * NEW.amount, touched = now()"
        " WHERE id = NEW.account_id",
    )


def add_audit(bench, *tables):
    if bench.is_postgres:
        each = "CREATE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON {} FOR EACH ROW {};"
        bench.sql(AUDIT + "".join(each.format(name, "EXECUTE FUNCTION audit()") for name in tables))
        return
    bench.sql(SQLITE_AUDIT)
    for name in tables:
        columns = [row[0] for row in bench.rows(f"SELECT name FROM pragma_table_info('{name}')")]
        for op, rows in {"INSERT": ["NEW"], "UPDATE": ["OLD", "NEW"], "DELETE": ["OLD"]}.items():
            old, new = (
                f"json_object({', '.join(f'{c!r}, {row}.{c}' for c in columns)})"
                if row in rows
                else "NULL"
                for row in ("OLD", "NEW")
            )
            bench.sql(
                f"CREATE TRIGGER audit_{name}_{op} AFTER {op} ON {name} BEGIN"
                f" INSERT INTO audit (name, op, row_id, old, new, epoch, julian) VALUES ('{name}',"
                f" '{op}', {rows[0]}.{columns[0]}, {old}, {new}, unixepoch(), julianday()); END"
            )


def before_write(bench, table, events, column, value):
    """A trigger that sets a column of its own row. SQLite can do that only after the write."""
    for event in events:
        name = f"set_{table}_{column}_{event.split()[0]}"
        if bench.is_postgres:
            bench.trigger(name, f"BEFORE {event} ON {table}", f"NEW.{column} = {value}")
        else:
            body = f"UPDATE {table} SET {column} = {value} WHERE rowid = NEW.rowid"
            bench.trigger(name, f"AFTER {event} ON {table}", body)


def without(snapshot, *tables):
    return {name: rows for name, rows in snapshot.items() if name not in tables}


def is_masked(value):
    return GENERATED in str(value)
