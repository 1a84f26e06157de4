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


# Each line of the ledger is copied to an audit table, and counted in a total that others share.
TRIGGERS = """
CREATE TABLE audit (id bigserial PRIMARY KEY, line jsonb, at timestamptz DEFAULT now(),
                    tx bigint DEFAULT txid_current(), port int DEFAULT inet_client_port());
CREATE TABLE total AS SELECT id, 0 AS lines FROM generate_series(0, 199) id;
ALTER TABLE total ADD PRIMARY KEY (id);
CREATE FUNCTION posted() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO audit (line) VALUES (to_jsonb(NEW));
    UPDATE total SET lines = lines + 1 WHERE id = mod(NEW.ticket, 200);
    RETURN NULL;
END $$;
CREATE TRIGGER posted AFTER INSERT ON ledger FOR EACH ROW EXECUTE FUNCTION posted()
"""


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
    """The same, through the ORM for the first part and raw SQL for the second."""
    line = {"ticket": ticket, "part": part, "decision": decision}
    if part == 1:
        ctx.db.add(Ledger(**line))
    else:
        sql = "INSERT INTO ledger (ticket, part, decision) VALUES (:ticket, :part, :decision)"
        ctx.db.execute(text(sql), line)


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
