"""What the app had before Sayso: models, sessions and its own sign-on."""

import os
import secrets
from decimal import Decimal

from fastapi import Request
from sqlalchemy import Numeric, create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, sessionmaker

engine = create_engine(os.environ.get("HELPDESK_DATABASE_URL", "sqlite:///helpdesk.db"))
Sessions = sessionmaker(engine, expire_on_commit=False)


class Base(DeclarativeBase):
    pass


class Staff(Base):
    __tablename__ = "staff"
    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    active: Mapped[bool] = mapped_column(default=True)
    key: Mapped[str] = mapped_column(unique=True, default=lambda: secrets.token_urlsafe())


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    total: Mapped[Decimal] = mapped_column(Numeric(10, 2))
    refunded: Mapped[Decimal] = mapped_column(Numeric(10, 2), default=0)


class Ticket(Base):
    __tablename__ = "ticket"
    reference: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[str]


def signed_in(request: Request) -> Staff | None:
    """A stand-in for your sign-on: a cookie that holds a member's key."""
    key = request.cookies.get("helpdesk", "")
    with Sessions() as db:
        return db.scalar(select(Staff).where(Staff.key == key, Staff.active))


def seed() -> None:
    Base.metadata.create_all(engine)
    with Sessions.begin() as db:
        db.merge(Order(id=1, total=90))
        ana = db.merge(Staff(name="ana", role="support"))
        bo = db.merge(Staff(name="bo", role="manager"))
    print(f"export ANA={ana.key} BO={bo.key}")


if __name__ == "__main__":
    seed()
