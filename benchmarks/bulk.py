"""A price rise on 100,000 rows, from submit to commit, beside the plain UPDATE.

    python benchmarks/bulk.py [--rows N ...] [--trigger] [--undo] [DATABASE_URL]

It makes and drops the tables `bench_item` and `bench_log`, and leaves Sayso's own tables, so give
it an empty database. Without a URL it uses a temporary SQLite file. Client and worker share this
process. With --trigger, a trigger logs each new price, so the rows cannot be rehearsed in pages.
"""

import argparse
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from sayso import App, Client, Limits, Run
from sayso_storage.database import Database

PATIENCE = 600
DROP = ("DROP TABLE IF EXISTS bench_item", "DROP TABLE IF EXISTS bench_log")
TABLE = """CREATE TABLE bench_item (
    id INTEGER PRIMARY KEY, name TEXT, status TEXT, price NUMERIC(10, 2), stock INTEGER)"""
ROWS = """WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {rows})
    INSERT INTO bench_item
    SELECT n, 'Item ' || n, 'live', 1 + (n - n / 9973 * 9973) / 100.0, n FROM up"""
LOG = """CREATE TABLE bench_log (id {key} PRIMARY KEY, item INTEGER, old NUMERIC(10, 2),
    new NUMERIC(10, 2), at TIMESTAMP DEFAULT CURRENT_TIMESTAMP)"""
LOGGING = "INSERT INTO bench_log (item, old, new) VALUES (NEW.id, OLD.price, NEW.price)"
POSTGRES_TRIGGER = (
    LOG.format(key="BIGSERIAL"),
    f"""CREATE OR REPLACE FUNCTION bench_logged() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN {LOGGING}; RETURN NULL; END $$""",
    "CREATE TRIGGER logged AFTER UPDATE ON bench_item FOR EACH ROW EXECUTE FUNCTION bench_logged()",
)
SQLITE_TRIGGER = (
    LOG.format(key="INTEGER"),
    f"CREATE TRIGGER logged AFTER UPDATE ON bench_item BEGIN {LOGGING}; END",
)
PLAIN = "UPDATE bench_item SET price = round(price * 1.05, 2) WHERE status = 'live'"
RISE = {
    "where": [{"column": "status", "op": "eq", "value": "live"}],
    "adjust": [{"column": "price", "op": "multiply", "value": "1.05"}],
}


def timed(database: Database, *statements: str) -> float:
    began = time.perf_counter()
    with database.transaction() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
    return time.perf_counter() - began


def fill(database: Database, rows: int, trigger: bool) -> None:
    timed(database, *DROP, TABLE, ROWS.format(rows=rows), "ANALYZE bench_item")
    if trigger:
        timed(database, *(POSTGRES_TRIGGER if database.is_postgres else SQLITE_TRIGGER))


def commit(client: Client, propose: Callable[[], Run], rows: int) -> tuple[Run, float, str]:
    """Return the executed run, its seconds from submit to commit, and the other figures."""
    cpu, began = time.process_time(), time.perf_counter()
    run = client.wait(propose(), timeout=PATIENCE)
    parked = time.perf_counter()
    assert run.review, run.error
    assert client.changes(client.get(run)).total == rows
    opened = time.perf_counter()
    done = client.wait(client.approve(run), timeout=PATIENCE)
    ended, cpu = time.perf_counter(), time.process_time() - cpu
    assert done.result and done.result.receipt, done.error
    assert len(done.result.receipt.changes) == rows
    locks = run.review.summary and run.review.summary.locks
    figures = (
        f"review {parked - began:.2f} s, commit {ended - opened:.2f} s "
        f"(foretold: {locks and locks.seconds} s); first page {opened - parked:.3f} s; "
        f"CPU {cpu:.2f} s; peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )
    return done, ended - began - (opened - parked), figures


def measure(url: str, database: Database, rows: int, trigger: bool, undo: bool) -> None:
    plain = []
    for _ in range(3):
        fill(database, rows, trigger)
        plain.append(timed(database, PLAIN))
    update = statistics.median(plain)
    fill(database, rows, trigger)
    app = App(database_url=url, limits=Limits(batch_deadline=PATIENCE))
    app.expose("bench_item", operations=["find", "update"], max_rows=100_000)
    with app.start(workers=True, migrate=True):
        client = app.client()
        rise = partial(client.submit, actions=[{"name": "update_bench_item", "arguments": RISE}])
        done, total, figures = commit(client, rise, rows)
        times = f"{total / update:.1f} times the UPDATE's {update:.3f} s"
        print(f"{rows} rows: {total:.2f} s, {times}; {figures}")
        if undo:
            _, total, figures = commit(client, partial(client.undo, done), rows)
            print(f"their undo: {total:.2f} s; {figures}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?")
    parser.add_argument("--rows", type=int, action="append")
    parser.add_argument("--trigger", action="store_true")
    parser.add_argument("--undo", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        url = given.url or f"sqlite:///{folder}/bench.db"
        with closing(Database(url)) as database:
            for rows in given.rows or (10_000, 100_000):
                measure(url, database, rows, given.trigger, given.undo)
            timed(database, *DROP)


if __name__ == "__main__":
    main()
