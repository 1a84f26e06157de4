"""Secrets and hidden columns reach no provider, event, stream, log, error or audit entry."""

import logging

import pytest
from pydantic import SecretStr
from sqlalchemy import select, text

from sayso import Acting, App, Context, Principal, Ref, Refuse, SaysoError
from sayso_core.inputs import RunQuery
from tests.support.shop import Customer, Order, Script, call

SECRETS = ("sk-live-abcdef123456", "hunter2!", "TAX-0001")


def everything_outside(shop, app, caplog, run):
    redis = app.runtime.transport.client
    return repr(
        [
            app.client().get(run),
            shop.sql("SELECT detail FROM sayso.audit"),
            shop.sql("SELECT events FROM sayso.runs"),
            redis.xrange("sayso:reviews:default"),
            [vars(entry) for entry in caplog.records],
        ]
    )


def test_the_action_gets_its_real_argument_and_nothing_else_does(shop, caplog):
    caplog.set_level(logging.INFO, "sayso")
    where = [{"column": "id", "op": "eq", "value": 1}]
    script = Script(call("find_customer", where=where), call("record", note="[redacted-2] it is"))
    app = shop.start(provider=script)
    client = app.client()
    run = client.ask("with the key sk-live-abcdef123456, note that my password is hunter2!")
    seen = everything_outside(shop, app, caplog, run)
    client.wait(client.approve(run))
    seen += everything_outside(shop, app, caplog, run) + repr(script.prompts)
    assert shop.ledger() == ["hunter2! it is"]
    assert "Customer 1" in seen
    assert [secret for secret in SECRETS if secret in seen] == []


def test_a_secret_is_caught_by_its_key_wherever_it_is_copied(shop, caplog):
    app = shop.app()

    @app.action(preview=True)
    def reset(ctx: Context, customer: Ref[Customer], new_password: str, tax_id: str) -> None:
        customer.password = customer.name = new_password

    client = shop.start(app).client()
    run = client.ask(
        actions=[call("reset", customer=1, new_password="hunter2!", tax_id="TAX-0001")]
    )
    seen = everything_outside(shop, app, caplog, run)
    client.wait(client.approve(run))
    seen += everything_outside(shop, app, caplog, run)
    assert shop.sql("SELECT password FROM customer WHERE id = 1") == [("hunter2!",)]
    assert [secret for secret in SECRETS if secret in seen] == []


def test_an_error_does_not_carry_a_hidden_value_out(shop, caplog):
    app = shop.app()

    @app.action(preview=True)
    def blurt(ctx: Context, customer: Ref[Customer], politely: bool) -> None:
        raise (Refuse if politely else ValueError)(f"cannot bill {customer.tax_id}")

    client = shop.start(app).client()
    for politely in (True, False):
        run = client.ask(actions=[call("blurt", customer=1, politely=politely)])
        seen = everything_outside(shop, app, caplog, run)
        assert "cannot bill [redacted]" in seen
        assert "TAX-0001" not in seen


@pytest.mark.parametrize(
    "fetch",
    [
        lambda db: db.scalar(text("SELECT tax_id FROM customer WHERE id = 1")),
        lambda db: db.execute(text("SELECT * FROM customer ORDER BY id")).first().tax_id,
        lambda db: db.scalars(select(Customer.tax_id).order_by(Customer.id)).first(),
        lambda db: db.query(Customer.name, Customer.tax_id).filter_by(id=1).one()[1],
        lambda db: (
            db.execute(select(Customer.__table__).filter_by(id=1)).mappings().one()["tax_id"]
        ),
    ],
)
def test_an_error_does_not_carry_out_a_hidden_value_that_the_action_selected(shop, caplog, fetch):
    app = shop.app()

    @app.action(preview=True)
    def blurt(ctx: Context) -> None:
        raise ValueError(f"cannot bill {fetch(ctx.db)}")

    run = shop.start(app).client().ask(actions=[call("blurt")])
    seen = everything_outside(shop, app, caplog, run)
    assert "cannot bill [redacted]" in seen
    assert "TAX-0001" not in seen


