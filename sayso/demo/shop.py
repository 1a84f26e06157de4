"""The shop as a Sayso app: its tables, two actions of its own, and two policies."""

from decimal import Decimal
from pathlib import Path

from sqlalchemy import URL

from sayso import App, Context, Ref, Refuse, Ruling, Step, allow, confirm, deny
from sayso.demo.models import Customer, Order, OrderLine, Product, Refund
from sayso.demo.seed import seed

FIRST_REQUEST = "set the status to shipped for orders where status is packed"
THINGS_TO_TRY = {
    "show products where stock is under 10": "A read needs no review.",
    "refund 60 on order 2": "The shop's own action, rehearsed so that you see its rows.",
    "delete order 4": "The review shows what the foreign key takes with it.",
    "set the stock of product 6 to 20": "A policy lets stock counts through unasked.",
    "set the price of product 5 to 7.20": "The same policy refuses to halve a price.",
    "raise the price of products where stock is under 10 by 5%": "Each new price is shown.",
    "merge customer 7 into customer 1": "This action is two lines of SQL, and can be undone.",
    "total of orders by status": "The database adds them up.",
}


def refund(ctx: Context, order: Ref[Order], amount: Decimal) -> None:
    """Refund part of an order."""
    left = order.total - order.refunded
    if not 0 < amount <= left:
        raise Refuse(f"A refund on order {order.id} must be above 0 and at most {left}.")
    order.refunded += amount
    ctx.db.add(Refund(order_id=order.id, amount=amount, asked_by=ctx.requester))


def large_refunds(step: Step) -> Ruling | None:
    if step.name == "refund" and step.arguments["amount"] > 50:
        return confirm(by=["manager"], expires="1d", reason="A refund over 50 needs a manager.")
    return None


def stock_and_prices(step: Step) -> Ruling | None:
    """It rules on what would happen to the rows, however the request was worded."""
    if step.name != "update_product":
        return None
    rows = [(change.before or {}, change.after or {}) for change in step.changes]
    for before, after in rows:
        if "price" in after and Decimal(after["price"]) <= Decimal(before["price"]) / 2:
            return deny("A price may not fall by half or more at once.")
    return allow() if all(after.keys() == {"stock"} for _, after in rows) else None


def open_shop(file: Path) -> App:
    url = URL.create("sqlite", database=str(file))
    seed(url)
    app = App(database_url=url, default_confirm=confirm(expires="1d"))
    app.expose(Customer, operations=["find", "create", "update", "delete"], hide=["card_number"])
    app.expose(Product, operations=["find", "create", "update", "delete"])
    app.expose(Order, operations=["find", "update", "delete"])
    app.expose(OrderLine)
    app.expose(Refund)
    app.action(refund, preview=True)
    app.sql_action(
        "merge_customers",
        description="Move one customer's orders to another, and delete the first.",
        parameters={"drop": "customer", "keep": "customer"},
        sql=[
            "UPDATE orders SET customer_id = :keep WHERE customer_id = :drop",
            "DELETE FROM customer WHERE id = :drop AND id <> :keep",
        ],
    )
    app.policy(large_refunds)
    app.policy(stock_and_prices)
    return app
