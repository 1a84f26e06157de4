import pytest

from sayso_core.errors import Ask, Code
from sayso_core.review.changes import GENERATED
from sayso_core.state.runs import Selection
from tests.tables.harness import (
    brief,
    call,
    counts,
    create,
    delete,
    fails,
    having,
    table,
    update,
    where,
)
from tests.tables.shop import Order


def test_an_update_shows_only_what_differs_and_commits_it(shop):
    preview = shop.rehearse(update("customer", where(ID="2"), Email="b@b.example", name="Bo"))
    (change,) = preview.changes
    assert (change.id, change.action, change.key, change.label) == ("c1", "a1", {"id": 2}, "Bo")
    assert (change.before, change.after) == ({"email": "bo@a.example"}, {"email": "b@b.example"})
    assert shop.find("customer", where(id=2))[0]["email"] == "bo@a.example"
    assert shop.commit().changes == preview.changes
    assert shop.find("customer", where(id=2))[0]["email"] == "b@b.example"


def test_a_create_shows_generated_values_and_the_receipt_fills_them_in(shop):
    (change,) = shop.rehearse(create("orders", customer_id=1, total="7.5")).changes
    assert (change.key, change.generated) == ({"id": GENERATED}, ("id", "placed"))
    assert (change.after["total"], change.after["status"]) == ("7.50", "new")
    (done,) = shop.commit().changes
    assert shop.find("orders", where(id=done.key["id"])) == [done.after]


def test_a_mapped_class_brings_its_python_defaults(shop):
    shop.expose(Order)
    preview = shop.round_trip(
        create("orders", customer_id=1, total=1), update("orders", where(id=1), total=2)
    )
    assert [change.generated for change in preview.changes] == [("id", "code"), ("touched",)]
    assert "placed" not in shop.find("orders")[0]


def test_a_later_action_can_change_a_row_whose_key_is_generated(shop):
    applied = shop.run(
        create("note", body="draft"), update("note", where(body="draft"), body="final")
    )
    assert shop.preview.changes[1].key == {"id": GENERATED}
    assert applied.changes[0].key == applied.changes[1].key
    assert shop.rows("SELECT body FROM note ORDER BY id") == [("call back",), ("final",)]


def test_cascades_are_changes_with_a_cause(shop):
    preview = shop.round_trip(delete("customer", where(id=1)))
    ids = dict(zip(brief(preview), preview.changes, strict=True))
    assert len(ids) == 7
    assert ids["delete", "line", 2, 1].cause == ids["delete", "orders", 2].id
    assert ids["delete", "orders", 2].cause == ids["update", "note", 1].cause == "c1"
    assert ids["update", "note", 1].after == {"customer_id": None}


def test_cascades_into_unexposed_tables_are_counts_and_can_be_undone(shop):
    shop.expose("customer")
    preview = shop.round_trip(delete("customer", where(id=1)))
    assert brief(preview) == [("delete", "customer", 1)]
    assert sorted(counts(preview)) == [
        ("line", "delete", 3, "cascade"),
        ("note", "update", 1, "cascade"),
        ("orders", "delete", 2, "cascade"),
    ]
    assert brief(shop.preview) == [("create", "customer", 1)]


def test_a_new_key_carries_its_children_along(shop):
    preview = shop.round_trip(update("orders", where(id=1), id=90))
    assert [change.after for change in preview.changes] == [{"id": 90}] + [{"order_id": 90}] * 2


def test_cascades_count_toward_the_row_limit(shop):
    shop.expose(table("customer", max_rows=6))
    with fails(Code.TOO_MANY_ROWS, "7 rows", "is 6"):
        shop.rehearse(delete("customer", where(id=1)))


@pytest.mark.parametrize("way", ["run", "run_unseen"])
def test_too_many_rows_are_refused_with_their_count(shop, way):
    shop.expose(table("customer", max_rows=2))
    with fails(Code.TOO_MANY_ROWS, "4 rows"):
        getattr(shop, way)(update("customer", having("id", "gt", 0), visits=1))
    assert len(shop.run(update("customer", having("id", "gt", 2), visits=1)).changes) == 2


def test_an_empty_filter_needs_a_selection_of_that_table(shop):
    for selection in (None, Selection(table="orders", keys=(1,))):
        with fails(Code.INVALID_ARGUMENTS, "delete_customer"):
            shop.rehearse(delete("customer", []), selection=selection)
    picked = Selection(table="Customer", keys=(3, "2"))
    applied = shop.run(update("customer", [], visits=1), selection=picked)
    assert brief(applied) == [("update", "customer", 2), ("update", "customer", 3)]
    assert len(shop.read(call("find_customer"), selection=picked)) == 2
    picked = Selection(table="line", keys=({"order_id": 1, "place": 2},))
    assert brief(shop.run(delete("line", []), selection=picked)) == [("delete", "line", 1, 2)]
    with fails(Code.INVALID_ARGUMENTS, "order_id, place"):
        shop.rehearse(delete("line", []), selection=Selection(table="line", keys=(1,)))


