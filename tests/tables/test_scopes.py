import pytest
import sqlalchemy as sa
from pydantic import BaseModel

from sayso_core.actions.refs import Ref
from sayso_core.errors import Code, Stale
from sayso_core.state.runs import Selection
from tests.tables.harness import brief, call, create, delete, fails, having, table, update, where
from tests.tables.shop import Customer, Order

SCOPES = {
    "column": table("customer", tenant_column="tenant"),
    "model": table(Customer, lambda ctx: Customer.tenant == ctx.tenant),
    "table": table("customer", lambda ctx, customer: customer.c.tenant == ctx.tenant),
    "name and model": table("customer", lambda ctx: Customer.tenant == ctx.tenant),
    "text": table(
        "customer", lambda ctx: sa.text("tenant = :t OR id < 0").bindparams(t=ctx.tenant)
    ),
}


@pytest.mark.parametrize("scope", SCOPES)
def test_a_scope_holds_for_table_actions(shop, scope):
    shop.expose(SCOPES[scope])
    assert [row["id"] for row in shop.find("customer")] == [1, 2, 3]
    assert len(shop.run(update("customer", having("id", "gt", 0), visits=1)).changes) == 3
    with fails(Code.ROW_NOT_FOUND):
        shop.run(delete("customer", where(id=4)))
    with fails(Code.ROW_NOT_FOUND):
        shop.run(delete("customer", []), selection=Selection(table="customer", keys=(4,)))
    for escape in (
        update("customer", where(id=1), tenant="other"),
        create("customer", name="E", tenant="other"),
    ):
        with fails(Code.DENIED, "scope"):
            shop.rehearse(escape)
        with fails(Code.DENIED, "scope"):
            shop.run_unseen(escape)


def test_the_tenant_column_is_filled_in_even_when_hidden(shop):
    shop.expose(table("customer", tenant_column="tenant", hide=["tenant"]))
    shop.run(create("customer", name="Eve"))
    assert shop.rows("SELECT tenant FROM customer WHERE name = 'Eve'") == [("acme",)]


def test_a_tenant_whose_name_does_not_fit_the_column_has_no_rows(shop):
    shop.expose(table("orders", tenant_column="customer_id"))
    for tenant, count in (("1", 2), ("01", 0), ("acme", 0)):
        shop.identity["tenant"] = tenant
        assert len(shop.find("orders")) == count
    with fails(Code.DENIED):
        shop.rehearse(create("orders", total=1))


@pytest.mark.parametrize(
    "rows",
    [
        lambda ctx: Order.customer.has(Customer.tenant == ctx.tenant),
        lambda ctx: (Order.customer_id == Customer.id) & (Customer.tenant == ctx.tenant),
        lambda ctx: Order.customer_id.in_(
            ctx.db.scalars(sa.select(Customer.id).filter_by(tenant=ctx.tenant)).all()
        ),
    ],
)
def test_a_scope_can_go_through_another_table(shop, rows):
    shop.expose(table(Order, rows))
    assert [row["id"] for row in shop.find("orders")] == [1, 2, 3]
    assert len(shop.run(update("orders", having("id", "gt", 0), total=1)).changes) == 3
    with fails(Code.DENIED):
        shop.rehearse(update("orders", where(id=1), customer_id=4))


def test_a_scope_that_returns_nothing_fails_closed(shop):
    shop.expose(table("customer", lambda ctx: None))
    with fails(Code.MISCONFIGURED, "rows"):
        shop.find("customer")


def test_a_row_that_leaves_the_scope_before_commit_is_stale(shop):
    shop.expose(table(Order, lambda ctx: Order.customer.has(Customer.tenant == ctx.tenant)))
    shop.rehearse(update("orders", where(id=1), total=1))
    shop.sql("UPDATE customer SET tenant = 'other'")
    with pytest.raises(Stale, match="no longer there"):
        shop.commit()


def test_a_cascade_cannot_reach_outside_the_scope(shop):
    shop.expose("customer", table("orders", lambda ctx, t: t.c.total < 15, operations=()))
    with fails(Code.DENIED, "orders"):
        shop.rehearse(delete("customer", where(id=1)))


def test_undo_is_held_to_the_scope_of_whoever_asks(shop):
    shop.expose(SCOPES["column"])
    changed, deleted = (
        shop.run(update("customer", where(id=1), visits=1)),
        shop.run(delete("customer", where(id=3))),
    )
    shop.identity["tenant"] = "other"
    with fails(Code.CANNOT_UNDO):
        shop.undo(changed)
    with fails(Code.DENIED):
        shop.undo(deleted)


class Group(BaseModel):
    members: list[Ref[Customer]]


