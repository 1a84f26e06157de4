"""Time the less common features on a small and a large input, to see how their cost grows.

    python -m benchmarks.features [--rows N ...] [--sqlite]

It starts a throwaway PostgreSQL unless told otherwise. For each size, one customer has that many
orders. Client, server and worker share this process, and the CPU is this process's.
"""

import argparse
import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import django
import httpx
from django.conf import settings
from django.db import models
from sqlalchemy import make_url

import sayso.django
from benchmarks.many_tables import run
from sayso import App, Call, Client, Context, Limits, Run
from sayso_storage.database import Database
from tests.support.http import Site
from tests.support.servers import Postgres

PATIENCE = 600
TABLES = (
    "CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, email TEXT)",
    """CREATE TABLE orders (id INTEGER PRIMARY KEY,
        customer_id INTEGER REFERENCES customer ON DELETE CASCADE, status TEXT, address TEXT)""",
    "CREATE INDEX orders_customer ON orders (customer_id)",
)
# The customer's id is the number of their orders.
CUSTOMER = "INSERT INTO customer VALUES ({rows}, 'Customer{rows}x', 'c{rows}x@example.com')"
ORDERS = """WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {rows})
    INSERT INTO orders
    SELECT (SELECT coalesce(max(id), 0) FROM orders) + n, {rows}, 'new', n || ' Road {rows}'
    FROM up"""


def make_app(url: str) -> App:
    parts = make_url(url)
    engine = "sqlite3" if parts.get_backend_name() == "sqlite" else "postgresql"
    where = {"NAME": parts.database, "USER": parts.username, "HOST": parts.host, "PORT": parts.port}
    settings.configure(DATABASES={"default": {"ENGINE": f"django.db.backends.{engine}", **where}})
    django.setup()

    class Order(models.Model):
        customer_id = models.IntegerField()
        status = models.TextField()

        class Meta:
            app_label, db_table = "shop", "orders"

    app = App(database_url=url, limits=Limits(batch_deadline=PATIENCE))
    sayso.django.install(app)
    for table in ("customer", "orders"):
        app.expose(table, operations=["find", "update", "delete"], max_rows=100_000)
    app.sql_action(
        "pack",
        description="Pack a customer's orders.",
        parameters={"customer": "integer"},
        sql="UPDATE orders SET status = 'packed' WHERE customer_id = :customer",
    )

    @app.action(preview=True)
    def ship(ctx: Context, customer: int) -> None:
        """Ship a customer's orders."""
        for order in Order.objects.filter(customer_id=customer).order_by("id"):
            order.status = "shipped"
            order.save()

    return app


@contextmanager
def timed(what: str) -> Iterator[None]:
    began, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - began, time.process_time() - cpu
    print(f"  {what:44}{1000 * wall:7.0f} ms, {1000 * cpu:6.0f} of CPU", flush=True)


def measure(client: Client, http: httpx.Client, rows: int) -> None:
    def commit(what: str, propose: Callable[[], Run]) -> Run:
        with timed(what):
            run = client.wait(propose(), timeout=PATIENCE)
            assert run.review and len(run.review.changes) >= rows, run.error
            run = client.wait(client.approve(run), timeout=PATIENCE)
        assert run.state == "executed", run.error
        return run

    def commit_and_undo(what: str, name: str, **arguments: Any) -> Run:
        run = commit(what, lambda: client.submit(actions=[Call(name=name, arguments=arguments)]))
        commit("  its undo", lambda: client.undo(run))
        return run

    def download(what: str, path: str) -> None:
        with timed(what):
            assert http.get(path).raise_for_status().text.count("\n") > rows

    theirs = [{"column": "customer_id", "op": "eq", "value": rows}]
    run = commit_and_undo("a table action", "update_orders", where=theirs, set={"status": "paid"})
    download("its changes as CSV", f"/v1/runs/{run.id}/changes.csv")
    download("its values in the audit as CSV", f"/v1/audit/export?format=values&run={run.id}")
    commit_and_undo("declared SQL", "pack", customer=rows)
    commit_and_undo("a Django action that saves each row", "ship", customer=rows)
    them = [{"column": "id", "op": "eq", "value": rows}]
    commit_and_undo("a delete that cascades", "delete_customer", where=them)
    with timed("erasing the customer and their orders"):
        assert client.erase("customer", rows, "They asked.").rows["orders"] == rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, action="append")
    parser.add_argument("--sqlite", action="store_true")
    options = parser.parse_args()
    logging.getLogger("sayso").setLevel(logging.ERROR)
    with ExitStack() as stack:
        url = f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/shop.db"
        if not options.sqlite:
            url = f"{stack.enter_context(closing(Postgres())).url}/postgres"
        database = stack.enter_context(closing(Database(url)))
        run(database, *TABLES)
        app = stack.enter_context(make_app(url).start(workers=True, migrate=True))
        http = stack.enter_context(closing(Site(app))).user()
        for rows in options.rows or (1, 10, 1000, 10_000):
            print(f"{rows:,} rows")
            run(database, CUSTOMER.format(rows=rows), ORDERS.format(rows=rows))
            measure(app.client(), http, rows)


if __name__ == "__main__":
    main()
