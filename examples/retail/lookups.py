"""What the model may read, and how the desk learns who the customer is."""

from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, func, select

from examples.retail.models import Customer, Order, Product
from sayso import Context, Feature, Ref, Refuse

lookups = Feature("look-ups")


@lookups.lookup
def identify_by_email(ctx: Context, email: str) -> dict[str, str]:
    """Find out who the customer is from their email address."""
    return _identify(ctx, _is(Customer.email, email))


@lookups.lookup
def identify_by_name(ctx: Context, first_name: str, last_name: str, zip: str) -> dict[str, str]:
    """Find out who the customer is from their name and zip code."""
    name = _is(Customer.first_name, first_name), _is(Customer.last_name, last_name)
    return _identify(ctx, *name, _is(Customer.zip, zip))


def _is(column: Any, typed: str) -> ColumnElement[bool]:
    return func.lower(column) == func.lower(typed.strip())


def _identify(ctx: Context, *conditions: ColumnElement[bool]) -> dict[str, str]:
    found = ctx.db.scalars(select(Customer.id).where(*conditions).limit(2)).all()
    if len(found) != 1:
        raise Refuse("Those details do not match exactly one customer.")
    # Only app code sets a fact, so a model cannot claim to have identified someone.
    if ctx.facts.setdefault("customer_id", found[0]) != found[0]:
        raise Refuse("A conversation serves one customer, and this one already has its customer.")
    return {"customer_id": found[0]}


@lookups.lookup
def get_profile(ctx: Context) -> dict[str, Any]:
    """The customer's address, payment methods and orders."""
    customer = ctx.db.get_one(Customer, ctx.facts["customer_id"])
    return {
        "customer": customer,
        "payment_methods": customer.payment_methods,
        "orders": [{"id": order.id, "status": order.status} for order in customer.orders],
    }


@lookups.lookup
def get_order(ctx: Context, order: Ref[Order]) -> dict[str, Any]:
    """An order's status, address, items and payments."""
    items = [
        {
            "item_id": line.item_id,
            "product_id": line.item.product_id,
            "name": line.item.product.name,
            "options": line.item.options,
            "price": line.price,
        }
        for line in order.lines
    ]
    return {"order": order, "items": items, "payments": order.payments}


@lookups.lookup
def get_product(ctx: Context, product: Ref[Product]) -> dict[str, Any]:
    """A product with each of its items: options, price and whether it is available."""
    return {"product": product, "items": product.items}


@lookups.lookup
def add_up(ctx: Context, amounts: list[Decimal]) -> Decimal:
    """The exact sum of some amounts. Give a negative amount to subtract it."""
    return sum(amounts, Decimal())
