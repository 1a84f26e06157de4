from contextlib import closing

import pytest

from sayso_core.actions.catalog import Catalog
from sayso_core.errors import Code
from sayso_core.limits import Limits
from tests.tables.harness import Bench, brief, call, delete, fails, having, table, update, where
from tests.tables.shop import SHOP

COUNT = [{"op": "count"}]


def names(shop, condition):
    return [row["name"] for row in shop.find("customer", condition)]


def via(*tables, **condition):
    return [{"via": list(tables), **condition}]


def test_conditions_on_related_rows_stand_alone_unless_all_joins_them(shop):
    cheap, dear = having("total", "lt", 15), having("total", "gt", 15)
    assert names(shop, via("orders", **cheap[0]) + via("orders", **dear[0])) == ["Ana"]
    assert names(shop, via("orders", all=cheap + dear)) == []
    assert names(shop, via("orders", none=True)) == ["Cy"]
    assert names(shop, where(**{"orders.line.sku": "pen"})) == ["Ana", "Di"]
    assert names(shop, [{"any": [where(name="Ana", visits=1), *where(name="Bo")]}]) == ["Bo"]


def test_updates_and_deletes_take_the_same_conditions(shop):
    idle = [{"any": via("orders", none=True) + via("note", column="body", op="not_null")}]
    preview = shop.round_trip(update("customer", idle, visits=9))
    assert brief(preview) == [("update", "customer", 1), ("update", "customer", 3)]
    (bound,) = shop.bind(update("customer", idle, visits=9))
    assert bound.action.summarize(bound.arguments.json) == (
        "Update customer where (it has no orders or it has some note whose body is not null): "
        "set visits to 9"
    )
    lines = delete("line", via("orders", "customer", column="name", op="eq", value="Di"))
    assert brief(shop.round_trip(lines)) == [("delete", "line", 4, 1)]


def test_each_row_can_be_listed_with_measures_of_its_related_rows(shop):
    measures = [
        {"op": "sum", "column": "total", "via": ["orders"], "as": "spent"},
        {"op": "count", "via": ["orders", "line"]},
    ]
    assert shop.find("customer", columns=["name"], measures=measures, order_by="spent desc") == [
        {"name": "Di", "spent": "40.00", "count_line": 1},
        {"name": "Ana", "spent": "30.50", "count_line": 3},
        {"name": "Bo", "spent": "30.00", "count_line": 0},
        {"name": "Cy", "spent": None, "count_line": 0},
    ]
    assert shop.find("orders", columns=["id", "customer.name"], order_by=["-customer.name"])[
        :2
    ] == [
        {"id": 4, "customer.name": "Di"},
        {"id": 3, "customer.name": "Bo"},
    ]


def test_sums_of_money_are_exact_and_dates_group_by_period(bench):
    bench.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, at TIMESTAMP, d NUMERIC(18,2), x NUMERIC)")
    small = [f"({id}, '2025-0{id % 2 + 1}-03 10:00', 0.1, 0.00001)" for id in range(1000)]
    large = [f"({id}, '2024-12-31 23:00', 9999999999999.99, 1)" for id in range(1000, 1101)]
    bench.sql(f"INSERT INTO t VALUES {', '.join(small + large)}")
    bench.expose("t")
    months = [{"column": "at", "period": "month"}]
    sums = [
        {"op": "sum", "column": "d"},
        {"op": "avg", "column": "d"},
        {"op": "sum", "column": "x"},
    ]
    found = bench.find("t", group_by=months, measures=sums)
    assert [(row["at"], row["sum_d"], row["avg_d"], float(row["sum_x"])) for row in found] == [
        ("2024-12", "1009999999999998.99", "9999999999999.99", 101),
        ("2025-01", "50.00", "0.10", 0.005),
        ("2025-02", "50.00", "0.10", 0.005),
    ]
    assert len(bench.find("t", group_by=months, measures=sums, having=where(sum_d="50"))) == 2


def test_two_keys_to_one_table_must_be_told_apart(bench):
    bench.sql(
        "CREATE TABLE staff (id INTEGER PRIMARY KEY, boss INTEGER REFERENCES staff);"
        "INSERT INTO staff VALUES (1, NULL), (2, 1), (3, 2)"
    )
    bench.expose("staff")
    with fails(Code.INVALID_ARGUMENTS, "'boss' (the row it points at)", "'staff.boss' (the rows"):
        bench.find("staff", via("staff"))
    assert bench.find("staff", via("boss", "boss"), columns="id") == [{"id": 3}]
    assert bench.find("staff", via("staff.boss", "staff.boss"), columns="id") == [{"id": 1}]


USES_OF_CUSTOMER = [
    lambda column: {"where": via("customer", column=column, op="not_null")},
    lambda column: {"where": [{"any": via("customer", all=having(column, "not_null"))}]},
    lambda column: {"columns": [f"customer.{column}"]},
    lambda column: {"group_by": [{"via": ["customer"], "column": column}]},
    lambda column: {"measures": [{"op": "max", "via": ["customer"], "column": column}]},
    lambda column: {"order_by": [{"via": ["customer"], "column": column}]},
]


