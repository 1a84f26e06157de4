"""Actions and look-ups that are declared as SQL, against both databases."""

import pytest
import sqlalchemy as sa

from sayso_core.actions.declarations import Declaration, Origin
from sayso_core.errors import Code
from sayso_core.limits import Limits
from sayso_storage.database import Database
from tests.tables.harness import brief, call, fails, table

SCHEMA = """
CREATE TABLE customer (id INTEGER PRIMARY KEY, tenant TEXT, name TEXT, salary INTEGER);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, tenant TEXT, customer_id INTEGER REFERENCES customer,
    total NUMERIC(8, 2), note TEXT
);
CREATE TABLE band (salary INTEGER PRIMARY KEY, password TEXT);
CREATE VIEW pay AS SELECT id, salary / 1000 AS thousands FROM customer;
CREATE VIEW sales AS SELECT total FROM orders;
INSERT INTO customer VALUES (1, 'acme', 'Ana', 71000), (2, 'acme', 'Bo', 52000),
    (3, 'globex', 'Cy', 90000);
INSERT INTO orders VALUES (1, 'acme', 1, 0.1, NULL), (2, 'acme', 1, 0.2, NULL),
    (3, 'acme', 2, 30, NULL), (4, 'globex', 3, 400, NULL);
"""
MERGE = [
    "UPDATE orders SET customer_id = :keep WHERE customer_id = :drop",
    "DELETE FROM customer WHERE id = :drop",
]


def declare(bench, kind, sql, *, scoped=True, more=(), options=(), max_rows=25, **parameters):
    given = {"sql": sql, "parameters": parameters, **dict(options)}
    scope = {"tenant_column": "tenant"} if scoped else {}
    tables = bench.expose(
        table("customer", hide=["salary"], **scope),
        table("orders", max_rows=max_rows, **scope),
        *more,
        declarations=[Declaration.checked("it", kind, given, Origin("app.py", 1))],
    )
    return tables.declared.actions[0]


@pytest.fixture
def db(bench):
    bench.sql(SCHEMA)
    return bench


def test_a_merge_is_reviewed_row_by_row_and_undone(db):
    declare(db, "write", MERGE, drop="customer", keep="customer")
    preview = db.round_trip(call("it", drop="1", keep=2))
    assert sorted(brief(preview)) == [
        ("delete", "customer", 1),
        ("update", "orders", 1),
        ("update", "orders", 2),
    ]
    assert [row.label for row in preview.rows] == ["Ana", "Bo"]
    assert "71000" not in preview.model_dump_json()


def test_an_action_keeps_to_the_scope_and_the_row_limit(db):
    declare(db, "write", MERGE, drop="customer", keep="customer", max_rows=1)
    with fails(Code.ROW_NOT_FOUND, "no customer 3"):
        db.rehearse(call("it", drop=2, keep=3))
    with fails(Code.TOO_MANY_ROWS):
        db.rehearse(call("it", drop=1, keep=2))
    declare(db, "write", "UPDATE orders SET note = 'x'")
    with fails(Code.DENIED, "scope"):
        db.rehearse(call("it"))


def test_values_are_bound_and_quoted_text_is_left_alone(db):
    sql = """-- It's :not a parameter; nor an end.
        UPDATE orders SET note = :note || ' 5% at 10:30 :x; %s \\:y' /* :z */ WHERE id = :id;
        UPDATE orders SET total = total * (1 + :percent / 100) WHERE id = :id -- done"""
    declare(db, "write", sql, note="text", id="integer", percent="decimal")
    text = "'; DELETE FROM orders; -- :id %(x)s"
    db.run(call("it", note=text, id=3, percent="5"))
    ((note, total),) = db.rows("SELECT note, total FROM orders WHERE id = 3")
    assert (note, float(total)) == (f"{text} 5% at 10:30 :x; %s \\:y", 31.5)


