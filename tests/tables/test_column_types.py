from decimal import Decimal

import pytest

from sayso_core import exact_json
from sayso_core.errors import Ask, Code, Stale
from tests.tables.harness import call, create, delete, fails, having, update, where

# Each type, with two values in its own text form.
OWN_FORMS = {
    "money": ("$5.00", "-$1,234.56"),
    "int4range": ("[1,5)", "empty"),
    "daterange": ("[2025-01-01,infinity)", "(,2025-02-01)"),
    "hstore": ('"a"=>"1", "b"=>NULL', '"c"=>"x y"'),
    "ltree": ("top.a", "top.b.c"),
    "point": ("(1,2)", "(3.5,4)"),
    "box[]": ("{(1,1),(0,0);(2,2),(1,1)}", "{}"),
    "xml": ("<a>1</a>", "<b/>"),
    "bit(3)": ("101", "010"),
    "pair": ("(1,x)", '(2,"y z")'),
    "timestamptz": ("infinity", "-infinity"),
    "date": ("0044-03-15 BC", "12345-01-01"),
    "numeric": ("NaN", "Infinity"),
    "float8": ("inf", "nan"),
    "time": ("24:00:00", "01:02:03"),
}
DOCUMENT = '{"a":1.000000000000000001,"b":[10.00,12345678901234567890123]}'


def test_every_postgres_type_is_shown_compared_and_set_in_its_own_form(postgres):
    names = [f"c{place}" for place in range(len(OWN_FORMS))]
    old, new = (dict(zip(names, row, strict=True)) for row in zip(*OWN_FORMS.values(), strict=True))
    postgres.sql(
        "CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE TYPE pair AS (n int, s text);"
        f"CREATE TABLE t (id int PRIMARY KEY, {', '.join(map('{} {}'.format, names, OWN_FORMS))})"
    )
    postgres.expose("t")
    postgres.run(create("t", id=1, **old))
    assert postgres.find("t", where(**old), order_by=names) == [{"id": 1, **old}]
    assert postgres.find("t", group_by=names[:10]) == [dict([*old.items()][:10])]
    assert postgres.find("t", measures=[{"op": "sum", "column": "c0"}]) == [{"sum_c0": "5.00"}]
    changed = postgres.run(update("t", where(id=1), **new))
    assert (changed.changes[0].before, changed.changes[0].after) == (old, new)
    postgres.undo(changed)
    assert postgres.rehearse(delete("t", where(id=1))).changes[0].before == {"id": 1, **old}
    postgres.sql("UPDATE t SET c3 = 'a=>2'")
    with pytest.raises(Stale):
        postgres.commit()
    for name in ("c0", "c1", "c4", "c6"):
        with fails(Code.INVALID_ARGUMENTS, "the way its column's type needs"):
            postgres.rehearse(update("t", where(id=1), **{name: "not so!"}))
        with fails(Code.INVALID_ARGUMENTS, "the way its column's type needs"):
            postgres.find("t", where(**{name: "not so!"}))


def test_a_json_document_that_is_read_edited_and_written_back_keeps_its_numbers(bench):
    kind = "JSONB" if bench.is_postgres else "JSON"
    bench.sql(
        f"CREATE TABLE t (id INTEGER PRIMARY KEY, j {kind}); INSERT INTO t VALUES (1, '{DOCUMENT}')"
    )
    bench.expose("t")
    (row,) = bench.find("t")
    assert exact_json.dumps(row["j"]) == DOCUMENT
    preview = bench.rehearse(update("t", where(j=row["j"]), j=row["j"] | {"c": Decimal("2.50")}))
    edited = DOCUMENT[:-1] + ',"c":2.50}'
    assert exact_json.dumps(preview.changes[0].after["j"]) == edited
    bench.commit()
    assert bench.rows("SELECT replace(CAST(j AS text), ' ', '') FROM t") == [(edited,)]


