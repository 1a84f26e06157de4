"""What capturing changes costs the app, and Sayso.

    python -m benchmarks.capture [--seconds 3] [--megabytes 5] [--only dormant|large|yielding]

Starts a throwaway PostgreSQL, and exits with 1 if a target is missed.
"""

import argparse
import logging
import multiprocessing
import random
import resource
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import psycopg

from sayso import App, Call
from tests.support.servers import Postgres

ROWS, HOT_ROWS, LARGE_ROWS = 10_000, 20, 25
LOGGED = """
CREATE TABLE log (id bigserial PRIMARY KEY, row_id int, at timestamptz DEFAULT now());
CREATE FUNCTION logged() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN INSERT INTO log (row_id) VALUES (NEW.id); RETURN NULL; END $$;
"""


def sql(url, script):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(script)


def log_updates(table):
    return f"CREATE TRIGGER logged AFTER UPDATE ON {table} FOR EACH ROW EXECUTE FUNCTION logged();"


def started(url, *tables):
    """An app with a previewed action, so that every table gets its capture trigger."""
    app = App(database_url=url)
    for table in tables:
        app.expose(table, operations=["update"])

    @app.action(preview=True)
    def nothing(ctx) -> None:
        """Do nothing."""

    return app.start(workers=True, migrate=True)


def setting_n(table, ids, n):
    where = [{"column": "id", "op": "in", "value": list(ids)}]
    return [Call(name=f"update_{table}", arguments={"where": where, "set": {"n": n}})]


def dormant(url, options):
    """The app's one-row statements, on a table with the trigger and on its twin without."""
    table = "CREATE TABLE {0} AS SELECT id, 0 AS n FROM generate_series(1, {1}) id;"
    table += "ALTER TABLE {0} ADD PRIMARY KEY (id);"
    sql(url, table.format("watched", ROWS))
    started(url, "watched").close()
    sql(url, table.format("plain", ROWS))
    costs = {}
    for kind, statement in {
        "writes": "UPDATE {} SET n = n + 1 WHERE id = %s",
        "reads": "SELECT n FROM {} WHERE id = %s",
    }.items():
        times = {"plain": [], "watched": []}
        with psycopg.connect(url, autocommit=True, prepare_threshold=0) as connection:
            end = time.monotonic() + 3 * options.seconds
            while time.monotonic() < end:  # The two take turns, so that noise meets both alike.
                for name in random.sample(list(times), 2):
                    text, id, began = statement.format(name), random.randint(1, ROWS), time.time()
                    connection.execute(text, [id])
                    times[name].append(time.time() - began)
        plain, watched = (statistics.median(each) for each in times.values())
        costs[kind] = watched / plain - 1
        print(f"One-row {kind}: {plain * 1e6:.0f} µs, and {costs[kind]:+.1%} with the trigger")
    return costs["writes"] < 0.10 and costs["reads"] < 0.02


def large(url, options):
    """A small column of rows that each hold megabytes, from submit to commit."""
    pieces = int(options.megabytes * 1e6 / 32)
    body = f"(SELECT string_agg(md5(i::text), '') FROM generate_series(1, {pieces}) i)"
    for table in ("document", "audited"):
        sql(
            url,
            f"CREATE TABLE {table} (id int PRIMARY KEY, n int, body text);"
            f"INSERT INTO {table} SELECT generate_series(1, {LARGE_ROWS}), 0, {body}",
        )
    sql(url, LOGGED + log_updates("audited"))
    met = True
    for table in ("document", "audited"):
        with fresh_process() as process:
            seconds, megabytes = process.submit(change_large_rows, url, table).result()
        what = f"{LARGE_ROWS} rows of {options.megabytes:g} MB in `{table}`"
        print(f"{what}: {seconds:.1f} s, and {megabytes:.0f} MB for the whole process")
        met = met and seconds < 10 and megabytes < 300
    return met


def change_large_rows(url, table):
    with started(url, table) as app:
        client, began = app.client(), time.monotonic()
        run = client.wait(client.submit(actions=setting_n(table, range(1, LARGE_ROWS + 1), 1)))
        run = client.wait(client.approve(run))
        assert len(run.result.receipt.changes) == LARGE_ROWS, run
        seconds = time.monotonic() - began
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def yielding(url, options):
    """The app writes pairs of rows, in the opposite order to a stream of rehearsals of them."""
    sql(
        url,
        f"CREATE TABLE hot AS SELECT id, 0 AS n FROM generate_series(1, {HOT_ROWS}) id;"
        f"ALTER TABLE hot ADD PRIMARY KEY (id); {LOGGED} {log_updates('hot')}",
    )
    with started(url, "hot") as app, fresh_process() as process, ThreadPoolExecutor(4) as threads:
        client, host = app.client(), process.submit(write_pairs, url, 5 * options.seconds)

        def rehearse_meanwhile(_):
            endings = Counter()
            while not host.done():
                ids = random.sample(range(1, HOT_ROWS + 1), random.randint(2, 10))
                run = client.wait(client.submit(actions=setting_n("hot", ids, -1)))
                endings[run.error.code.value if run.error else run.state.value] += 1
            return endings

        endings = sum(threads.map(rehearse_meanwhile, range(4)), Counter())
        waits, deadlocks = host.result()
    print(
        f"Beside {dict(endings)} requests, the app's {len(waits)} statements took "
        f"{max(waits) * 1000:.0f} ms at most, and it lost {deadlocks} deadlocks"
    )
    return not deadlocks and max(waits) <= 0.25 and endings["parked"] > 0


def write_pairs(url, seconds):
    waits, deadlocks, end = [], 0, time.monotonic() + seconds
    with psycopg.connect(url) as connection:
        while time.monotonic() < end:
            try:
                for id in sorted(random.sample(range(1, HOT_ROWS + 1), 2), reverse=True):
                    began = time.monotonic()
                    connection.execute("UPDATE hot SET n = n + 1 WHERE id = %s", [id])
                    waits.append(time.monotonic() - began)
                    time.sleep(0.005)
                connection.commit()
            except psycopg.errors.DeadlockDetected:
                deadlocks += 1
                connection.rollback()
    return waits, deadlocks


def fresh_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def main():
    benchmarks = {each.__name__: each for each in (dormant, large, yielding)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--megabytes", type=float, default=5)
    parser.add_argument("--only", choices=benchmarks)
    options, missed = parser.parse_args(), []
    logging.getLogger("sayso").setLevel(logging.ERROR)
    server = Postgres()
    try:
        for name in [options.only] if options.only else benchmarks:
            sql(f"{server.url}/postgres", f"CREATE DATABASE {name}")
            if not benchmarks[name](f"{server.url}/{name}", options):
                missed.append(name)
    finally:
        server.close()
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