def test_no_match_is_an_error_and_a_singular_request_asks_which(shop):
    with fails(Code.ROW_NOT_FOUND):
        shop.rehearse(delete("customer", where(id=99)))
    with pytest.raises(Ask, match=r"customer 1 \(Ana\), customer 2 \(Bo\) or customer 3"):
        shop.rehearse(call("delete_customer", singular=True, where=where(tenant="acme")))


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        (update("customer", where(id=1), visits=-1), "visits_counted"),
        (update("customer", where(id=1), email="bo@a.example"), "email"),
        (create("orders", customer_id=99, total=1), "customer_id"),
    ],
)
def test_a_violation_is_named_without_the_row(shop, bad, named):
    with fails(Code.CONSTRAINT_VIOLATED, bad.name, named) as caught:
        shop.rehearse(bad)
    assert "TAX-ANA" not in caught.value.message


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (update("customer", where(id="x"), visits=1), ["where.0.value", "id must be a number"]),
        (update("customer", where(id=2**70), visits=1), ["must be between"]),
        (update("customer", where(id=1), visits=1.5), ["set.visits", "whole"]),
        (update("customer", where(id=1), visits=True), ["set.visits"]),
        (update("customer", where(id=1), emial="x"), ["Did you mean 'email'"]),
        (update("customer", where(id=1), name=None), ["set.name", "null"]),
        (update("customer", where(id=1), name="x" * 41), ["40 characters"]),
        (update("customer", where(id=1), name="a\x00"), ["NUL"]),
        (update("customer", where(id=1)), ["set"]),
        (update("customer", where(id=None), visits=1), ["is_null"]),
        (update("customer", having("id", "like", 1), visits=1), ["where.0.op"]),
        (update("customer", having("name", "contains", ""), visits=1), ["characters"]),
        (update("customer", having("id", "in", []), visits=1), ["list"]),
        (update("customer", {"id": 1}, visits=1), ["where", "list"]),
        (update("orders", where(id=1), total="1e9"), ["8 digits"]),
        (update("orders", where(id=1), total="NaN"), ["number"]),
        (call("delete_customer", filter=[]), ["filter", "no such argument"]),
        (call("find_customer", limit=1001), ["limit"]),
        (call("find_customer", order_by="id; DROP TABLE note"), ["no column"]),
    ],
)
@pytest.mark.parametrize("backend", ["embedded"])
def test_a_wrong_argument_names_the_action_and_field(shop, bad, words):
    with fails(Code.INVALID_ARGUMENTS, bad.name, *words):
        shop.bind(bad)


def test_missing_and_ambiguous_values_are_questions(shop):
    with pytest.raises(Ask, match="name and tenant"):
        shop.bind(create("customer", email="x"))
    with pytest.raises(Ask, match=r"4 March 2025.*3 April 2025"):
        shop.bind(update("orders", where(id=1), placed="3/4/2025"))
    with pytest.raises(Ask, match=r"1500 or 1\.500"):
        shop.bind(update("orders", where(id=1), total="1,500"))


def test_the_review_shows_the_value_that_will_be_used(shop):
    (bound,) = shop.bind(update("orders", where(id="1"), TOTAL=1.005, placed="4 March 2025 2pm"))
    assert bound.arguments.json["set"] == {"total": "1.01", "placed": "2025-03-04T14:00:00"}
    assert bound.action.validate(bound.arguments.json) == bound.arguments
    assert bound.action.summarize(bound.arguments.json).startswith("Update orders where id is 1:")


@pytest.mark.parametrize("order", ["-total", "total DESC", [{"column": "total", "desc": True}]])
def test_find_sorts_and_limits(shop, order):
    assert [row["total"] for row in shop.find("orders", order_by=order, limit=2)] == [
        "40.00",
        "30.00",
    ]


def test_a_one_row_update_reads_once_and_writes_once_in_each_pass(shop):
    shop.tables.refresh = lambda: None  # A worker looks for a migration only if binding fails.
    with shop.statements() as sent:
        shop.run(update("customer", where(id=1), visits=1))
    assert len([sql for sql in sent if "BEGIN" not in sql and "set_config" not in sql]) == 4


def test_configuration_mistakes_suggest_the_spelling(shop):
    with fails(Code.MISCONFIGURED, "Did you mean 'customer'"):
        shop.expose("custmer")
    for option in ({"hide": ["taxid"]}, {"ignore": ["taxid"]}, {"tenant_column": "taxid"}):
        with fails(Code.MISCONFIGURED, "Did you mean 'tax_id'"):
            shop.expose(table("customer", **option))
    with fails(Code.MISCONFIGURED, "twice"):
        shop.expose("customer", "CUSTOMER")
    tables = shop.expose(table("CUSTOMER", hide=["TAX_ID"], aliases=["client"]))
    assert (tables.hidden, tables.actions[2].name) == ({"tax_id"}, "update_CUSTOMER")
    assert shop.run(update("client", where(id=1), visits=1)).changes[0].table == "CUSTOMER"


def test_saysos_own_tables_are_neither_exposed_nor_described(shop):
    own = "sayso.runs" if shop.is_postgres else "sayso_runs"
    shop.sql(
        "CREATE SCHEMA sayso;" * shop.is_postgres + f"CREATE TABLE {own} (id TEXT PRIMARY KEY)"
    )
    with fails(Code.MISCONFIGURED, "own tables"):
        shop.expose(own)
    described = shop.survey()
    assert list(described) == ["customer", "line", "note", "orders"]
    assert described["line"].shape.key == ("order_id", "place")


def test_a_child_can_refer_to_a_parent_that_the_batch_creates(shop):
    parent = create("customer", name="Eve", tenant="acme")
    # The first rehearsal draws the key 5, and on PostgreSQL the commit then draws 6.
    for key in (5, "$new"):
        preview = shop.round_trip(parent, create("orders", customer_id=key, total=1))
        assert preview.changes[1].after["customer_id"] == GENERATED
    with fails(Code.INVALID_ARGUMENTS, "earlier action"):
        shop.rehearse(create("orders", customer_id="$new", total=1))
