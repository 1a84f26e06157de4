"""The shop's rows. Everything here is made up."""

from datetime import date, timedelta
from decimal import Decimal

from sqlalchemy import URL, create_engine
from sqlalchemy.orm import Session

from sayso.demo.models import Base, Customer, Order, OrderLine, Product, Status

_CUSTOMERS = {
    "Badger Bakery": "Mossy Hollow",
    "Otter Ferries": "Reed Bank",
    "Owl Night School": "Old Oak",
    "Hedgehog Hardware": "Mossy Hollow",
    "Heron Surveying": "Reed Bank",
    "Mole Tunnelling": "Underhill",
    "Badgers Bakery": "Mossy Hollow",  # The first customer has signed up twice.
}
_PRODUCTS = {
    "Acorn teapot": ("34.00", 12),
    "Moonlight oolong": ("9.50", 80),
    "Bramble breakfast tea": ("6.25", 140),
    "Thimble cups": ("18.00", 4),
    "Copper kettle": ("72.00", 7),
    "Toadstool tea cosy": ("14.75", 0),
}
# The customer, the status, and quantities by product.
_ORDERS: list[tuple[int, Status, dict[int, int]]] = [
    (1, "delivered", {1: 1, 3: 4}),
    (2, "delivered", {5: 2, 2: 3}),
    (3, "shipped", {2: 6}),
    (4, "cancelled", {6: 1, 4: 1}),
    (7, "packed", {3: 10}),
    (5, "packed", {1: 1, 4: 2}),
    (6, "packed", {5: 1}),
    (2, "new", {2: 2, 3: 2}),
]


def seed(url: URL) -> None:
    engine = create_engine(url)
    Base.metadata.create_all(engine)
    with Session(engine) as db, db.begin():
        for n, (name, city) in enumerate(_CUSTOMERS.items(), 1):
            email = f"hello@{name.lower().replace(' ', '-')}.example"
            db.add(Customer(id=n, name=name, email=email, city=city, card_number=f"{n:016}"))
        prices = {}
        for n, (name, (price, stock)) in enumerate(_PRODUCTS.items(), 1):
            prices[n] = Decimal(price)
            db.add(Product(id=n, name=name, price=prices[n], stock=stock))
        for n, (customer, status, lines) in enumerate(_ORDERS, 1):
            day = date.today() - timedelta(days=len(_ORDERS) - n)
            total = sum(prices[product] * count for product, count in lines.items())
            db.add(Order(id=n, customer_id=customer, placed_on=day, status=status, total=total))
            db.add_all(OrderLine(order_id=n, product_id=p, quantity=q) for p, q in lines.items())
    engine.dispose()