def test_each_type_is_checked_and_stored_as_a_table_action_would(db):
    db.sql("CREATE TABLE kinds (id INTEGER PRIMARY KEY, b BOOLEAN, d DATE, t TIMESTAMP, j JSON)")
    sql = "INSERT INTO kinds VALUES (:id, :b, :d, :t, :j)"
    types = {"id": "integer", "b": "boolean", "d": "date", "t": "timestamp", "j": "json"}
    declare(db, "write", sql, more=[table("kinds")], **types)
    given = {"id": 1, "b": "yes", "d": "3 March 2025", "t": "2025-03-03T12:00+02:00", "j": {"a": 1}}
    db.run(call("it", **given))
    assert db.find("kinds") == [
        {"id": 1, "b": True, "d": "2025-03-03", "t": "2025-03-03T10:00:00", "j": {"a": 1}}
    ]
    for wrong, words in (
        ({"id": "1 OR 1=1"}, "id must be a number"),
        ({"d": None}, "d cannot be null"),
        ({"ids": 1}, "Did you mean 'id'"),
    ):
        with fails(Code.INVALID_ARGUMENTS, words):
            db.bind(call("it", **given | wrong))


def test_postgres_casts_and_types(postgres):
    postgres.sql(SCHEMA + "CREATE TYPE mood AS ENUM ('calm')")
    sql = """SELECT :n::text AS n, current_date + :n - current_date AS days, $$:a;$$ AS quoted,
        'calm'::mood = :mood AS calm, concat(:word) AS word, (ARRAY[1, 2, 3])[1:2] AS slice,
        :at - interval '1 day' AS before, '{"a": 1.10}'::jsonb AS j"""
    declare(postgres, "read", sql, n="integer", mood="text", word="text", at="timestamp")
    (row,) = postgres.read(call("it", n=2, mood="calm", word="w", at="2025-01-02"))
    assert row == {
        "n": "2", "days": 2, "quoted": ":a;", "calm": True, "word": "w", "slice": [1, 2],
        "before": "2025-01-01T00:00:00+00:00", "j": {"a": 1.1},
    }  # fmt: skip


def test_only_a_changed_statement_or_parameter_gives_a_new_version(db):
    def version(sql, type="integer", **options):
        return declare(
            db, "write", f"DELETE FROM orders WHERE {sql}", id=type, options=options
        ).version

    assert version("id = :id") == version("id = :id", description="Tidy.")
    assert len({version("id = :id"), version("id > :id"), version("id = :id", "orders")}) == 3


def test_mistakes_are_refused_at_the_start_without_running_anything(db):
    before = db.snapshot()
    for kind, sql, parameters, words in (
        ("write", "DELETE orders", {}, "syntax error"),
        ("write", ["DELETE FROM orders", "DELETE FROM ordres"], {}, "ordres"),
        ("write", 'DELETE FROM orders WHERE "totl" > 1', {}, "totl"),
        ("write", "DELETE FROM orders WHERE id = :ids", {"id": "integer"}, "Did you mean 'id'"),
        ("write", "DELETE FROM orders", {"id": "integer"}, "id is not used"),
        ("write", "DELETE FROM orders WHERE id = $1", {}, "as :name"),
        ("write", "DELETE FROM orders WHERE id = :id", {"id": "intger"}, "mean 'integer'"),
        ("write", "DELETE FROM orders WHERE id = :id", {"id": "band"}, "[tables.band]"),
        ("write", "DELETE FROM orders; commit", {}, "leave out COMMIT"),
        ("write", "/* x */ DROP TABLE band", {}, "DROP cannot"),
        ("write", "SELECT * INTO copied FROM orders", {}, "INTO"),
        ("write", " -- nothing", {}, "no statement"),
        ("read", "DELETE FROM orders RETURNING id", {}, "only reads"),
        ("read", "WITH a AS (SELECT 1) DELETE FROM orders RETURNING id", {}, "only reads"),
        ("read", "SELECT 1; SELECT 2", {}, "one query"),
    ):
        with fails(Code.MISCONFIGURED, "app.py, line 1: it:", words):
            declare(db, kind, sql, **parameters)
    assert db.snapshot() == before


