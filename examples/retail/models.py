"""The shop's tables. Nothing here knows about Sayso."""

from decimal import Decimal
from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, CheckConstraint, ForeignKey, Numeric
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

Key = Annotated[str, mapped_column(primary_key=True)]


class Base(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        Decimal: Numeric(10, 2),
        dict[str, str]: JSON,
        list[str]: JSON,
    }


class HasAddress:
    street: Mapped[str]
    unit: Mapped[str]
    city: Mapped[str]
    state: Mapped[str]
    zip: Mapped[str]
    country: Mapped[str]


class Customer(HasAddress, Base):
    __tablename__ = "customer"
    id: Mapped[Key]
    first_name: Mapped[str]
    last_name: Mapped[str]
    email: Mapped[str] = mapped_column(index=True)
    payment_methods: Mapped[list["PaymentMethod"]] = relationship(order_by="PaymentMethod.id")
    orders: Mapped[list["Order"]] = relationship(order_by="Order.id")


class PaymentMethod(Base):
    __tablename__ = "payment_method"
    __table_args__ = (CheckConstraint("balance >= 0", name="balance_is_never_negative"),)
    id: Mapped[Key]
    customer_id: Mapped[str] = mapped_column(ForeignKey("customer.id"), index=True)
    kind: Mapped[str]  # credit_card, paypal or gift_card
    brand: Mapped[str | None]
    last_four: Mapped[str | None]
    balance: Mapped[Decimal | None]  # only a gift card has one


class Product(Base):
    __tablename__ = "product"
    id: Mapped[Key]
    name: Mapped[str]
    items: Mapped[list["Item"]] = relationship(back_populates="product", order_by="Item.id")


class Item(Base):
    """One variant of a product, such as the blue kettle."""

    __tablename__ = "item"
    id: Mapped[Key]
    product_id: Mapped[str] = mapped_column(ForeignKey("product.id"), index=True)
    options: Mapped[dict[str, str]]
    available: Mapped[bool]
    price: Mapped[Decimal]
    product: Mapped[Product] = relationship(back_populates="items")


class Order(HasAddress, Base):
    __tablename__ = "orders"
    id: Mapped[Key]
    customer_id: Mapped[str] = mapped_column(ForeignKey("customer.id"), index=True)
    status: Mapped[str]
    tracking: Mapped[list[str]] = mapped_column(default=list)
    cancel_reason: Mapped[str | None]
    # For a return or an exchange, which is settled when the parcel comes back.
    settle_with: Mapped[str | None] = mapped_column(ForeignKey("payment_method.id"))
    amount_to_settle: Mapped[Decimal | None]  # negative when the shop owes it
    lines: Mapped[list["Line"]] = relationship(order_by="Line.id")
    payments: Mapped[list["Payment"]] = relationship(order_by="Payment.id")


class Line(Base):
    __tablename__ = "order_line"
    id: Mapped[int] = mapped_column(primary_key=True)
    order_id: Mapped[str] = mapped_column(ForeignKey("orders.id"), index=True)
    item_id: Mapped[str] = mapped_column(ForeignKey("item.id"))
    price: Mapped[Decimal]
    coming_back: Mapped[bool] = mapped_column(default=False)
    replacement_id: Mapped[str | None] = mapped_column(ForeignKey("item.id"))
    item: Mapped[Item] = relationship(foreign_keys=item_id)


class Payment(Base):
    __tablename__ = "payment"
    id: Mapped[int] = mapped_column(primary_key=True)
    order_id: Mapped[str] = mapped_column(ForeignKey("orders.id"), index=True)
    method_id: Mapped[str] = mapped_column(ForeignKey("payment_method.id"))
    amount: Mapped[Decimal]  # a refund is negative
    method: Mapped[PaymentMethod] = relationship()
