"""Does a review's cost depend on the size of its table or schema?

    python -m benchmarks.tables [--rows 1000000] [--repeats 200]

Starts a throwaway PostgreSQL, and exits with 1 if a target is missed.
"""

import argparse
import statistics
import time
import tracemalloc
from contextlib import contextmanager
from datetime import UTC, datetime
from uuid import uuid4

from sqlalchemy import event

from sayso_changes import Tables
from sayso_core.actions.calls import Call
from sayso_core.actions.catalog import Catalog
from sayso_core.actions.context import Context
from sayso_core.actions.tables import Exposure, TableOptions
from sayso_core.errors import Code, SaysoError
from sayso_core.limits import Limits
from sayso_storage.database import Database
from tests.support.servers import Postgres

COLUMNS = "id int PRIMARY KEY, team int NOT NULL, name text, price numeric(10,2), made timestamptz"


def run(database, *statements):
    with database.transaction() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def expose(database, *names):
    options = TableOptions(operations=("find", "create", "update", "delete"))
    return Tables(database, [Exposure(name, options) for name in names], secret=b"benchmark")


def context():
    now = datetime.now(UTC)
    return Context(run_id="run", requester="ana", tenant="default", now=now, seed=uuid4())


def renaming(tables, table, column, op, value, name="renamed"):
    arguments = {"where": [{"column": column, "op": op, "value": value}], "set": {"name": name}}
    call = Call(name=f"update_{table}", arguments=arguments)
    return Catalog(tables.actions).bind([call], Limits())


def rehearse(database, tables, batch):
    with database.rehearsal() as connection:
        return tables.rehearse(connection, context(), batch)


def milliseconds(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


@contextmanager
def traffic(database, holding=""):
    """The number of rows that each statement returns, if its SQL holds these words."""
    returned = []

    def note(connection, cursor, sql, *_):
        if holding in sql:
            returned.append(cursor.rowcount if cursor.description else 0)

    event.listen(database.engine, "after_cursor_execute", note)
    yield returned
    event.remove(database.engine, "after_cursor_execute", note)


def review_by_table_size(database, tables, rows, repeats):
    def review(table, team):
        preview = rehearse(database, tables, renaming(tables, table, "team", "eq", team))
        assert len(preview.changes) == 25

    times = {"small": [], "large": []}
    for repeat in range(repeats):  # in turns, so that noise falls on both
        for table, size in (("small", 1000), ("large", rows)):
            team = repeat * 7919 % (size // 25)
            times[table].append(milliseconds(lambda table=table, team=team: review(table, team)))
    small, large = map(statistics.median, times.values())
    print(f"25-row review: {small:.2f} ms on 1,000 rows, {large:.2f} ms on {rows:,}")
    return verdict(f"{large / small:.2f}x, under 2x", large < 2 * small)


def refusal(database, tables, rows):
    def refuse():
        try:
            rehearse(database, tables, renaming(tables, "large", "id", "ge", 0))
        except SaysoError as error:
            assert error.code is Code.TOO_MANY_ROWS and f"{rows} rows" in error.message
        else:
            raise AssertionError("the filter was not refused")

    took = statistics.median(milliseconds(refuse) for _ in range(5))
    tracemalloc.start()
    with traffic(database) as returned:
        refuse()
    peak = tracemalloc.get_traced_memory()[1] / 1024
    tracemalloc.stop()
    print(f"filter matching {rows:,} rows: refused in {took:.0f} ms, with a peak of {peak:.0f} KiB")
    return verdict(f"{sum(returned)} rows fetched, not the matches", sum(returned) < 100)


def one_row(database, tables, repeats):
    def change(number):
        batch = renaming(tables, "small", "id", "eq", number % 1000, f"name {number}")
        preview = rehearse(database, tables, batch)
        with database.transaction() as connection:
            tables.apply(connection, context(), batch, preview)

    start = time.process_time()
    took = statistics.median(milliseconds(lambda n=n: change(n)) for n in range(repeats))
    cpu = (time.process_time() - start) * 1000 / repeats
    print(f"one-row update, rehearsed and committed: {took:.2f} ms, {cpu:.2f} ms of Python CPU")


def start_up(database):
    names, results = [f"t{number}" for number in range(500)], []
    for made in (names[:10], names[10:]):
        for name in made:
            run(database, f"CREATE TABLE {name} ({COLUMNS}, parent int REFERENCES t0)")
        took = statistics.median(
            milliseconds(lambda: expose(database, *names[:10])) for _ in range(9)
        )
        with traffic(database) as returned, traffic(database, "attgenerated") as read:
            expose(database, *names[:10])
        results.append((took, len(returned), sum(read)))
    (few, statements, columns), (many, *large) = results
    print(f"start-up with 10 exposed: {few:.0f} ms among 10 tables, {many:.0f} ms among 500")
    claim = f"{large[0]} statements and {large[1]} columns read, as among 10"
    return verdict(claim, columns > 0 and large == [statements, columns])


def verdict(claim, met):
    print(f"  {'met' if met else 'MISSED'}: {claim}")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=200)
    options = parser.parse_args()
    server = Postgres()
    database = Database(f"{server.url}/postgres")
    try:
        met = [start_up(database)]
        for table, size in (("small", 1000), ("large", options.rows)):
            run(
                database,
                f"CREATE TABLE {table} ({COLUMNS})",
                f"INSERT INTO {table} SELECT n, mod(n, {size // 25}), 'item ' || n, n / 100.0, "
                f"now() FROM generate_series(0, {size - 1}) n",
                f"CREATE INDEX ON {table} (team)",
                f"ANALYZE {table}",
            )
        tables = expose(database, "small", "large")
        met.append(review_by_table_size(database, tables, options.rows, options.repeats))
        met.append(refusal(database, tables, options.rows))
        one_row(database, tables, options.repeats)
    finally:
        database.close()
        server.close()
    raise SystemExit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