def test_a_look_up_cannot_use_a_hidden_column(db):
    for sql in (
        "SELECT salary AS pay FROM customer",
        'SELECT c."salary" / 1000 FROM customer c',
        "SELECT name FROM customer WHERE salary > 60000",
        "SELECT name FROM customer ORDER BY SALARY",
        "SELECT x FROM (SELECT max(salary) AS x FROM customer) s",
        "SELECT count(*) FROM customer JOIN band USING (salary)",
        "SELECT count(*) FROM customer NATURAL JOIN band",
        "SELECT (SELECT salary FROM customer LIMIT 1) FROM band",
        "SELECT thousands FROM pay",
    ):
        with fails(Code.MISCONFIGURED, "customer.salary", "hidden"):
            declare(db, "read", sql, scoped=False)
    with fails(Code.MISCONFIGURED, "band.password", "hidden"):
        declare(db, "read", "SELECT password FROM band")


def test_a_star_leaves_out_hidden_columns_also_after_a_migration(db):
    qualified = "public.customer" if db.is_postgres else "main.customer"
    declare(db, "read", f"SELECT * FROM {qualified} WHERE id = :who", scoped=False, who="customer")
    ana = [{"id": 1, "tenant": "acme", "name": "Ana"}]
    assert db.read(call("it", who=1)) == ana
    declare(db, "read", "SELECT * FROM orders WHERE id = 1", scoped=False)
    db.sql("ALTER TABLE orders ADD api_token TEXT; ALTER TABLE orders ADD colour TEXT")
    assert [*db.read(call("it"))[0]][-2:] == ["note", "colour"]


def test_postgres_whole_rows_and_functions_reach_nothing_hidden(postgres):
    postgres.sql(
        SCHEMA
        + "CREATE FUNCTION top() RETURNS int LANGUAGE sql AS 'SELECT max(salary) FROM customer'"
    )
    sql = "SELECT to_jsonb(c) AS j, c::text AS t FROM customer c WHERE c::text NOT LIKE '%71%'"
    declare(postgres, "read", f"{sql} ORDER BY id", scoped=False)
    ana = {"j": {"id": 1, "tenant": "acme", "name": "Ana"}, "t": "(1,acme,Ana)"}
    assert postgres.read(call("it"))[0] == ana
    for sql, words in (
        ("SELECT top()", "the function top"),
        ("SELECT table_to_xml('customer', true, true, '')", "table_to_xml"),
        ("SELECT most_common_vals::text FROM pg_stats", "pg_stats"),
        ("SELECT id FROM orders FOR UPDATE", "locks"),
    ):
        with fails(Code.MISCONFIGURED, words):
            declare(postgres, "read", sql)


def test_a_look_up_sees_only_the_tenants_rows(db):
    sql = """WITH spent AS (SELECT customer_id, sum(total) AS total FROM orders GROUP BY 1)
        SELECT c.id, s.customer_id AS id, s.total, (SELECT count(*) FROM orders) AS n
        FROM customer c JOIN spent s ON s.customer_id = c.id WHERE s.total < :most
        ORDER BY 3 DESC"""
    declare(db, "read", sql, most="decimal")
    found = db.read(call("it", most=1000))
    assert [(r["id_2"], float(r["total"]), r["n"]) for r in found] == [(2, 30, 3), (1, 0.3, 3)]
    assert len(db.read(call("it", most=1))) == 1
    db.identity["tenant"] = "globex"
    assert [row["id"] for row in db.read(call("it", most=1000))] == [3]


def test_a_scope_in_python_sees_the_tables_themselves(db):
    def well_paid(ctx, orders):
        query = sa.text("SELECT id FROM customer WHERE salary = 52000").columns(sa.column("id"))
        return orders.c.customer_id.in_(query)

    given = {"sql": "SELECT c.* FROM orders o JOIN customer c ON c.id = o.customer_id"}
    db.expose(
        table("customer", hide=["salary", "tenant"]),
        table("orders", rows=well_paid),
        declarations=[Declaration.checked("it", "read", given, Origin("app.py", 1))],
    )
    assert db.read(call("it")) == [{"id": 2, "name": "Bo"}]