@pytest.mark.parametrize("preview", [True, False])
@pytest.mark.parametrize("scope", ["column", "model"])
def test_a_scope_holds_for_nested_refs_and_for_what_an_action_writes(shop, scope, preview):
    @shop.action(preview=preview)
    def visit(ctx, group: Group):
        for member in group.members:
            member.visits += 1

    @shop.action(preview=preview)
    def stray(ctx, move: bool):
        ctx.db.get(Customer, 1 if move else 4).tenant = "third"

    shop.expose(SCOPES[scope])
    shop.run(call("visit", group={"members": [1, 2]}))
    assert shop.rows("SELECT sum(visits) FROM customer") == [(2,)]
    for key in (4, 99, 2**40, 2**70):
        with fails(Code.ROW_NOT_FOUND, f"no Customer {key}"):
            shop.run_unseen(call("visit", group={"members": [1, key]}))
    for move in (True, False):
        with fails(Code.DENIED):
            shop.run(call("stray", move=move))


def test_a_hidden_column_is_like_one_that_does_not_exist(shop):
    tables = shop.expose(table("customer", hide=["tax_id"]))
    assert "tax" not in repr([(a.parameters, a.table, a.description) for a in tables.actions])
    assert "tax_id" not in shop.find("customer")[0]
    for attempt in (
        lambda name: call("find_customer", where=having(name, "not_null")),
        lambda name: call("find_customer", order_by=name),
        lambda name: update("customer", where(id=1), **{name: "x"}),
        lambda name: create("customer", **{name: "x"}),
    ):
        messages = set()
        for name in ("tax_id", "tax_iq"):
            with fails(Code.INVALID_ARGUMENTS) as caught:
                shop.bind(attempt(name))
            messages.add(caught.value.message.replace(name, ""))
        assert len(messages) == 1


@pytest.mark.parametrize(
    "exposure", [table("customer", hide=["tax_id"]), table(Customer, hide=["tax_number"])]
)
def test_hidden_values_reach_no_preview_or_look_up(shop, exposure):
    @shop.action
    def retax(ctx, customer: Ref[Customer]):
        customer.tax_number = "TAX-NEW"

    @shop.action(kind="read", preview=False)
    def peek(ctx, customer: Ref[Customer]):
        return {
            "one": customer,
            "all": ctx.db.scalars(sa.select(Customer)),
            "rows": ctx.db.execute(sa.text("SELECT * FROM customer")).all(),
            "attributes": ctx.db.execute(sa.select(Customer.name, Customer.tax_number)).all(),
        }

    shop.expose(exposure)
    preview = shop.round_trip(call("retax", customer=1), delete("customer", where(id=2)))
    assert preview.changes[0].hidden == ("tax_id",)
    assert brief(preview)[1] == ("delete", "customer", 2)
    assert "TAX-" not in preview.model_dump_json() + shop.preview.model_dump_json()
    found = shop.read(call("peek", customer=1))
    assert (found["one"]["name"], len(found["all"]), "TAX-" in repr(found)) == ("Ana", 4, False)
    assert {"TAX-ANA", "TAX-DI"} <= shop.ctx.secrets


def test_a_look_up_gets_only_refs_in_scope_and_cannot_write(shop):
    @shop.action(kind="read", preview=False)
    def meddle(ctx, customer: Ref[Customer]):
        ctx.db.execute(sa.delete(Order))

    shop.expose(SCOPES["column"])
    with fails(Code.ROW_NOT_FOUND):
        shop.read(call("meddle", customer=4))
    with fails(Code.DATABASE_ERROR):
        shop.read(call("meddle", customer=1))


def test_one_tenants_row_cannot_be_tied_to_anothers(shop):
    shop.sql("ALTER TABLE note ADD tenant TEXT")
    shop.expose(SCOPES["column"], table("note", tenant_column="tenant"))
    shop.run(create("note", customer_id=1))
    with fails(Code.DENIED, "customer_id"):
        shop.rehearse(create("note", customer_id=4))


def test_a_key_that_starts_with_the_tenant_is_named_without_it(bench):
    bench.sql(
        "CREATE TABLE project (org text, id int, PRIMARY KEY (org, id));"
        "CREATE TABLE task (org text, id int, project int, PRIMARY KEY (org, id),"
        "FOREIGN KEY (org, project) REFERENCES project);"
        "INSERT INTO project VALUES ('other', 1)"
    )
    tables = bench.expose(table("project", tenant_column="org"), table("task", tenant_column="org"))
    assert {action.table.key for action in tables.actions} == {("id",)}
    bench.run(create("project", id=1), create("task", id=1, project="$new"))
    assert bench.rows("SELECT * FROM task") == [("acme", 1, 1)]
    # Not a unique violation, which would say that the other tenant has this key.
    for probe in (
        create("project", org="other", id=1),
        update("project", where(id=1), org="other"),
    ):
        with fails(Code.DENIED, "scope"):
            bench.run(probe)
