"""`async def` actions and look-ups take the same path as any others."""

import asyncio
import functools
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
import sqlmodel
from sqlalchemy import select, text, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.ext.asyncio import async_sessionmaker
from sqlalchemy.orm import registry
from sqlmodel.ext.asyncio.session import AsyncSession

from sayso import Context, Ref, Refuse
from tests.support.shop import Customer, Entry, Order, call, eventually

embedded = pytest.mark.parametrize("backend", ["embedded"])


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **options):
        return function(*arguments, **options)

    return wrapper


def approve(client, run):
    assert run.state == "parked", run.error
    return client.wait(client.approve(run))


def test_an_async_action_is_reviewed_committed_and_undone(shop):
    app = shop.app()

    @app.action(preview=True)
    @logged
    async def settle(ctx: Context, order: Ref[Order]) -> None:
        db = ctx.async_db
        await asyncio.sleep(0)
        assert await db.get(Order, order.id) is order
        count = (await db.execute(text("SELECT count(*) FROM orders"))).scalar_one()
        with pytest.raises(IntegrityError):
            async with db.begin_nested():
                await db.execute(update(Order).values(refunded=9999))
        async with db.begin():
            order.refunded = order.total
        db.add(Entry(note=f"one of {count}"))
        await db.commit()

    @app.lookup
    async def first_customer(ctx: Context) -> Customer:
        return (await ctx.async_db.scalars(select(Customer).order_by(Customer.id))).first()

    client = shop.start(app).client()
    [found] = client.ask(actions=[call("first_customer")]).result.records
    assert found["name"] == "Customer 1" and "tax_id" not in found
    run = client.ask(actions=[call("settle", order=1)])
    assert (run.review.changes[0].after, shop.ledger()) == ({"refunded": "100.00"}, [])
    run = approve(client, run)
    assert shop.ledger() == ["one of 5"]
    assert approve(client, client.wait(client.undo(run))).state == "executed"
    assert shop.ledger() == []


class Rate(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # so that the client keeps its connection

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "1")
        self.end_headers()
        self.wfile.write(b"7")


@embedded
def test_one_http_client_serves_the_rehearsal_the_commit_and_the_effect(shop):
    app, http, heard = shop.app(), httpx.AsyncClient(trust_env=False), []
    with ThreadingHTTPServer(("127.0.0.1", 0), Rate) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"

        @app.effect
        async def report() -> None:
            text = (await http.get(url)).text
            await http.aclose()
            heard.append(text)

        @app.action(preview=True)
        async def note_rate(ctx: Context) -> None:
            ctx.async_db.add(Entry(note=(await http.get(url)).text))
            ctx.after_commit(report)

        client = shop.start(app).client()
        approve(client, client.ask(actions=[call("note_rate")]))
        assert shop.ledger() == eventually(lambda: heard) == ["7"]
        server.shutdown()


@embedded
@pytest.mark.parametrize(
    ("how", "code"),
    [
        ("refuse", "refused"),
        ("hang", "deadline"),
        ("exit", "action_failed"),
        ("cancel", "action_failed"),
        ("elsewhere", "action_failed"),
        ("violate", "constraint_violated"),
    ],
)
def test_an_async_action_that_goes_wrong_ends_its_run(shop, how, code):
    app = shop.app(limits={"batch_deadline": 0.5} if how == "hang" else None)

    @app.action(preview=True)
    async def wrong(ctx: Context) -> None:
        if how == "refuse":
            raise Refuse("No.")
        if how == "exit":
            sys.exit()
        if how == "cancel":
            raise asyncio.CancelledError
        if how == "elsewhere":
            await asyncio.to_thread(shop.sql, "INSERT INTO ledger (note) VALUES ('early')")
        if how == "violate":
            await ctx.async_db.execute(update(Order).values(refunded=9999))
        await asyncio.Event().wait()

    assert shop.start(app).client().ask(actions=[call("wrong")]).error.code == code
    assert shop.ledger() == []


@pytest.mark.parametrize("backend", ["fleet"])
def test_a_statement_that_waits_holds_up_no_other_coroutine(shop):
    app = shop.app()

    @app.lookup
    async def waiting(ctx: Context) -> dict:
        statement = asyncio.ensure_future(ctx.async_db.execute(text("SELECT pg_sleep(0.05)")))
        await asyncio.sleep(0)
        had_a_turn = not statement.done()
        await statement
        return {"had_a_turn": had_a_turn}

    run = shop.start(app).client().ask(actions=[call("waiting")])
    assert list(run.result.records) == [{"had_a_turn": True}]


class Model(sqlmodel.SQLModel, registry=registry()):
    pass


class Ledger(Model, table=True):
    id: int | None = sqlmodel.Field(default=None, primary_key=True)
    note: str


@pytest.mark.parametrize("maker", [None, async_sessionmaker(class_=AsyncSession)])
def test_sqlmodel_works_with_or_without_its_own_sessions(shop, maker):
    shop.sql("INSERT INTO ledger (note) VALUES ('first')")
    app = shop.app(sessionmaker=maker)
    app.expose(Ledger, operations=["find", "create"])

    @app.action(preview=True)
    async def copy(ctx: Context, entry: Ref[Ledger]) -> None:
        notes = (await ctx.async_db.exec(sqlmodel.select(Ledger.note))).all()
        ctx.async_db.add(Ledger(note=f"{entry.note} of {len(notes)}"))

    @app.lookup
    def entries(ctx: Context) -> list[Ledger]:
        return ctx.db.exec(sqlmodel.select(Ledger)).all()

    client = shop.start(app).client()
    approve(client, client.ask(actions=[call("copy", entry=1)]))
    records = client.ask(actions=[call("entries")]).result.records
    assert [record["note"] for record in records] == ["first", "first of 1"]