def test_what_cannot_be_kept_to_a_scope_is_refused(db):
    with fails(Code.MISCONFIGURED, "orders through a view"):
        declare(db, "read", "SELECT count(*) FROM sales")
    declare(db, "read", "SELECT count(*) AS n FROM sales", more=[table("sales", operations=())])
    assert db.read(call("it")) == [{"n": 4}]
    declare(db, "read", "SELECT count(*) FROM band")
    with fails(Code.DENIED, "neither scoped nor shared"):
        db.read(call("it"))
    declare(db, "read", "SELECT :who AS who", who="customer")
    with fails(Code.ROW_NOT_FOUND):
        db.read(call("it", who=3))


def test_grouping_by_a_key_works_where_nothing_hidden_is_read(db):
    sql = "SELECT c.name, count(*) AS n FROM customer c JOIN orders o ON o.customer_id = c.id"
    declare(db, "read", f"{sql} GROUP BY c.id ORDER BY n DESC LIMIT 1", scoped=False)
    assert db.read(call("it")) == [{"name": "Ana", "n": 2}]


def test_a_look_up_says_when_there_is_more(db):
    declare(db, "read", "SELECT id FROM orders ORDER BY id DESC", options={"page_size": 2})
    first, rest = db._read(call("it")), db._read(call("it", offset=2))
    assert (first.records, first.more, first.total) == ([{"id": 3}, {"id": 2}], True, 3)
    assert (rest.records, rest.more) == ([{"id": 1}], False)


def test_a_look_up_is_stopped_at_its_time_limit(db, database_url):
    db.database.close()
    db.database = Database(database_url, Limits(read_deadline=0.05))
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    declare(db, "read", endless)
    with fails(Code.DEADLINE, "read_deadline"):
        db.read(call("it"))


def test_postgres_schemas_partitions_and_uuid_keys(postgres):
    key = "00000000-0000-0000-0000-000000000001"
    postgres.sql(f"""{SCHEMA}
        CREATE SCHEMA billing;
        CREATE TABLE billing."Bill" (id uuid, tenant text, due int, PRIMARY KEY (tenant, id))
            PARTITION BY LIST (tenant);
        CREATE TABLE every_bill PARTITION OF billing."Bill" DEFAULT;
        INSERT INTO every_bill VALUES ('{key}', 'acme', 5), ('{key}', 'globex', 7)""")
    bills = [table("billing.Bill", tenant_column="tenant")]
    for source in ('billing."Bill"', "every_bill"):
        sql = f"SELECT {source}.due FROM {source} WHERE id = :bill"
        declare(postgres, "read", sql, more=bills, bill="billing.Bill")
        assert postgres.read(call("it", bill=key)) == [{"due": 5}]


def test_a_look_up_works_through_pgbouncer(postgres, postgres_url, pgbouncer):
    postgres.sql(f"{SCHEMA} GRANT SELECT ON customer, orders TO {pgbouncer.ROLE}")
    postgres.database.close()
    postgres.database = Database(f"{pgbouncer.url}/{postgres_url.rpartition('/')[2]}")
    declare(postgres, "read", "SELECT * FROM customer WHERE id = :id", id="integer")
    assert postgres.read(call("it", id=2)) == [{"id": 2, "tenant": "acme", "name": "Bo"}]


def test_a_look_up_reads_json_and_recurses(db):
    each = "json_array_elements_text" if db.is_postgres else "json_each"
    sql = f"""WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3)
        SELECT o.id FROM orders o JOIN n ON n.i = o.id
        WHERE o.id IN (SELECT CAST(value AS INTEGER) FROM {each}(:ids)) ORDER BY 1;"""
    declare(db, "read", sql, ids="json")
    assert db.read(call("it", ids=[2, 3, 4])) == [{"id": 2}, {"id": 3}]


def test_a_view_that_is_replaced_with_the_same_columns_is_checked_again(db):
    db.identity["tenant"] = "default"
    db.sql("CREATE VIEW numbers AS SELECT id AS n FROM customer")
    declare(db, "read", "SELECT max(n) AS n FROM numbers", scoped=False)
    assert db.read(call("it")) == [{"n": 3}]
    replace = "CREATE OR REPLACE" if db.is_postgres else "DROP VIEW numbers; CREATE"
    db.sql(f"{replace} VIEW numbers AS SELECT salary AS n FROM customer")
    with fails(Code.MISCONFIGURED, "customer.salary through a view"):
        db.read(call("it"))
