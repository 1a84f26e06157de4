"""Catalogs to parse against, and a short notation for the calls that come back."""

import asyncio
from datetime import date
from decimal import Decimal
from typing import Literal

from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from sayso_core.actions.catalog import Action
from sayso_core.actions.refs import Ref
from sayso_core.actions.signatures import action_from
from sayso_core.actions.tables import ColumnInfo, TableInfo
from sayso_core.models.providers import Message, Prompt
from sayso_workers.providers.local import Local

EVERYTHING = ("find", "create", "update", "delete")


def column(spec):
    """`name[:type][!][>parent]`, where `!` is required and a type with `/` lists choices."""
    spec, _, parent = spec.partition(">")
    name, _, type = spec.rstrip("!").partition(":")
    choices = tuple(type.split("/")) if "/" in type else ()
    return ColumnInfo(
        name,
        "enum" if choices else type or ("integer" if parent else "text"),
        nullable=not spec.endswith("!"),
        required=spec.endswith("!"),
        choices=choices,
        references=parent or None,
    )


def table(name, columns, *, key=1, label=(), aliases=(), operations=EVERYTHING):
    columns = tuple(column(spec.strip()) for spec in columns.split(","))
    info = TableInfo(
        name, columns, tuple(c.name for c in columns[:key]), operations, aliases, label
    )
    return tuple(
        Action(
            name=f"{operation}_{name}",
            description="",
            kind="read" if operation == "find" else "write",
            parameters={},
            validate=None,
            summarize=None,
            version="",
            table=info,
            operation=operation,
        )
        for operation in operations
    )


MUSIC = (
    *table(
        "Customer",
        "CustomerId:integer, FirstName!, LastName!, Company, Address, City, State, Country,"
        "PostalCode, Phone, Email!, SupportRepId>Employee",
        label=("FirstName", "LastName"),
        aliases=("client",),
    ),
    *table(
        "Employee",
        "EmployeeId:integer, LastName!, FirstName!, Title, ReportsTo>Employee, BirthDate:date,"
        "HireDate:date, Phone",
        label=("FirstName", "LastName"),
    ),
    *table("Artist", "ArtistId:integer, Name", label=("Name",)),
    *table("Genre", "GenreId:integer, Name", label=("Name",)),
    *table("Album", "AlbumId:integer, Title!, ArtistId!>Artist", label=("Title",)),
    *table(
        "Track",
        "TrackId:integer, Name!, AlbumId>Album, GenreId>Genre, Composer, Milliseconds:integer!,"
        "UnitPrice:decimal!",
        label=("Name",),
    ),
    *table("Playlist", "PlaylistId:integer, Name", label=("Name",)),
    *table("PlaylistTrack", "PlaylistId!>Playlist, TrackId!>Track", key=2),
    *table(
        "Invoice",
        "InvoiceId:integer, CustomerId!>Customer, InvoiceDate:datetime!, BillingCity,"
        "BillingCountry, Total:decimal!",
    ),
    *table(
        "InvoiceLine",
        "InvoiceLineId:integer, InvoiceId!>Invoice, TrackId!>Track, UnitPrice:decimal!,"
        "Quantity:integer!",
    ),
)


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)


class Account(Base):
    __tablename__ = "accounts"
    id: Mapped[int] = mapped_column(primary_key=True)


class Product(Base):
    __tablename__ = "products"
    sku: Mapped[str] = mapped_column(primary_key=True)


class Seat(Base):
    __tablename__ = "seats"
    line: Mapped[str] = mapped_column(primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)


def refund(ctx, order: Ref[Order], amount: Decimal, reason: str | None = None): ...
def cancel_order(ctx, order: Ref[Order], notify: bool = False): ...
def ship_orders(ctx, orders: list[Ref[Order]], speed: Literal["standard", "next_day"]): ...
def transfer(ctx, source: Ref[Account], target: Ref[Account], amount: Decimal): ...
def merge_accounts(ctx, drop: Ref[Account], keep: Ref[Account]): ...
def adjust_stock(ctx, product: Ref[Product], delta: int): ...
def extend_trial(ctx, account: Ref[Account], days: int): ...
def add_note(ctx, order: Ref[Order], text: str): ...
def reschedule(ctx, order: Ref[Order], day: date): ...
def recall(ctx, product: Ref[Product], reason: Literal["made by mistake", "not safe"]): ...
def book_seat(ctx, seat: Ref[Seat]): ...
def order_status(ctx, order_id: int): ...
def open_settings(): ...
def go_to(page: str): ...


SHOP = (
    *table(
        "orders",
        "id:integer, user_id>users, status:pending/paid/shipped/on_hold, total:decimal, notes,"
        "created_at:datetime, shipped_at:datetime",
        operations=("find", "update"),
    ),
    *table(
        "users",
        "id:integer, name!, email, backup_phone, password, is_active:boolean, age:integer,"
        "credit_cents:integer",
        label=("name",),
    ),
    *table(
        "products", "sku, name!, price:decimal, stock:integer, url, tags:array", label=("name",)
    ),
    *table("payment", "paid_on:date, payment_id:integer", key=2),
    *table("categories", "id:integer, name!", label=("name",)),
    *table("people", "id:uuid, name", label=("name",)),
    *table("Order Details", "Order ID:integer, Line:integer, group, from", key=2),
    *(
        action_from(function, kind="write")
        for function in (ship_orders, transfer, adjust_stock, extend_trial, add_note, reschedule)
    ),
    action_from(merge_accounts, kind="write"),
    action_from(refund, kind="write", aliases=["give money back"]),
    action_from(cancel_order, kind="write"),
    action_from(recall, kind="write"),
    action_from(book_seat, kind="write"),
    action_from(order_status, kind="read"),
    action_from(open_settings, kind="command"),
    action_from(go_to, kind="command"),
)

LOCAL = Local()


def prompt(intent, actions, earlier=(), **more):
    """`earlier` holds the requests that were answered with a question."""
    messages = []
    for text in earlier:
        messages += [
            Message(role="user", text=text),
            Message(role="assistant", text="?", question=True),
        ]
    messages.append(Message(role="user", text=intent))
    return Prompt(intent=intent, messages=messages, actions=actions, **more)


def ask(intent, actions=MUSIC, earlier=(), **more):
    return asyncio.run(LOCAL.propose(prompt(intent, actions, earlier, **more)))


def brief(reply):
    """The calls on one line, or the question."""
    return "; ".join(map(_brief_call, reply.calls)) or f"? {reply.question}"


def _brief_call(call):
    parts = [call.name]
    for name, value in call.arguments.items():
        if name == "where":
            parts += [
                f"[{c['column']} {c['op']}{' ' + repr(c['value']) if 'value' in c else ''}]"
                for c in value
            ]
        elif name in ("set", "values"):
            parts += [f"{key}={item!r}" for key, item in value.items()]
        elif name == "order_by":
            parts += [f"by {order['column']} {order['direction']}" for order in value]
        elif name == "adjust":
            parts += [f"{each['column']} {each['op']} {each['value']}" for each in value]
        elif name == "measures":
            parts += [f"{each['op']}({each.get('column', '')})" for each in value]
        else:
            parts.append(f"{name}={value!r}")
    return " ".join(parts)
