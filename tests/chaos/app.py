"""The app that the chaos run's workers and server load. Its limits are the defaults."""

import os
import time
from pathlib import Path

import psycopg
from sqlalchemy import insert, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from sayso import App, Call, Context, NotDelivered, Reply, allow, confirm
from tests.chaos import guards
from tests.chaos.tickets import batch_for


class Base(DeclarativeBase):
    pass


class Ledger(Base):
    """Nothing but the key is unique, so a second commit shows as a second row."""

    __tablename__ = "ledger"
    id: Mapped[int] = mapped_column(primary_key=True)
    ticket: Mapped[int]
    part: Mapped[int]
    decision: Mapped[str]


class Cell(Base):
    __tablename__ = "cell"
    ticket: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    decision: Mapped[str | None]


class Mail(Base):
    """The outside world, as far as effects go."""

    __tablename__ = "mail"
    id: Mapped[int] = mapped_column(primary_key=True)
    ticket: Mapped[int]


class Model:
    async def propose(self, prompt):
        intent = prompt.messages[-1].text
        return Reply(calls=[Call(**call) for call in batch_for(intent)])


def send_mail(ticket: int) -> None:
    try:
        outside = psycopg.connect(os.environ["SAYSO_DATABASE_URL"], autocommit=True)
    except psycopg.OperationalError as error:
        raise NotDelivered from error
    with outside:
        outside.execute("INSERT INTO mail (ticket) VALUES (%s)", [ticket])


def post(ctx: Context, ticket: int, part: int, decision: str, mail: bool = False) -> None:
    """Write a line in the ledger."""
    ctx.db.execute(insert(Ledger), {"ticket": ticket, "part": part, "decision": decision})
    if ticket % 10 == 0:
        time.sleep(0.05)  # so that faults find transactions open
    if mail:
        ctx.after_commit(send_mail, ticket=ticket)


def post_previewed(ctx: Context, ticket: int, part: int, decision: str) -> None:
    """The same, through the ORM."""
    ctx.db.add(Ledger(ticket=ticket, part=part, decision=decision))


def stall(ctx: Context, file: str, decision: str) -> None:
    """The first worker to get here leaves its process id, and waits to be killed."""
    ctx.db.execute(text("SELECT 1"))
    if not Path(file).exists():
        Path(file).write_text(f"{os.getpid()}\n")
        time.sleep(50)


def rule(step):
    given = step.arguments.get("values") or step.arguments.get("set") or step.arguments
    if given["decision"] == "allow":
        return allow()
    return confirm(expires="3s" if given["decision"] == "expire" else "1h")


def build(**options):
    app = App(provider=Model(), **options)
    app.expose(Ledger, operations=["create"], shared=True)
    app.expose(Cell, operations=["update"], shared=True)
    app.action(post)
    app.action(post_previewed, preview=True)
    app.action(stall)
    app.policy(rule)
    return app


if without := os.environ.get("CHAOS_WITHOUT"):
    guards.REMOVALS[without]()
app = build()
