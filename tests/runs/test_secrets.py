"""Secrets and hidden columns reach no provider, event, stream, log, error or audit entry."""

import logging

from sayso import Context, Ref, Refuse
from tests.support.shop import Customer, Script, call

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


def test_the_digest_changes_with_a_redacted_value(shop):
    client = shop.start().client()
    run = client.ask(actions=[call("record", note="password: first-one")])
    edited = client.wait(client.approve(run, edit={"a1": {"note": "password: second-one"}}))
    assert run.review.actions == edited.review.actions
    assert run.review.seal != edited.review.seal
