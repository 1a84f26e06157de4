"""A small schema, as SQL and as models."""

from datetime import datetime
from decimal import Decimal
from uuid import uuid4

from sqlalchemy import ForeignKey, Numeric
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

SHOP = """
CREATE TABLE customer (
    id SERIAL PRIMARY KEY, name VARCHAR(40) NOT NULL, email TEXT UNIQUE, tenant TEXT NOT NULL,
    tax_id TEXT, visits INTEGER NOT NULL DEFAULT 0 CONSTRAINT visits_counted CHECK (visits >= 0));
CREATE TABLE orders (
    id SERIAL PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customer ON DELETE CASCADE,
    total NUMERIC(10,2) NOT NULL, status TEXT NOT NULL DEFAULT 'new', code TEXT,
    placed TIMESTAMP DEFAULT now(), touched TIMESTAMP);
CREATE TABLE line (
    order_id INTEGER REFERENCES orders ON DELETE CASCADE ON UPDATE CASCADE, place INTEGER,
    sku TEXT NOT NULL, PRIMARY KEY (order_id, place));
CREATE TABLE note (
    id SERIAL PRIMARY KEY, customer_id INTEGER REFERENCES customer ON DELETE SET NULL, body TEXT);
INSERT INTO customer (name, email, tenant, tax_id) VALUES
    ('Ana', 'ana@a.example', 'acme', 'TAX-ANA'), ('Bo', 'bo@a.example', 'acme', 'TAX-BO'),
    ('Cy', NULL, 'acme', NULL), ('Di', 'di@b.example', 'other', 'TAX-DI');
INSERT INTO orders (customer_id, total) VALUES (1, 10), (1, 20.5), (2, 30), (4, 40);
INSERT INTO line VALUES (1, 1, 'pen'), (1, 2, 'ink'), (2, 1, 'pad'), (4, 1, 'pen');
INSERT INTO note (customer_id, body) VALUES (1, 'call back');
"""


class Base(DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customer"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    email: Mapped[str | None]
    tenant: Mapped[str] = mapped_column(default="acme")
    tax_number: Mapped[str | None] = mapped_column("tax_id")
    visits: Mapped[int] = mapped_column(server_default="0")
    orders: Mapped[list["Order"]] = relationship(back_populates="customer", passive_deletes=True)


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    customer_id: Mapped[int] = mapped_column(ForeignKey("customer.id"))
    total: Mapped[Decimal] = mapped_column(Numeric(10, 2))
    status: Mapped[str] = mapped_column(default="new")
    code: Mapped[str | None] = mapped_column(default=lambda: uuid4().hex)
    touched: Mapped[datetime | None] = mapped_column(onupdate=datetime.now)
    customer: Mapped[Customer] = relationship(back_populates="orders")
    lines: Mapped[list["Line"]] = relationship(cascade="all, delete-orphan")


class Line(Base):
    __tablename__ = "line"
    order_id: Mapped[int] = mapped_column(ForeignKey("orders.id"), primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    sku: Mapped[str]


class Note(Base):
    __tablename__ = "note"
    id: Mapped[int] = mapped_column(primary_key=True)
    customer_id: Mapped[int | None] = mapped_column(ForeignKey("customer.id"))
    body: Mapped[str | None]
