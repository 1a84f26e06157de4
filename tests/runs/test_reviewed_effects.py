"""An effect is reviewed with its arguments, and commits only as it was reviewed."""

import pytest
from sqlalchemy import select, text

from sayso import Context, deny
from tests.control.support import caller
from tests.support.shop import Customer, Entry, Order, call, eventually

SENT = []


def transfer(to: str, amount: int, note: str = ""):
    SENT.append((to, amount, note))


def announce(entry_id: int, copies: int, subject: str):
    SENT.append((entry_id, copies, subject))


def pay_out(ctx: Context) -> None:
    """It reads rows that it is not handed, so no reviewed row covers what it pays."""
    email = ctx.db.scalar(select(Customer.email).filter_by(id=1))
    total = ctx.db.scalar(select(Order.total).filter_by(id=1))
    ctx.db.add(Entry(note="paid"))
    if total:
        ctx.after_commit(transfer, to=email, amount=int(total))


def write_entry(ctx: Context) -> None:
    ctx.db.add(entry := Entry(note="new"))
    ctx.db.flush()
    ctx.after_commit(announce, entry_id=entry.id, copies=1, subject=f"Entry {entry.id} is in")


def only_pay(ctx: Context) -> None:
    customer = ctx.db.get(Customer, 1)
    ctx.after_commit(transfer, to=customer.email, amount=5, note=f"Tax id {customer.tax_id}")


@pytest.fixture
def app(shop):
    SENT.clear()
    app = shop.app()
    for action in (pay_out, write_entry, only_pay):
        app.action(action, preview=True)
    app.effect(transfer)
    app.effect(announce)
    return app


def effects(run):
    return [effect.model_dump() for effect in run.review.effects]


def test_other_arguments_at_commit_open_a_new_review(shop, app):
    client = shop.start(app).client()
    run = client.ask(actions=[call("pay_out")])
    first = {"name": "transfer", "arguments": {"to": "c1@shop.example", "amount": 100}}
    assert effects(run) == [first]
    shop.sql("UPDATE orders SET total = 9020 WHERE id = 1")
    again = client.wait(client.approve(run), until_ended=False)
    assert (again.state, SENT, shop.ledger()) == ("parked", [], [])
    assert again.review.differences == ("The effect transfer would get another amount.",)
    assert again.review.effects[0].arguments["amount"] == 9020
    assert client.wait(client.approve(again)).state == "executed"
    eventually(lambda: SENT == [("c1@shop.example", 9020, "")])


@pytest.mark.parametrize(("reviewed", "then"), [(0, 100), (100, 0)])
def test_an_effect_that_appears_or_goes_opens_a_new_review(shop, app, reviewed, then):
    client = shop.start(app).client()
    shop.sql("UPDATE orders SET total = :total WHERE id = 1", total=reviewed)
    run = client.ask(actions=[call("pay_out")])
    shop.sql("UPDATE orders SET total = :total WHERE id = 1", total=then)
    again = client.wait(client.approve(run), until_ended=False)
    assert (again.state, len(again.review.effects), SENT) == ("parked", bool(then), [])


def test_the_digest_covers_the_arguments(shop, app):
    review = shop.start(app).client().ask(actions=[call("pay_out")]).review
    other = review.effects[0].model_copy(update={"arguments": {"to": "x", "amount": 100}})
    assert review.model_copy(update={"effects": (other,)}).compute_digest() != review.digest


def test_a_policy_rules_on_an_effects_arguments(shop, app):
    app.policy(lambda s: deny("Too much.") if s.effects[0].arguments["amount"] > 50 else None)
    client = shop.start(app).client()
    assert client.ask(actions=[call("pay_out")]).error.code == "denied"
    assert client.ask(actions=[call("only_pay")]).state == "parked"


def test_only_a_new_rows_key_shows_as_generated(shop, app):
    client = shop.start(app).client()
    run = client.ask(actions=[call("write_entry")])
    shown = {"entry_id": "<generated>", "copies": 1, "subject": "Entry <generated> is in"}
    assert run.review.effects[0].arguments == shown
    shop.sql("INSERT INTO ledger (note) VALUES ('another')")
    assert client.wait(client.approve(run), until_ended=False).state == "executed"
    [(key,)] = shop.sql("SELECT id FROM ledger WHERE note = 'new'")
    eventually(lambda: [(key, 1, f"Entry {key} is in")] == SENT)


def test_an_effect_alone_is_reviewed_without_hidden_values_or_to_mere_readers(shop, app):
    run = shop.start(app).client().ask(actions=[call("only_pay")])
    assert run.state == "parked" and "TAX-0001" not in run.model_dump_json()
    assert effects(caller(app, "bo", "read").get(run)) == [{"name": "transfer", "arguments": {}}]


def test_a_hidden_value_that_a_query_read_is_not_shown_in_an_effect(shop, app):
    @app.action(preview=True)
    def report(ctx: Context) -> None:
        """Tell the tax office."""
        first = ctx.db.scalar(text("SELECT tax_id FROM customer WHERE id = 1"))
        second = ctx.db.scalar(select(Customer.tax_id).filter_by(id=2))
        ctx.after_commit(transfer, to="office", amount=5, note=f"For {first} and {second}")

    run = shop.start(app).client().ask(actions=[call("report")])
    assert run.review.effects[0].arguments["note"] == "For [redacted] and [redacted]"
