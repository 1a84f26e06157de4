"""Filling the shop: with a tiny sample, or with the retail db.json of tau2-bench."""

import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from examples.retail.models import (
    Base,
    Customer,
    Item,
    Line,
    Order,
    Payment,
    PaymentMethod,
    Product,
)


def fill(engine: Engine, rows: Iterable[Base]) -> None:
    Base.metadata.create_all(engine)
    with Session(engine) as db, db.begin():
        db.add_all(rows)


def sample() -> Iterator[Base]:
    """Two customers, each with a pending order (W101, W201) and a delivered one (W102, W202)."""
    variants = {
        "Kettle": [("steel", 30, True), ("copper", 45, True), ("glass", 35, False)],
        "Lamp": [("white", 20, True), ("black", 24, True)],
    }
    for name, choices in variants.items():
        items = [
            Item(
                id=f"{name.lower()}-{look}", options={"look": look}, price=price, available=stocked
            )
            for look, price, stocked in choices
        ]
        yield Product(id=name.lower(), name=name, items=items)
    for n, last_name in enumerate(("One", "Two"), 1):
        address = {"street": f"{n} High Street", "unit": "", "city": "Springfield", "state": "IL"}
        address |= {"zip": f"6270{n}", "country": "USA"}
        card = PaymentMethod(id=f"card-{n}", kind="credit_card", brand="visa", last_four=f"000{n}")
        orders = [
            Order(
                id=f"W{n}0{place}",
                status=status,
                lines=[
                    Line(item_id="kettle-steel", price=30),
                    Line(item_id="lamp-white", price=20),
                ],
                payments=[Payment(method=card, amount=50)],
                **address,
            )
            for place, status in enumerate(("pending", "delivered"), 1)
        ]
        others = [
            PaymentMethod(id=f"gift-{n}", kind="gift_card", balance=10),
            PaymentMethod(id=f"paypal-{n}", kind="paypal"),
        ]
        yield Customer(
            id=f"customer-{n}",
            first_name="Customer",
            last_name=last_name,
            email=f"{last_name.lower()}@shop.example",
            payment_methods=[card, *others],
            orders=orders,
            **address,
        )


def tau2(path: Path) -> Iterator[Base]:
    shop = json.loads(path.read_bytes(), parse_float=Decimal)
    for id, product in shop["products"].items():
        items = [
            Item(id=key, options=item["options"], available=item["available"], price=item["price"])
            for key, item in product["variants"].items()
        ]
        yield Product(id=id, name=product["name"], items=items)
    for id, user in shop["users"].items():
        methods = [
            PaymentMethod(kind=method.pop("source"), **method)
            for method in user["payment_methods"].values()
        ]
        address = tau2_address(user["address"])
        yield Customer(
            id=id, email=user["email"], payment_methods=methods, **user["name"], **address
        )
    for id, order in shop["orders"].items():
        yield Order(
            id=id,
            customer_id=order["user_id"],
            status=order["status"],
            tracking=[code for parcel in order["fulfillments"] for code in parcel["tracking_id"]],
            lines=[Line(item_id=item["item_id"], price=item["price"]) for item in order["items"]],
            payments=[
                Payment(
                    method_id=entry["payment_method_id"],
                    amount=entry["amount"] * (-1 if entry["transaction_type"] == "refund" else 1),
                )
                for entry in order["payment_history"]
            ],
            **tau2_address(order["address"]),
        )


def tau2_address(given: dict[str, Any]) -> dict[str, str]:
    same = {name: given[name] for name in ("city", "state", "zip", "country")}
    return {"street": given["address1"], "unit": given["address2"], **same}
