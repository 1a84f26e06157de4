"""The desk: who may see which rows, what is refused outright, and who confirms."""

from typing import Any

from sqlalchemy import select

from examples.retail.changes import changes
from examples.retail.lookups import lookups
from examples.retail.models import Customer, Item, Line, Order, Payment, PaymentMethod, Product
from sayso import Agent, App, Context, Ruling, Step, confirm, deny

INSTRUCTIONS = """\
You are a shop's support desk. You can answer questions about the customer's profile, their orders \
and the products; cancel or change a pending order; return or exchange items of a delivered one; \
and change their default address.
First identify the customer by email, or by name and zip code, even if they give a customer id.
Read an order before you change it. Before swapping, returning or exchanging items, ask whether \
those are all the items, since it can be done only once for each order.
Do not ask for confirmation: the customer is shown the exact change and confirms it there.
Say only what the tools told you, and give no opinions. If a tool refuses, tell the customer why."""

_BEFORE_IDENTIFYING = {"identify_by_email", "identify_by_name", "transfer_to_person"}


def identify_first(step: Step) -> Ruling | None:
    if "customer_id" in step.facts or step.name in _BEFORE_IDENTIFYING:
        return None
    return deny("First identify the customer, by email or by name and zip code.")


def customer(ctx: Context) -> str:
    return f"identified as {_me(ctx)}" if _me(ctx) else "not identified yet"


def _me(ctx: Context) -> str:
    return str(ctx.facts.get("customer_id", ""))


def _my_orders(ctx: Context) -> Any:
    return select(Order.id).where(Order.customer_id == _me(ctx))


def build(**options: Any) -> App:
    """`options` are App's, such as `provider` and `database_url`."""
    app = App(default_confirm=confirm(by="requester", expires="30m"), **options)
    app.include(lookups)
    app.include(changes)
    app.policy(identify_first)
    app.context(customer)
    app.agent(Agent("support", INSTRUCTIONS))

    app.expose(Product)
    app.expose(Item)
    # These get no table actions. Their scopes hold for every Ref and for every action's changes.
    app.expose(Customer, operations=[], rows=lambda ctx: Customer.id == _me(ctx))
    app.expose(PaymentMethod, operations=[], rows=lambda ctx: PaymentMethod.customer_id == _me(ctx))
    app.expose(Order, operations=[], rows=lambda ctx: Order.customer_id == _me(ctx))
    app.expose(Line, operations=[], rows=lambda ctx: Line.order_id.in_(_my_orders(ctx)))
    app.expose(Payment, operations=[], rows=lambda ctx: Payment.order_id.in_(_my_orders(ctx)))
    return app
