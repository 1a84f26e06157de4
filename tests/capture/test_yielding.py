"""The host app comes first: a request that nobody has approved does not disturb it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
import sqlalchemy as sa

from sayso_changes.drivers.postgres import watcher
from sayso_core.errors import Contended
from tests.support.servers import PgBouncer
from tests.tables.harness import Bench, call, having, table, update, where
from tests.tables.shop import SHOP


@pytest.fixture
def app(postgres, postgres_url):
    """The app's own connection. It gives up if it has to wait long, which fails the test."""
    postgres.sql(SHOP)
    with psycopg.connect(postgres_url, options="-c lock_timeout=900ms") as connection:
        yield connection


def await_waiting(bench, what="NOT granted"):
    while not bench.rows(f"SELECT 1 FROM pg_locks WHERE {what}"):
        pass


@pytest.fixture(params=["direct", "pgbouncer"])
def worker(request, postgres, app):
    if request.param == "direct":
        yield postgres
        return
    pooler = request.getfixturevalue("pgbouncer")
    postgres.sql(
        f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {PgBouncer.ROLE}; CREATE SCHEMA sayso;"
        f"CREATE TABLE sayso.runs (id int); GRANT UPDATE ON sayso.runs TO {PgBouncer.ROLE}"
    )
    postgres.expose()
    postgres.add_triggers(["customer", "orders", "line", "note"])
    pooled = Bench(f"{pooler.url}/{postgres.database.url.database}")
    yield pooled
    pooled.database.close()


@pytest.mark.parametrize("busy_in", ["python", "sql"])
def test_a_rehearsal_gives_way_when_the_app_waits_for_it(worker, app, busy_in):
    locked, finished = threading.Event(), threading.Event()

    @worker.action
    def slow(ctx):
        ctx.db.execute(sa.text("UPDATE customer SET visits = 5 WHERE id = 1"))
        locked.set()
        with suppress(sa.exc.DBAPIError):
            ctx.db.execute(sa.text("SELECT pg_sleep(3)")) if busy_in == "sql" else finished.wait(3)
            ctx.db.execute(sa.text("UPDATE customer SET visits = 5 WHERE id = 1"))

    worker.expose("customer")
    with ThreadPoolExecutor(1) as pool:
        rehearsal = pool.submit(worker.rehearse, call("slow"))
        assert locked.wait(30)
        try:
            app.execute("UPDATE customer SET visits = 1 WHERE id = 1")
        finally:
            finished.set()
        with pytest.raises(Contended, match="gave way"):
            rehearsal.result()
    app.commit()
    assert worker.run(update("customer", where(id=1), visits=2)).changes[0].before == {"visits": 1}


def test_the_app_wins_what_would_be_a_deadlock(postgres, app):
    postgres.expose("customer")
    app.execute("UPDATE customer SET visits = 1 WHERE id = 2")
    with ThreadPoolExecutor(1) as pool:
        both = update("customer", having("id", "in", [1, 2]), visits=5)
        rehearsal = pool.submit(postgres.rehearse, both)
        await_waiting(postgres)
        app.execute("UPDATE customer SET visits = 1 WHERE id = 1")
        with pytest.raises(Contended):
            rehearsal.result()


def test_rows_that_the_app_refers_to_can_be_rehearsed_and_still_be_referred_to(
    postgres, app, monkeypatch
):
    monkeypatch.setattr(watcher, "_GRACE", 60)

    @postgres.action
    def meanwhile(ctx):
        app.execute("INSERT INTO orders (customer_id, total) VALUES (1, 1)")

    postgres.expose("customer")
    postgres.bind(call("meanwhile"))
    app.execute("INSERT INTO orders (customer_id, total) VALUES (2, 1)")
    both = update("customer", having("id", "in", [1, 2]), visits=5)
    assert len(postgres.rehearse(both, call("meanwhile")).changes) == 2


def test_no_row_is_locked_while_the_search_goes_on(postgres, app, monkeypatch):
    monkeypatch.setattr(watcher, "_GRACE", 60)
    # The scope stops the search at the last row, for as long as the app holds an advisory lock.
    pause = "CASE WHEN id = 4 THEN pg_advisory_xact_lock_shared(7)::text = '' ELSE true END"
    # A sort would put off the locks by itself, as the plan for a large table does not.
    postgres.sql(f"ALTER DATABASE {postgres.database.url.database} SET enable_sort = off")
    postgres.database.close()
    postgres.expose(table("customer", lambda ctx: sa.text(pause)))
    app.execute("SELECT pg_advisory_xact_lock(7)")
    with ThreadPoolExecutor(1) as pool:
        rehearsal = pool.submit(postgres.rehearse, update("customer", where(visits=0), visits=5))
        await_waiting(postgres)
        try:
            app.execute("SELECT 1 FROM customer WHERE id = 1 FOR UPDATE NOWAIT")
        finally:
            app.rollback()
        assert len(rehearsal.result().changes) == 4
