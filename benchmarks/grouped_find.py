"""A grouped find on a million rows, beside the SQL that a person would write for it.

    python benchmarks/grouped_find.py [--rows N] [DATABASE_URL]

It makes and drops the tables `bench_sale` and `bench_shop`. Without a URL it uses a temporary
SQLite file. A find is timed from its JSON arguments to its records, as the median of five.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import uuid4

from sayso_changes import Tables
from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Catalog
from sayso_core.actions.context import Context
from sayso_core.actions.tables import Exposure, TableOptions
from sayso_storage.database import Database

ROUNDS = 5
SETUP = """
CREATE TABLE bench_shop (id INTEGER PRIMARY KEY, region TEXT);
CREATE TABLE bench_sale (
    id INTEGER PRIMARY KEY, shop_id INTEGER REFERENCES bench_shop, total NUMERIC(10,2));
WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 500)
INSERT INTO bench_shop SELECT n, 'region ' || (n - n / 20 * 20) FROM up;
WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {rows})
INSERT INTO bench_sale SELECT n, 1 + n - n / 500 * 500, (n - n / 9973 * 9973) / 100.0 FROM up;
ANALYZE
"""
MEASURES = [{"op": "count"}, {"op": "sum", "column": "total", "as": "sold"}]
CASES = {
    "by its own column": (
        "shop_id",
        "SELECT shop_id, count(*), sum(total) FROM bench_sale GROUP BY 1 ORDER BY 3 DESC LIMIT 50",
    ),
    "by a related table's": (
        "bench_shop.region",
        "SELECT region, count(*), sum(total) FROM bench_sale LEFT JOIN bench_shop AS shop "
        "ON shop.id = shop_id GROUP BY 1 ORDER BY 3 DESC LIMIT 50",
    ),
}


def run_script(database: Database, script: str) -> None:
    with database.transaction() as connection:
        for statement in script.split(";"):
            connection.exec_driver_sql(statement)


def by_sql(database: Database, sql: str) -> list[Any]:
    with database.reading() as connection:
        return [row[1] for row in connection.exec_driver_sql(sql)]


def by_find(database: Database, tables: Tables, column: str) -> list[Any]:
    arguments = {"group_by": [column], "measures": MEASURES, "order_by": ["-sold"]}
    call = Call(name="find_bench_sale", arguments=arguments)
    (bound,) = Catalog(tables.actions).bind([call], database.limits)
    ctx = Context(run_id="", requester="", tenant="default", now=datetime.now(UTC), seed=uuid4())
    with database.reading() as connection:
        return [record["count"] for record in tables.read(connection, ctx, bound).records]


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def measure(database: Database) -> None:
    exposures = [Exposure(name, TableOptions()) for name in ("bench_shop", "bench_sale")]
    tables = Tables(database, exposures, secret=b"")
    for name, (column, sql) in CASES.items():
        plain, find = partial(by_sql, database, sql), partial(by_find, database, tables, column)
        assert sorted(plain()) == sorted(find())
        rounds = [(seconds(plain), seconds(find)) for _ in range(ROUNDS)]
        of_sql, of_find = map(statistics.median, zip(*rounds, strict=True))
        print(f"{name:22} SQL {of_sql:.3f} s, find {of_find:.3f} s: {of_find / of_sql:.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database(options.url or f"sqlite:///{folder}/bench.db")) as database,
    ):
        run_script(database, SETUP.format(rows=options.rows))
        try:
            measure(database)
        finally:
            run_script(database, "DROP TABLE bench_sale; DROP TABLE bench_shop")


if __name__ == "__main__":
    main()
