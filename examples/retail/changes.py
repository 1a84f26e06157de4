"""What a customer may change. Each action is rehearsed, so the customer confirms its real rows."""

import logging
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from examples.retail.models import Customer, HasAddress, Item, Line, Order, Payment, PaymentMethod
from sayso import Context, Feature, Ref, Refuse

changes = Feature("changes")
log = logging.getLogger("retail")

Text = Annotated[str, Field(min_length=1, max_length=200)]


class Address(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    street: Text
    unit: str = Field("", max_length=200)
    city: Text
    state: Text
    zip: Text
    country: Text

    def write_on(self, row: HasAddress) -> None:
        if all(getattr(row, name) == value for name, value in self):
            raise Refuse("That is already the address.")
        for name, value in self:
            setattr(row, name, value)


@changes.action(preview=True, summary="Cancel the order {order} ({reason})")
def cancel_order(
    ctx: Context, order: Ref[Order], reason: Literal["no longer needed", "ordered by mistake"]
) -> None:
    """Cancel a pending order and refund it: a gift card at once, others in 5 to 7 business days."""
    _require(order, "pending", "cancelled")
    order.status, order.cancel_reason = "cancelled", reason
    for method, paid in _paid(order).items():
        _charge(order, method, -paid)


@changes.action(preview=True, summary="Send the order {order} to another address")
def change_order_address(ctx: Context, order: Ref[Order], address: Address) -> None:
    """Change where a pending order goes. Do this before changing its items."""
    _require(order, "pending", "changed")
    address.write_on(order)


@changes.action(preview=True, summary="Pay for the order {order} with {method}")
def change_order_payment(ctx: Context, order: Ref[Order], method: Ref[PaymentMethod]) -> None:
    """Pay for a pending order with another payment method, and refund the first."""
    _require(order, "pending", "changed")
    paid = _paid(order)
    if method in paid:
        raise Refuse("The order is already paid with that method. Choose a different one.")
    _charge(order, method, sum(paid.values(), Decimal()))
    for earlier, amount in paid.items():
        _charge(order, earlier, -amount)


@changes.action(preview=True, summary="Change items of the order {order}")
def change_order_items(
    ctx: Context,
    order: Ref[Order],
    item_ids: list[str],
    new_items: list[Ref[Item]],
    method: Ref[PaymentMethod],
) -> None:
    """Swap items of a pending order for other variants; `method` settles the difference.

    After this the order can be neither changed nor cancelled, so collect every swap first.
    """
    _require(order, "pending", "changed")
    swaps = _swaps(order, item_ids, new_items)
    _charge(order, method, _difference(swaps))
    for line, item in swaps:
        line.item, line.price = item, item.price
    order.status = "pending (items changed)"


@changes.action(preview=True, summary="Return items of the order {order}")
def return_items(
    ctx: Context, order: Ref[Order], item_ids: list[str], method: Ref[PaymentMethod]
) -> None:
    """Start a return from a delivered order. It can be done once, so collect every item first."""
    _require(order, "delivered", "returned")
    if method not in _paid(order) and method.kind != "gift_card":
        raise Refuse("A refund goes to the original payment method or to a gift card.")
    lines = _lines(order, item_ids)
    _await_parcel(ctx, order, lines, method, -sum((line.price for line in lines), Decimal()))
    order.status = "return requested"


@changes.action(preview=True, summary="Exchange items of the order {order}")
def exchange_items(
    ctx: Context,
    order: Ref[Order],
    item_ids: list[str],
    new_items: list[Ref[Item]],
    method: Ref[PaymentMethod],
) -> None:
    """Exchange items of a delivered order for other variants; `method` settles the difference.

    It can be done once, so collect every item first.
    """
    _require(order, "delivered", "exchanged")
    swaps = _swaps(order, item_ids, new_items)
    _check_covers(method, _difference(swaps))
    for line, item in swaps:
        line.replacement_id = item.id
    _await_parcel(ctx, order, [line for line, _ in swaps], method, _difference(swaps))
    order.status = "exchange requested"


@changes.action(preview=True, summary="Change your default address")
def change_default_address(ctx: Context, address: Address) -> None:
    """Change the address in the customer's profile. Existing orders keep theirs."""
    address.write_on(ctx.db.get_one(Customer, ctx.facts["customer_id"]))


@changes.command
def transfer_to_person(summary: str) -> None:
    """Hand the conversation to a person, only when no other tool can serve the request."""


@changes.effect(idempotent=True)
def mail_return_label(order_id: str) -> None:
    """Runs after the commit. A real shop would call its mail service here."""
    log.info("A return label for the order %s is on its way.", order_id)


def _require(order: Order, status: str, done: str) -> None:
    if order.status != status:
        raise Refuse(f"Only a {status} order can be {done}, and {order.id} is {order.status}.")


def _paid(order: Order) -> dict[PaymentMethod, Decimal]:
    """What each method has paid, after refunds."""
    net: dict[PaymentMethod, Decimal] = {}
    for payment in order.payments:
        net[payment.method] = net.get(payment.method, Decimal()) + payment.amount
    return {method: amount for method, amount in net.items() if amount > 0}


def _check_covers(method: PaymentMethod, amount: Decimal) -> None:
    if method.balance is not None and method.balance < amount:
        raise Refuse(f"The gift card holds {method.balance}, which does not cover {amount}.")


def _charge(order: Order, method: PaymentMethod, amount: Decimal) -> None:
    _check_covers(method, amount)
    if method.balance is not None:
        method.balance -= amount
    if amount:
        order.payments.append(Payment(method=method, amount=amount))


def _lines(order: Order, item_ids: Sequence[str]) -> list[Line]:
    """An item that was ordered twice can be named twice."""
    if not item_ids:
        raise Refuse("Name at least one item.")
    left, chosen = list(order.lines), []
    for item_id in item_ids:
        if (line := next((line for line in left if line.item_id == item_id), None)) is None:
            raise Refuse(f"The order does not hold the item {item_id}, or not that many of it.")
        left.remove(line)
        chosen.append(line)
    return chosen


def _swaps(order: Order, item_ids: Sequence[str], new: Sequence[Item]) -> list[tuple[Line, Item]]:
    if len(item_ids) != len(new):
        raise Refuse("Give one new item for each old one, in the same order.")
    swaps = list(zip(_lines(order, item_ids), new, strict=True))
    for line, item in swaps:
        if item.product_id != line.item.product_id:
            raise Refuse(f"A {line.item.product.name} can only be swapped for another of its kind.")
        if item.id == line.item_id:
            raise Refuse(f"The item {item.id} can only be swapped for a different variant.")
        if not item.available:
            raise Refuse(f"The item {item.id} is not available.")
    return swaps


def _difference(swaps: Sequence[tuple[Line, Item]]) -> Decimal:
    return sum((item.price - line.price for line, item in swaps), Decimal())


def _await_parcel(
    ctx: Context, order: Order, lines: Sequence[Line], method: PaymentMethod, amount: Decimal
) -> None:
    for line in lines:
        line.coming_back = True
    order.settle_with, order.amount_to_settle = method.id, amount
    ctx.after_commit(mail_return_label, order_id=order.id)