def test_no_use_of_another_table_reaches_what_is_hidden_or_forbidden(bench):
    bench.sql(SHOP)
    for use in USES_OF_CUSTOMER:
        allowed, hidden = call("find_orders", **use("name")), call("find_orders", **use("tax_id"))
        for options in ({"hide": ["tax_id"]}, {"columns": ["id", "name"]}):
            tables = bench.expose("orders", table("customer", **options))
            assert bench.read(allowed)
            with fails(Code.INVALID_ARGUMENTS, "no column 'tax_id'"):
                bench.read(hidden)
        with fails(Code.DENIED, "needs find_customer"):
            Catalog(tables.actions).narrowed(["*_orders"]).bind([allowed], Limits())
        for closed in (
            ["orders"],
            ["orders", table("customer", operations=["update"])],
            [table("orders", hide=["customer_id"]), "customer"],
        ):
            bench.expose(*closed)
            with fails(Code.INVALID_ARGUMENTS, "no foreign key joins"):
                bench.read(allowed)


def test_a_related_row_outside_the_scope_does_not_exist(bench):
    bench.sql(SHOP)
    bench.expose("orders", table("customer", rows=lambda ctx, t: t.c.tenant == ctx.tenant))
    assert bench.find("orders", where(**{"customer.name": "Di"})) == []
    assert bench.find("orders", via("customer", none=True), columns=["id", "customer.name"]) == [
        {"id": 4, "customer.name": None}
    ]
    assert bench.find("orders", measures=[{"op": "max", "column": "customer.name"}]) == [
        {"max_name": "Bo"}
    ]


def test_a_redacted_value_cannot_be_read_under_another_name(bench):
    bench.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, api_key TEXT, body TEXT, j JSON)")
    bench.expose(table("t", columns=["id", "api_key", "body", "j"]))
    copy = [{"column": "body", "op": "copy", "value": "api_key"}]
    for attempt in (
        call("find_t", columns=[{"column": "api_key", "as": "x"}]),
        call("find_t", measures=[{"op": "max", "column": "api_key", "as": "x"}]),
        call("find_t", where=[{"column": "j", "path": ["password"], "op": "gt", "value": "m"}]),
        call("update_t", where=where(id=1), adjust=copy),
    ):
        with fails(Code.INVALID_ARGUMENTS, "redacted"):
            bench.bind(attempt)


def test_pages_say_how_many_there_are_and_never_overlap(shop):
    first = shop.found("line", order_by="sku", limit=3)
    last = shop.found("line", order_by="sku", limit=3, offset=3)
    assert (first.more, first.total, last.more) == (True, 4, False)
    assert [row["order_id"] for row in first.records + last.records] == [1, 2, 1, 4]
    assert not shop.found("line", limit=4).more
    groups = shop.found("line", group_by="sku", measures=COUNT, order_by="-count", limit=1)
    assert (groups.records, groups.more, groups.total) == ([{"sku": "pen", "count": 2}], True, 3)


def test_a_long_value_is_shortened_and_cannot_be_written_back(bench):
    bench.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, body TEXT, j JSON)")
    bench.sql(f"""INSERT INTO t VALUES (1, '{"é" * 400_000}', '["{"x" * 20_000}"]')""")
    bench.expose("t")
    found = bench.found("t")
    (row,) = found.records
    assert row["body"] == "é" * 1000 + "... [shortened from 400,000 characters]"
    assert (row["j"], found.shortened) == ("[shortened from 20,004 characters]", ("body", "j"))
    for values in ({"body": f"Dear {row['body']}"}, {"j": {"kept": [row["j"]]}}):
        with fails(Code.INVALID_ARGUMENTS, "a find shortened"):
            bench.bind(update("t", where(id=1), **values))
    assert bench.find("t", columns=["body"], limit=1) == [{"body": "é" * 400_000}]


def test_a_slow_find_is_stopped_and_a_slow_count_is_left_out(bench):
    bench.sql(
        "CREATE VIEW endless AS WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up)"
        " SELECT n FROM up"
    )
    bench.database.limits = Limits(read_deadline=0.1)
    bench.expose("endless")
    with fails(Code.DEADLINE, "stopped after 0.1 seconds"):
        bench.find("endless", measures=COUNT)
    found = bench.found("endless", limit=2)
    assert (found.records, found.more, found.total) == ([{"n": 1}, {"n": 2}], True, None)


