"""A small shop that the tests run Sayso on."""

import threading
import time
from contextlib import closing
from decimal import Decimal

import psycopg
from sqlalchemy import CheckConstraint, ForeignKey, Numeric, create_engine, text
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from sayso import App, Call, Context, Limits, Ref, Refuse, Reply
from sayso_changes import triggers
from sayso_storage.database import Database
from sayso_storage.drivers import parse_url
from sayso_storage.record.migrations import migration_sql

# Short, so that recovery is quick. No test depends on how long anything takes.
QUICK = {"poll": 0.05, "sweep": 0.05, "claim": 4}


class Base(DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customer"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    email: Mapped[str] = mapped_column(unique=True)
    tax_id: Mapped[str | None]
    password: Mapped[str | None]


class Order(Base):
    __tablename__ = "orders"
    __table_args__ = (CheckConstraint("refunded <= total", name="refund_within_total"),)
    id: Mapped[int] = mapped_column(primary_key=True)
    customer_id: Mapped[int] = mapped_column(ForeignKey("customer.id", ondelete="CASCADE"))
    total: Mapped[Decimal] = mapped_column(Numeric(10, 2))
    refunded: Mapped[Decimal] = mapped_column(Numeric(10, 2), default=0)


class Entry(Base):
    """It has no unique column but its key, so a second commit would show as a second row."""

    __tablename__ = "ledger"
    id: Mapped[int] = mapped_column(primary_key=True)
    note: Mapped[str]


def refund(ctx: Context, order: Ref[Order], amount: Decimal) -> None:
    """Refund part of an order."""
    if amount <= 0:
        raise Refuse("A refund must be more than nothing.")
    order.refunded += amount


def record(ctx: Context, note: str = "noted") -> None:
    """Write a line in the ledger."""
    ctx.db.execute(text("INSERT INTO ledger (note) VALUES (:note)"), {"note": note})


def call(name, /, **arguments):
    return Call(name=name, arguments=arguments)


def set_email(id, email):
    where = [{"column": "id", "op": "in" if isinstance(id, list) else "eq", "value": id}]
    return call("update_customer", where=where, set={"email": email})


class Script:
    """A provider that gives its replies in turn, and keeps the prompts."""

    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []

    async def propose(self, prompt):
        self.prompts.append(prompt)
        reply = self.replies.pop(0)
        return Reply(calls=[reply]) if isinstance(reply, Call) else reply


class Gate:
    """Holds an action or failpoint where it is until the test lets it go."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self):
        self.reached.set()
        assert self.opened.wait(60)

    def wait(self):
        assert self.reached.wait(60)


def eventually(condition, seconds=60):
    """For what gives no signal, such as a sweeper's repair. Returns the first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Shop:
    def __init__(self, database_url, redis_url):
        self.database_url, self.redis_url = database_url, redis_url
        self.engine = create_engine(parse_url(database_url))
        self.apps, self._may_migrate = [], True
        Base.metadata.create_all(self.engine)
        with Session(self.engine) as db, db.begin():
            for n in range(1, 6):
                db.add(
                    Customer(name=f"Customer {n}", email=f"c{n}@shop.example", tax_id=f"TAX-000{n}")
                )
            db.flush()
            db.add_all(Order(customer_id=n, total=100 * n) for n in range(1, 6))

    def go_through(self, pooler):
        """From now on apps use the pooler, and a role with the grants of `migrate --sql`."""
        with closing(Database(self.database_url)) as database:
            script = migration_sql(database, pooler.ROLE) + triggers.script(database, None)
        rights = "SELECT, INSERT, UPDATE, DELETE"
        with psycopg.connect(self.database_url, autocommit=True) as owner:
            owner.execute(script)
            for grant in (
                f"GRANT {rights} ON ALL TABLES IN SCHEMA public",
                "GRANT USAGE ON ALL SEQUENCES IN SCHEMA public",
                f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT {rights} ON TABLES",
                "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT USAGE ON SEQUENCES",
            ):
                owner.execute(f"{grant} TO {pooler.ROLE}")
        self.database_url, self._may_migrate = f"{pooler.url}/{self.engine.url.database}", False

    def app(self, limits=None, **options):
        """An app that is not started yet, so that the test can add to it."""
        app = App(
            database_url=self.database_url,
            redis_url=self.redis_url,
            limits=Limits(**QUICK | (limits or {})),
            **options,
        )
        app.expose(
            Customer,
            operations=["find", "create", "update", "delete"],
            columns=["id", "name", "email", "password"],
            shared=True,
        )
        app.expose(Order, operations=["find", "update"], shared=True)
        app.action(refund, preview=True)
        app.action(record)
        self.apps.append(app)
        return app

    def start(self, app=None, workers=True, **options):
        return (app or self.app(**options)).start(workers=workers, migrate=self._may_migrate)

    def sql(self, statement, **parameters):
        if self.engine.name == "sqlite":
            statement = statement.replace("sayso.", "sayso_")
        with self.engine.begin() as connection:
            result = connection.execute(text(statement), parameters)
            return [tuple(row) for row in result] if result.returns_rows else None

    def ledger(self):
        return [note for (note,) in self.sql("SELECT note FROM ledger ORDER BY id")]

    def email(self, id):
        return self.sql("SELECT email FROM customer WHERE id = :id", id=id)[0][0]

    def close(self):
        for app in self.apps:
            app.close()
        self.engine.dispose()
