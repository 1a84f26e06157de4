"""A price rise on 100,000 rows, from submit to commit, beside the plain UPDATE.

    python benchmarks/bulk.py [--rows N ...] [DATABASE_URL]

It makes and drops the table `bench_item`, and leaves Sayso's own tables, so give it an empty
database. Without a URL it uses a temporary SQLite file. Client and worker share this process.
"""

import argparse
import resource
import statistics
import tempfile
import time
from contextlib import closing

from sayso import App
from sayso_storage.database import Database

SETUP = """
DROP TABLE IF EXISTS bench_item;
CREATE TABLE bench_item (
    id INTEGER PRIMARY KEY, name TEXT, status TEXT, price NUMERIC(10, 2), stock INTEGER);
WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {rows})
INSERT INTO bench_item SELECT n, 'Item ' || n, 'live', 1 + (n - n / 9973 * 9973) / 100.0, n FROM up;
ANALYZE bench_item
"""
PLAIN = "UPDATE bench_item SET price = round(price * 1.05, 2) WHERE status = 'live'"
RISE = {
    "where": [{"column": "status", "op": "eq", "value": "live"}],
    "adjust": [{"column": "price", "op": "multiply", "value": "1.05"}],
}


def timed(database: Database, script: str) -> float:
    began = time.perf_counter()
    with database.transaction() as connection:
        for statement in script.split(";"):
            connection.exec_driver_sql(statement)
    return time.perf_counter() - began


def measure(url: str, database: Database, rows: int) -> None:
    plain = []
    for _ in range(3):
        timed(database, SETUP.format(rows=rows))
        plain.append(timed(database, PLAIN))
    timed(database, SETUP.format(rows=rows))
    app = App(database_url=url)
    app.expose("bench_item", operations=["find", "update"], max_rows=100_000)
    with app.start(workers=True, migrate=True):
        client, cpu, began = app.client(), time.process_time(), time.perf_counter()
        run = client.ask(actions=[{"name": "update_bench_item", "arguments": RISE}], timeout=300)
        parked = time.perf_counter()
        assert run.review, run.error
        assert client.changes(client.get(run)).total == rows
        opened = time.perf_counter()
        done = client.wait(client.approve(run), timeout=300)
        ended, cpu = time.perf_counter(), time.process_time() - cpu
        assert done.result and done.result.receipt, done.error
        assert len(done.result.receipt.changes) == rows
    total, update = ended - began - (opened - parked), statistics.median(plain)
    locks = run.review.summary and run.review.summary.locks
    print(
        f"{rows} rows: {total:.2f} s, {total / update:.1f} times the UPDATE's {update:.3f} s; "
        f"review {parked - began:.2f} s, commit {ended - opened:.2f} s "
        f"(foretold: {locks and locks.seconds} s); first page {opened - parked:.3f} s; "
        f"CPU {cpu:.2f} s; peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?")
    parser.add_argument("--rows", type=int, action="append")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        url = given.url or f"sqlite:///{folder}/bench.db"
        with closing(Database(url)) as database:
            for rows in given.rows or (10_000, 100_000):
                measure(url, database, rows)
            timed(database, "DROP TABLE bench_item")


if __name__ == "__main__":
    main()
