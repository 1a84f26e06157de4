"""Time searches of runs and of the audit on a large record.

    python -m benchmarks.search DATABASE_URL [PARKED ENDED]

The database must be empty, or one that this script has filled before. Two real runs are copied with
their audit, changes and search terms, and each copy is about one of 50,000 customers and comes from
one of 50 people. An ended run has four audit entries, so 2,500,000 of them make an audit of ten
million. Each figure is the median of seven, or of as many as begin within three seconds.
"""

import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy import inspect

from sayso import App, Call, Client, Limits
from sayso_core.oversight.audit import AuditPage
from sayso_core.review.row_keys import row_id
from sayso_core.search.terms import Mark, mark
from sayso_core.state.runs import Page
from sayso_storage.database import Database, as_json
from tests.support.http import Site

CUSTOMERS, PEOPLE, DAYS, BATCH = 50_000, 50, 25, 20_000

COPIES = """$rows(:copies, copy text, began float8, customer text, row_hash text, added text)"""
AS_CUSTOMER = "replace({}, 'Template', customer)"
COPY = (
    f"""INSERT INTO sayso.runs (id, tenant, requester, agents, state, stage, version, generation,
            waits_in, due_at, created_at, updated_at, parked_at, request, work, review, outcome,
            events)
        SELECT copy, tenant, requester, agents, state, stage, version, generation, waits_in,
            began + {2 * DAYS * 86400}, began, began, began, request, work,
            {AS_CUSTOMER.format("review")}, outcome, events
        FROM sayso.runs, {COPIES} WHERE id = :id""",
    f"""INSERT INTO sayso.audit (tenant, run_id, at, kind, actor, detail, is_indexed)
        SELECT tenant, copy, began, kind, actor, {AS_CUSTOMER.format("detail")}, 1
        FROM sayso.audit, {COPIES} WHERE run_id = :id ORDER BY copy, id""",
    f"""INSERT INTO sayso.changes (run_id, generation, position, tenant, table_name, row_id, change)
        SELECT copy, generation, position, tenant, table_name, row_hash, change
        FROM sayso.changes, {COPIES} WHERE run_id = :id""",
    f"""INSERT INTO sayso.search (run_id, tenant, created_at, history, standing)
        SELECT copy, tenant, began, history || added, standing
        FROM sayso.search, {COPIES.replace("added text", "added tsvector")} WHERE run_id = :id""",
)


def copy(database: Database, run_id: str, count: int, days_ago: float, days: float) -> None:
    start = time.time() - days_ago * 86400
    for first in range(0, count, BATCH):
        copies = []
        for n in range(first, min(first + BATCH, count)):
            began, customer = start + n * days * 86400 / count, n * 7919 % CUSTOMERS
            id = f"{int(began * 1000):011x}{n * 2654435761 % 16**14:014x}"
            person = mark(Mark.PERSON, f"person{n % PEOPLE}").text
            copies.append(
                {
                    "copy": id,
                    "began": began,
                    "customer": f"Name{customer}x",
                    "row_hash": row_id({"id": customer}),
                    "added": f" vname{customer}x i{id} j{id[::-1]} {person} ",
                }
            )
        for statement in COPY:
            database.write(statement, id=run_id, copies=as_json(copies))


def fill(app: App, parked: int, ended: int) -> None:
    ana, bo = app.client("ana"), app.client("bo")
    where = [{"column": "id", "op": "eq", "value": 1}]
    runs = []
    for town in ("Leeds", "York"):
        move = Call(name="update_customer", arguments={"where": where, "set": {"town": town}})
        runs.append(ana.ask(f"Move the customer to {town}", actions=[move], reason="She rang."))
    bo.wait(bo.approve(runs[0]))
    database = app.runtime.store.database
    copy(database, runs[0].id, ended, DAYS, DAYS - 1)
    copy(database, runs[1].id, parked, 1, 1)
    if database.is_postgres:
        database.write("VACUUM ANALYZE")


def searches(client: Client) -> dict[str, Callable[[], object]]:
    runs, audit = client.runs, client.audit
    last_week = datetime.now(UTC) - timedelta(days=7)
    old_id = runs("executed", until=last_week, limit=1).runs[0].id
    short_id = old_id[-8:]
    return {
        "the inbox": partial(runs, decidable=True),
        "the inbox, by a customer's name": partial(runs, decidable=True, q="name7919x"),
        "the inbox, by a word in all of it": partial(runs, decidable=True, q="york"),
        "all runs": runs,
        "runs by a customer's name": partial(runs, q="name7919x"),
        "runs by a common and a rare word": partial(runs, q="move name7919x"),
        "runs by a word in all of them": partial(runs, q="move"),
        "runs by person": partial(runs, person="person7"),
        "runs by row": partial(runs, table="customer", key=7919),
        "runs by date": partial(runs, since=last_week, until=last_week + timedelta(days=1)),
        "runs by short id": partial(runs, q=short_id),
        "a row's history": partial(audit, table="customer", key=7919),
        "the audit by a rare word": partial(audit, "name7919x"),
        "the audit by a common word": partial(audit, "move"),
        "the audit by a rare actor": partial(audit, actor="nobody"),
        "the audit by short id": partial(audit, run=short_id),
        "the audit by date": partial(audit, until=last_week),
        "the audit by actor and kind": partial(audit, actor="bo", kind="halted"),
        "a table's history": partial(audit, table="customer"),
        "one person's commits": partial(audit, commits=True, actor="person7"),
        "the console's snapshot": client.snapshot,
        "the console's figures": client.fleet,
        "a run's timeline": partial(client.timeline, old_id),
        # Every ended run has this word, and none of the parked runs in front of them does.
        "runs by a word in only the older ones": partial(runs, q="leeds"),
        "the audit by that word": partial(audit, "leeds"),
        "the audit by a sign, with no index": partial(audit, "%"),
    }


def found(page: object) -> str:
    if isinstance(page, Page):
        return f"over {page.more_than:,} runs" if page.more_than else f"{page.total:,} runs"
    return f"{len(page.entries)} entries" if isinstance(page, AuditPage) else ""


def timed(search: Callable[[], object]) -> str:
    times: list[float] = []
    while len(times) < 7 and sum(times) < 3:
        began = time.perf_counter()
        search()
        times.append(time.perf_counter() - began)
    return f"{statistics.median(times) * 1000:7.1f}"


def make_app(url: str) -> App:
    app = App(database_url=url, limits=Limits(sweep=3600))
    app.expose("customer", operations=["update"])
    return app


def main(url: str, parked: str = "100000", ended: str = "1000000") -> None:
    with closing(Database(url)) as database:
        if not inspect(database.engine).has_table("customer"):
            database.write("CREATE TABLE customer (id integer PRIMARY KEY, name text, town text)")
            database.write("INSERT INTO customer VALUES (1, 'Template', 'Hull')")
            with make_app(url).start(migrate=True) as app:
                fill(app, int(parked), int(ended))
    with (
        make_app(url).start(workers=False) as app,
        closing(Site(app)) as site,
        Client(site.url, site.token("bo")) as remote,
    ):
        print(f"{'ms, through':<38}  Python    HTTP")
        over_http = searches(remote)
        for name, search in searches(app.client("bo")).items():
            print(f"{name:<38} {timed(search)} {timed(over_http[name])}  {found(search())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