def test_text_matches_whatever_its_case_and_accents(bench):
    stored = [
        "Luís Gonçalves",
        "Lui\u0301s",
        "Bjørn Straße",
        "ΟΔΥΣΣΕΎΣ",
        "O\u2019Neil",
        "東京 (a.b) \ufb01n",
    ]
    rows = ", ".join(f"({id}, '{text}')" for id, text in enumerate(stored))
    bench.sql(f"CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT); INSERT INTO t VALUES {rows}")
    bench.expose("t")
    for op, text, expected in [
        ("matches", "luis GONCALVES", [0]),
        ("matches", "Luís", [1]),
        ("starts_with", "luis", [0, 1]),
        ("matches", "bjorn strasse", [2]),
        ("matches", "οδυσσευς", [3]),
        ("contains", "o'ne", [4]),
        ("contains", "京 (A.B)", [5]),
        ("contains", "l.is", []),
        ("contains", "\ufb01n", [5]),
    ]:
        assert [row["id"] for row in bench.find("t", having("s", op, text))] == expected, text


def test_paths_look_inside_json(bench):
    documents = [
        '{"a": {"n": 10.00, "s": "Élan", "tags": ["x", 1]}}',
        '{"a": {"n": "10", "s": null, "q\\"": true}}',
        '{"a": 1.000000000000000001}',
    ]
    rows = ", ".join(f"({id}, '{text}')" for id, text in enumerate(documents))
    bench.sql(f"CREATE TABLE t (id INTEGER PRIMARY KEY, j JSON); INSERT INTO t VALUES {rows}")
    bench.sql("INSERT INTO t VALUES (3, NULL)")
    bench.expose("t")
    for path, op, value, expected in [
        (["a", "n"], "eq", 10, [0]),
        (["a", "n"], "ne", 10, [1, 2, 3]),
        (["a", "n"], "in", ["10", 3], [1]),
        (["a", "n"], "ge", 9.5, [0]),
        (["a", "n"], "lt", "2", [1]),
        (["a"], "gt", 1, [2]),
        (["a", "s"], "is_null", None, [1, 2, 3]),
        (["a", "s"], "matches", "elan", [0]),
        (["a", "tags"], "contains", 1, [0]),
        (["a", "tags", -1], "eq", True, []),
        (["a", "tags", 0], "eq", "x", [0]),
        (["a", 'q"'], "eq", True, [1]),
    ]:
        condition = [{"column": "j", "path": path, "op": op, "value": value}]
        assert [row["id"] for row in bench.find("t", condition)] == expected, condition


def nested(depth):
    return [{"any": nested(depth - 1)}] if depth else where(id=1)


@pytest.mark.parametrize("backend", ["embedded"])
def test_finds_past_a_limit_or_without_a_meaning_are_refused(shop):
    for arguments, words in [
        ({"where": nested(6)}, "nested at most 5"),
        ({"where": via(*["customer", "orders"] * 3)}, "at most 5 tables"),
        ({"where": where(id=1) * 101}, "at most 100 conditions"),
        ({"where": having("placed", "in", ["2025-01-01"] * 1000) * 25}, "at most 5000 values"),
        ({"where": [{"any": []}]}, "must name a column"),
        ({"where": [where(id=1)[0] | {"none": True}]}, "goes with via"),
        ({"where": [where(id=1)[0] | {"any": where(id=2)}]}, "only one of"),
        ({"group_by": ["status"], "limit": 1001}, "from 1 to 1000"),
        ({"group_by": ["status"], "columns": ["total"]}, "put it in group_by"),
        ({"group_by": ["status"], "order_by": ["total"]}, "not one of this find's"),
        ({"measures": [{"op": "sum", "column": "status"}]}, "needs numbers"),
        ({"measures": COUNT * 2}, "both be named 'count'"),
        ({"having": where(id=1)}, "needs measures"),
        ({"order_by": ["line.sku"]}, "many values"),
    ]:
        with fails(Code.INVALID_ARGUMENTS, "find_orders", words):
            shop.bind(call("find_orders", **arguments))


def test_many_whole_days_match_like_a_few(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, at TIMESTAMP); INSERT INTO t VALUES"
        " (1, '2025-03-01 23:59:59'), (2, '2025-03-02 00:00:00'), (3, '2025-04-01 12:00:00')"
    )
    bench.expose("t")
    days = [f"{year}-03-01" for year in range(2000, 2050)]
    found = bench.find("t", having("at", "in", [*days, "2025-04-01 12:00"]))
    assert [row["id"] for row in found] == [1, 3]


def test_a_find_needs_no_grant_beyond_the_visible_columns(postgres):
    role = f"reader_{postgres.database.url.database}"
    postgres.sql(
        "CREATE TABLE log (spent interval, private text); INSERT INTO log VALUES ('1h'), ('2h');"
        f"CREATE ROLE {role} LOGIN; GRANT SELECT (spent) ON log TO {role}"
    )
    reader = Bench(postgres.database.url.set(username=role))
    with closing(reader.database):
        reader.expose(table("log", columns=["spent"]))
        assert len(reader.find("log")) == 2
        measures = [{"op": op, "column": "spent", "as": op} for op in ("sum", "avg")]
        assert reader.find("log", measures=measures) == [{"sum": "03:00:00", "avg": "01:30:00"}]
