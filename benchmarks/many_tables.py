"""What do 1,000 exposed tables cost at `init`, at start-up, after a migration, and over MCP?

    python -m benchmarks.many_tables [--tables 1000] [--sqlite]

It starts a throwaway PostgreSQL unless told otherwise. Each table has twelve columns, a foreign key
and a row.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, closing, contextmanager
from functools import partial

import httpx

from sayso import App, Call
from sayso.cli.setup import first_config
from sayso.config.loading import load_app
from sayso_storage.database import Database
from tests.support.http import Site
from tests.support.servers import Postgres

COLUMNS = """id INTEGER PRIMARY KEY, name TEXT NOT NULL, email VARCHAR(80), city TEXT, note TEXT,
    status TEXT DEFAULT 'new', price NUMERIC(10,2), stock INTEGER, active BOOLEAN,
    created_at TIMESTAMP, due DATE"""


def run(database: Database, *statements: str) -> None:
    with database.transaction() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def create_tables(database: Database, count: int) -> None:
    names = ["customer", *(f"item_{n}" for n in range(1, count))]
    for n, name in enumerate(names):
        run(
            database,
            f"CREATE TABLE {name} ({COLUMNS}, parent_id INTEGER REFERENCES {names[n // 2]})",
            f"INSERT INTO {name} (id, name, created_at) VALUES (1, 'first', '2025-03-01')",
        )


@contextmanager
def timed(what: str) -> Iterator[None]:
    began, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - began, time.process_time() - cpu
    print(f"{what:44}{wall:7.3f} s, {cpu:6.3f} of CPU")


def find(app: App) -> None:
    result = app.client().ask(actions=[Call(name="find_customer")]).result
    assert result and result.records


def ask(app: App) -> None:
    run = app.client().ask("set the city of customer 1 to Oslo")
    assert run.review, run.result or run.error


def mcp(http: httpx.Client, method: str, **params: object) -> None:
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    accept = {"Accept": "application/json, text/event-stream"}
    assert not http.post("/mcp", json=message, headers=accept).json()["result"].get("isError")


def measure_server(http: httpx.Client) -> None:
    use = partial(mcp, http, "tools/call")
    requests: dict[str, Callable[[], object]] = {
        "MCP's list of tools": partial(mcp, http, "tools/list"),
        "an MCP search": partial(use, name="sayso_search_actions", arguments={"query": "customer"}),
        "an MCP read": partial(use, name="sayso_read", arguments={"name": "find_customer"}),
        "the console's catalog": lambda: http.get("/v1/catalog").raise_for_status(),
        "the console's suggestions": lambda: http.get("/v1/suggestions").raise_for_status(),
    }
    for name, request in requests.items():
        for when in ("the first time", "again"):
            with timed(f"{name}, {when}"):
                request()


def measure(database: Database) -> None:
    with timed("sayso init"):
        first_config.write([], writable=True, force=True)
    with ExitStack() as stack:
        with timed("start-up, with Sayso's own migration"):
            app = stack.enter_context(load_app("sayso.toml").start(workers=True, migrate=True))
        for request, name in ((find, "a find"), (ask, "a plain request")):
            with timed(f"{name}, the first time"):
                request(app)
            with timed(f"{name}, again"):
                request(app)
            run(database, f"ALTER TABLE customer ADD COLUMN added_{request.__name__} TEXT")
            with timed(f"{name}, right after a migration"):
                request(app)
        measure_server(stack.enter_context(closing(Site(app))).user())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=1000)
    parser.add_argument("--sqlite", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        url = f"sqlite:///{folder}/many.db"
        if not options.sqlite:
            url = f"{stack.enter_context(closing(Postgres())).url}/postgres"
        os.environ["SAYSO_DATABASE_URL"] = url
        database = stack.enter_context(closing(Database(url)))
        create_tables(database, options.tables)
        stack.enter_context(chdir(folder))
        measure(database)


if __name__ == "__main__":
    main()