def test_json_that_is_too_deep_is_shown_as_text_and_refused_as_a_value(bench):
    deep = "[" * 500 + "]" * 500
    bench.sql(
        f"CREATE TABLE t (id INTEGER PRIMARY KEY, j JSON); INSERT INTO t VALUES (1, '{deep}')"
    )
    bench.expose("t")
    assert bench.find("t") == [{"id": 1, "j": deep}]
    for text in (deep, "[" * 5000 + "]" * 5000):
        with fails(Code.INVALID_ARGUMENTS, "set.j", "deep"):
            bench.bind(update("t", where(id=1), j=text))


@pytest.mark.parametrize("backend", ["embedded"])
@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
def test_sqlite_dates_that_are_stored_as_numbers_stay_numbers(bench, ticks):
    noon = 1740830400 * ticks
    bench.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME, closed DATETIME)")
    bench.expose("t")
    bench.sql(f"INSERT INTO t VALUES (1, {noon}, NULL), (2, {noon + 86400 * ticks}, NULL)")
    bench.sql("INSERT INTO t VALUES (3, '2025-03-01 08:00:00', NULL)")
    day = bench.find("t", where(at="2025-03-01"), columns=["at"], order_by="-at")
    assert day == [{"at": "2025-03-01T12:00:00+00:00"}, {"at": "2025-03-01T08:00:00"}]
    later = [{"column": "at", "op": "add", "value": "1 hour"}]
    bench.run(call("update_t", where=where(id=1), set={"closed": "2025-03-01 12:00"}, adjust=later))
    assert bench.rows("SELECT at, closed FROM t WHERE id = 1") == [(noon + 3600 * ticks, noon)]


@pytest.mark.parametrize("backend", ["embedded"])
def test_sqlite_dates_in_an_unknown_unit_are_not_guessed_at(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, day DATE); INSERT INTO t VALUES (1, 20250301)"
    )
    bench.expose("t")
    assert bench.find("t") == [{"id": 1, "day": 20250301}]
    with fails(Code.INVALID_ARGUMENTS, "day holds dates as numbers"):
        bench.find("t", having("day", "gt", "2025-01-01"))


def test_a_column_that_a_trigger_fills_is_not_asked_for(postgres):
    postgres.sql(
        "CREATE TABLE post (id serial PRIMARY KEY, title text NOT NULL, slug text NOT NULL)"
    )
    postgres.trigger("slug", "BEFORE INSERT ON post", "NEW.slug = lower(NEW.title)")
    postgres.expose("post")
    assert postgres.run(create("post", title="Hi")).changes[0].after["slug"] == "hi"
    with pytest.raises(Ask, match="What should title be for the new post"):
        postgres.rehearse(create("post"))


def test_a_materialized_view_without_rows_yet_says_what_to_do(postgres):
    postgres.sql("CREATE MATERIALIZED VIEW totals AS SELECT 1 AS n WITH NO DATA")
    postgres.expose("totals")
    with fails(Code.DATABASE_ERROR, "find_totals", "REFRESH MATERIALIZED VIEW"):
        postgres.find("totals")


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_sqlite_trigger_that_needs_the_apps_function_is_named(shop):
    shop.trigger("slug", "AFTER UPDATE ON note", "SELECT slugify(NEW.body)")
    with fails(Code.DATABASE_ERROR, "slugify", "only on the app's own connections"):
        shop.rehearse(update("note", where(id=1), body="x"))


@pytest.mark.parametrize("backend", ["embedded"])
@pytest.mark.parametrize("form", ["{} {}", "{}T{}", "{}T{}Z", "{}T{}.000Z", "{}T{}+00:00"])
def test_sqlite_moments_are_written_in_the_spelling_that_the_app_uses(bench, form):
    stored = form.format("2024-01-01", "08:00:00")
    bench.sql(
        f"CREATE TABLE t (id INT PRIMARY KEY, at DATETIME); INSERT INTO t VALUES (1, '{stored}')"
    )
    bench.expose("t")
    bench.run(update("t", where(at="2024-01-01 08:00"), at="2025-03-01 14:00+02:00"))
    assert bench.rows("SELECT at FROM t") == [(form.format("2025-03-01", "12:00:00"),)]
