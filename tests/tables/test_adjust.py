import pytest

from sayso_core import exact_json
from sayso_core.errors import Code, Stale
from tests.tables.harness import call, fails, having, table, where


def adjust(name, condition, *adjustments, **values):
    listed = [
        {"column": column, "op": op, "value": value, **({"path": path} if path else {})}
        for column, op, value, *path in adjustments
    ]
    return call(f"update_{name}", where=condition, adjust=listed, set=values)


def afters(preview):
    return [change.after for change in preview.changes]


def test_numbers_are_worked_out_exactly_for_each_row(shop):
    shop.sql("UPDATE orders SET total = 1.10 WHERE id = 1")
    dearer = adjust("orders", where(customer_id=1), ("total", "multiply", 1.05), status="dearer")
    preview = shop.round_trip(
        dearer,
        adjust("customer", where(id=1), ("visits", "add", 5), ("visits", "multiply", 0.5)),
    )
    assert [(change.before, change.after) for change in preview.changes] == [
        ({"total": "1.10", "status": "new"}, {"total": "1.16", "status": "dearer"}),
        ({"total": "20.50", "status": "new"}, {"total": "21.53", "status": "dearer"}),
        ({"visits": 0}, {"visits": 3}),
    ]
    (bound,) = shop.bind(dearer)
    assert bound.action.summarize(bound.arguments.json) == (
        'Update orders where customer id is 1: set status to "dearer", multiply total by 1.05'
    )


def test_a_row_that_moved_since_the_review_is_not_adjusted_unseen(shop):
    shop.rehearse(adjust("orders", where(id=1), ("total", "add", 1)))
    shop.sql("UPDATE orders SET total = 500 WHERE id = 1")
    with pytest.raises(Stale):
        shop.commit()


def test_text_is_appended_replaced_and_copied(shop):
    moved = ("email", "replace", ["@a.example", "@new.example"])
    preview = shop.round_trip(
        adjust("customer", having("id", "in", [2, 3]), moved, ("email", "append", "!"))
    )
    assert afters(preview) == [{"email": "bo@new.example!"}, {"email": "!"}]
    swap = adjust("customer", where(id=1), ("name", "copy", "email"), ("email", "copy", "name"))
    assert afters(shop.round_trip(swap)) == [{"name": "ana@a.example", "email": "Ana"}]


def test_dates_move_by_a_span(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, day DATE, at TIMESTAMP);"
        "INSERT INTO t VALUES (1, '2024-01-31', '2024-12-31T23:30:00.250')"
    )
    bench.expose("t")
    later = adjust("t", where(id=1), ("day", "add", "1 month"), ("at", "add", "-1 day 2 hours"))
    assert afters(bench.round_trip(later)) == [
        {"day": "2024-02-29", "at": "2024-12-31T01:30:00.250000"}
    ]


def test_one_path_of_a_document_changes_and_the_rest_keeps_its_digits(bench):
    kind = "JSONB" if bench.is_postgres else "JSON"
    bench.sql(
        f"CREATE TABLE t (id INTEGER PRIMARY KEY, j {kind}); INSERT INTO t VALUES"
        """ (1, '{"a": 1.000000000000000001, "b": {"x": 1, "y": [1]}, "c": 10.00}'), (2, NULL)"""
    )
    bench.expose("t")
    edits = [
        ("j", "remove", None, "b", "x"),
        ("j", "append", "z", "b", "y"),
        ("j", "set", exact_json.number("2.50"), "d", "e"),
        ("j", "set", None, "f"),
    ]
    preview = bench.round_trip(adjust("t", having("id", "gt", 0), *edits))
    assert [exact_json.dumps(after["j"]) for after in afters(preview)] == [
        '{"a":1.000000000000000001,"b":{"y":[1,"z"]},"c":10.00,"d":{"e":2.50},"f":null}',
        '{"b":{"y":["z"]},"d":{"e":2.50},"f":null}',
    ]


def test_postgres_arrays_and_money_are_adjusted(postgres):
    postgres.sql(
        "CREATE TABLE t (id int PRIMARY KEY, tags varchar(9)[], cash money, r real);"
        "INSERT INTO t VALUES (1, '{a}', 10.10, 1.5)"
    )
    postgres.expose("t")
    changes = ("tags", "append", "b,c"), ("cash", "multiply", 1.05), ("r", "add", 0.25)
    assert afters(postgres.round_trip(adjust("t", where(id=1), *changes))) == [
        {"tags": ["a", "b,c"], "cash": "$10.61", "r": 1.75}
    ]


@pytest.mark.parametrize("backend", ["embedded"])
def test_an_adjustment_that_does_not_fit_is_refused(shop):
    shop.expose(table("customer", hide=["tax_id"], tenant_column="tenant"))
    for adjustment, words in [
        (("name", "add", 1), "does not hold numbers"),
        (("visits", "add", 0.5), "whole numbers"),
        (("visits", "append", "x"), "does not hold text"),
        (("name", "replace", "x"), "the old text and the new"),
        (("name", "copy", "tax_id"), "no column 'tax_id'"),
        (("name", "copy", "visits"), "another type"),
        (("tenant", "append", "x"), "says which row this is"),
        (("id", "add", 1), "says which row this is"),
        (("name", "set", "x"), "needs a path"),
        (("visits", "set", 1, "a"), "does not hold JSON"),
        (("email", "append", "x"), "in `set` too"),
    ]:
        with fails(Code.INVALID_ARGUMENTS, "update_customer", words):
            shop.bind(adjust("customer", where(id=1), adjustment, email="e"))


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_policy_that_reads_set_sees_adjusted_columns_too(shop):
    (bound,) = shop.bind(adjust("orders", where(id=1), ("total", "add", 1), status="x"))
    assert bound.arguments.plain["set"].keys() == {"status", "total"}


def test_replace_does_not_reach_into_a_secret(bench):
    bench.sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, note TEXT, other TEXT);"
        "INSERT INTO t (id, note) VALUES (1, 'Our password is swordfish, sir'), (2, 'fish')"
    )
    bench.expose(table("t", columns=["id", "note", "other"]))
    probe = ("note", "replace", ["fi", "x"])
    assert not bench.rehearse(adjust("t", where(id=1), probe)).changes
    steps = ("note", "replace", ["i", "I"]), ("note", "append", "!"), ("other", "copy", "note")
    bench.run(adjust("t", having("id", "ge", 1), *steps, ("other", "replace", ["s", "z"])))
    assert bench.rows("SELECT note, other FROM t ORDER BY id") == [
        ("Our password Is swordfish, sIr!", "Our pazzword iz swordfish, zir"),
        ("fIsh!", "fizh"),
    ]
    with fails(Code.INVALID_ARGUMENTS, "redacted"):
        bench.bind(adjust("t", where(id=1), ("note", "replace", ["password is swordfish", "x"])))