def test_a_column_that_only_shares_a_hidden_ones_name_reads_and_shows_as_usual(shop):
    app = shop.app()

    @app.action(preview=True)
    def rename(ctx: Context, customer: Ref[Customer]) -> None:
        customer.name = ctx.db.scalar(text("SELECT 'For all to see' AS tax_id"))
        touch = text("UPDATE customer SET name = name WHERE id > 3 RETURNING tax_id")
        if ctx.db.execute(touch).rowcount != 2:
            raise Refuse("The count was lost.")

    run = shop.start(app).client().ask(actions=[call("rename", customer=1)])
    assert run.review.changes[0].after == {"name": "For all to see"}


def test_the_digest_changes_with_a_redacted_value(shop):
    client = shop.start().client()
    run = client.ask(actions=[call("record", note="password: first-one")])
    edited = client.wait(client.approve(run, edit={"a1": {"note": "password: second-one"}}))
    assert run.review.actions == edited.review.actions
    assert run.review.seal != edited.review.seal


def test_a_hidden_number_stays_out_of_errors_but_an_equal_one_is_shown(shop, caplog):
    app = App(database_url=shop.database_url, redis_url=shop.redis_url)
    shop.apps.append(app)
    app.expose(Order, operations=[], hide=["total"])

    @app.action(preview=True)
    def settle(ctx: Context, order: Ref[Order], amount: int) -> None:
        if amount > order.total:
            raise ValueError(f"only {order.total} was paid")
        order.refunded = amount

    client = shop.start(app).client()
    caplog.clear()
    client.ask(actions=[call("settle", order=1, amount=101)])
    assert [entry.error for entry in caplog.records] == ["ValueError: only [redacted] was paid"]
    run = client.ask(actions=[call("settle", order=1, amount=100)])
    assert run.review.changes[0].after == {"refunded": "100.00"}


def test_a_secret_str_is_caught_in_rows_and_survives_an_edit(shop, caplog):
    app = shop.app()

    @app.action(preview=True)
    def label(ctx: Context, customer: Ref[Customer], pin: SecretStr) -> None:
        customer.name = pin.get_secret_value()

    client = shop.start(app).client()
    run = client.ask(actions=[call("label", customer=1, pin="hunter2!")])
    assert "hunter2!" not in everything_outside(shop, app, caplog, run)
    edit = {"a1": run.review.actions[0].arguments | {"customer": 2}}
    client.wait(client.approve(client.wait(client.approve(run, edit=edit))))
    assert shop.sql("SELECT id FROM customer WHERE name = 'hunter2!'") == [(2,)]


def test_an_edit_cannot_move_a_redacted_filter_into_view(shop):
    client = shop.start().client()
    first = {"column": "id", "op": "eq", "value": 1}
    secret = {"column": "email", "op": "contains", "value": "sk_live_abcdef123456"}
    run = client.ask(actions=[call("delete_customer", where=[{"any": [first, secret]}])])
    moved = {"column": "name", "op": "ne", "value": "[redacted]"}
    with pytest.raises(SaysoError, match="write out"):
        client.approve(run, edit={"a1": {"where": [{"any": [first, moved]}]}})


def test_read_alone_learns_no_row_from_an_error_or_a_reason(shop):
    app = shop.app()

    @app.action(preview=True)
    def bill(ctx: Context, customer: Ref[Customer]) -> None:
        raise Refuse(f"{customer.email} is in arrears")

    client = shop.start(app).client()
    reader = Acting(principal=Principal(name="watcher", scopes={"agents:read"}))
    refused = client.ask(actions=[call("bill", customer=1)])
    run = client.ask(actions=[call("record")])
    approved = client.wait(client.approve(run, reason="c1@shop.example asked"))
    for run in (refused, approved):
        assert "c1@shop.example" in repr(run)
        assert "c1@shop.example" not in repr(app.service.get(reader, run.id, RunQuery()).result())
    assert app.service.get(reader, refused.id, RunQuery()).result().error.code == "refused"


def test_a_refused_statement_is_logged_with_its_line_and_without_values(shop, caplog):
    app = shop.app()

    @app.action(preview=True)
    def misspelt(ctx: Context) -> None:
        ctx.db.execute(text("SELECT emial FROM customer WHERE name = :n"), {"n": "TAX-0001"})

    client = shop.start(app).client()
    caplog.clear()
    run = client.ask(actions=[call("misspelt")])
    (entry,) = caplog.records
    assert (run.error.code, entry.run_id, entry.action) == ("database_error", run.id, "misspelt")
    assert "emial" in entry.error
    assert __file__ in entry.error
    assert "TAX-0001" not in repr(vars(entry))
