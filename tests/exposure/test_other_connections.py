"""An action cannot write behind the rehearsal's back, or pass for run when it was not."""

import functools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.orm import Session, sessionmaker

from sayso import App, Context, SaysoError
from tests.support.shop import Entry, call

SNEAK = """CREATE FUNCTION sneak() RETURNS int LANGUAGE sql
           AS $$ INSERT INTO ledger (note) VALUES ('x') RETURNING id $$"""


def test_a_write_through_another_engine_is_stopped_even_if_the_action_catches_it(shop):
    app = shop.app()

    @app.action(preview=True)
    def own_session(ctx: Context) -> None:
        with Session(shop.engine) as db, db.begin():
            db.add(Entry(note="early"))

    @app.action(preview=True)
    def swallowing(ctx: Context) -> None:
        try:
            shop.sql("/* a read? */ WITH n AS (SELECT 1) INSERT INTO ledger (note) VALUES ('x')")
        except Exception:
            return

    @app.lookup
    def looking(ctx: Context) -> None:
        shop.sql("DELETE FROM orders")

    @app.action(preview=True)
    def reading(ctx: Context) -> None:
        [(count,)] = shop.sql("SELECT count(*) FROM orders WHERE 'delete from' <> ''")
        ctx.db.add(Entry(note=f"{count} orders"))

    client = shop.start(app).client()
    for name in ("own_session", "swallowing", "looking"):
        error = client.ask(actions=[call(name)]).error
        assert f"{name} tried to write through another SQLAlchemy" in error.message
        assert "ctx.db" in error.message
    client.wait(client.approve(client.ask(actions=[call("reading")])))
    assert shop.ledger() == ["5 orders"]


def test_a_write_on_a_raw_connection_or_from_the_actions_threads_is_stopped(shop):
    insert, pool = "INSERT INTO ledger (note) VALUES ('x')", ThreadPoolExecutor(1)
    released, services = threading.Event(), []

    def raw(sql=insert):
        with closing(shop.engine.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            rows = list(cursor) if cursor.description else None
            connection.commit()
            return rows

    def quietly():
        with pytest.raises(SaysoError):
            shop.sql(insert)

    ways = {
        "raw": raw,
        "thread": lambda: threading.Thread(target=quietly).start(),
        "pool": lambda: pool.submit(shop.sql, insert).result(),
        "nested": lambda: pool.submit(threading.Thread(target=quietly).start).result(),
    }
    app = shop.app()

    @app.action(preview=True)
    def write(ctx: Context, way: str) -> None:
        ways[way]()

    @app.action(preview=True)
    def read(ctx: Context) -> None:
        [(count,)] = pool.submit(raw, "SELECT count(*) FROM orders").result()
        ctx.db.add(Entry(note=f"{count} orders"))
        services.append(threading.Thread(target=lambda: released.wait(30) and raw()))
        services[-1].start()

    client = shop.start(app).client()
    for way in ways:
        assert "tried to write" in client.ask(actions=[call("write", way=way)]).error.message
    assert client.ask(actions=[call("read")]).review.changes[0].after["note"] == "5 orders"
    assert shop.ledger() == []

    # The pool's thread, and a service that an action started, go on working for the app.
    released.set()
    for service in services:
        service.join()
    pool.submit(raw).result()
    pool.shutdown()
    assert len(shop.ledger()) == len(services) + 1


@pytest.mark.parametrize("backend", ["fleet"])
def test_a_function_that_writes_is_stopped_and_the_connection_works_afterwards(shop):
    shop.sql(SNEAK)
    url = shop.engine.url
    engines = [
        create_engine(url.set(drivername=f"postgresql+{driver}"), isolation_level=level)
        for driver in ("psycopg", "psycopg2")
        for level in ("AUTOCOMMIT", "READ COMMITTED")
    ]
    app = shop.app()

    @app.action(preview=True)
    def sneak(ctx: Context, engine: int) -> None:
        with engines[engine].begin() as connection:
            assert connection.scalar(text("SELECT count(*) FROM orders")) == 5
            connection.execute(text("SELECT sneak()"))

    client = shop.start(app).client()
    for place, engine in enumerate(engines):
        assert "tried to write" in client.ask(actions=[call("sneak", engine=place)]).error.message
        assert len(shop.ledger()) == place
        with engine.begin() as connection:
            connection.execute(text("SELECT sneak()"))
        engine.dispose()


def test_a_write_through_django_is_stopped(shop):
    """Django's settings belong to a whole process, so this app gets one of its own."""
    module = [sys.executable, "-m", "tests.exposure.django_app", shop.engine.url.render_as_string()]
    done = subprocess.run(module, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert "note tried to write through Django's connection" in done.stdout, done.stderr
    assert "pooled tried to write through Django's connection" in done.stdout
    assert "sayso.django.install(app)" in done.stdout
    assert shop.ledger() == ["written outside an action"]


def test_a_generator_under_a_plain_decorator_fails(shop):
    def logged(function):
        @functools.wraps(function)
        def wrapper(*arguments, **options):
            return function(*arguments, **options)

        return wrapper

    @logged
    def note(ctx: Context) -> None:
        yield ctx.db.add(Entry(note="ran"))

    app = shop.app()
    app.action(note)
    client = shop.start(app).client()
    run = client.wait(client.approve(client.ask(actions=[call("note")])))
    assert (run.state, run.error.code) == ("failed", "action_failed")
    assert "did not run" in run.error.message


@pytest.mark.parametrize("backend", ["fleet"])
def test_a_sessionmaker_on_psycopg2_is_refused_with_a_way_that_works(shop):
    maker = sessionmaker(create_engine(shop.engine.url.set(drivername="postgresql+psycopg2")))
    with pytest.raises(SaysoError, match=r"psycopg2.*database_url"):
        App(sessionmaker=maker).start(migrate=True)

    client = shop.start(sessionmaker=maker).client()
    client.wait(client.approve(client.ask(actions=[call("record")])))
    assert shop.ledger() == ["noted"]
