"""Time the control plane's reads on a large record.

    python benchmarks/control.py DATABASE_URL [PARKED ENDED]

The database must be empty. Two real runs are copied, with their audit, across the last day.
"""

import statistics
import sys
import time
from collections.abc import Callable

from sayso import App, Context
from sayso_storage.database import Database

COPY_RUNS = """
    INSERT INTO sayso.runs (id, tenant, requester, agents, state, stage, version, waits_in, due_at,
        created_at, updated_at, parked_at, request, work, review, outcome, events)
    WITH RECURSIVE copy (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < :count)
    SELECT {hex} || state, tenant, requester, agents, state, stage, version, waits_in,
        due_at + 86400, created_at, updated_at, parked_at, request, work, review, outcome, events
    FROM sayso.runs, copy WHERE id = :id"""
COPY_AUDIT = """
    INSERT INTO sayso.audit (tenant, run_id, at, kind, actor, detail, is_indexed)
    SELECT run.tenant, run.id, entry.at, kind, actor, detail, 1
    FROM sayso.runs AS run, sayso.audit AS entry WHERE entry.run_id = :id AND kind = 'decided'"""


def touch(ctx: Context) -> None:
    """Do nothing."""


def copy(database: Database, run_id: str, count: int) -> None:
    began = "CAST(:now AS bigint) - n * CAST(:gap AS bigint)"
    hex = f"lpad(to_hex({began}), 11, '0')" if database.is_postgres else f"printf('%011x', {began})"
    given = {"now": int(time.time() * 1000), "gap": 86_400_000 // count}
    database.write(COPY_RUNS.format(hex=hex), id=run_id, count=count, **given)


def median_ms(read: Callable[[], object]) -> float:
    times = []
    for _ in range(7):
        began = time.perf_counter()
        read()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def main(url: str, parked: str = "100000", ended: str = "1000000") -> None:
    app = App(database_url=url)
    app.action(touch)
    app.start(migrate=True)
    client = app.client()
    waiting, done = (client.ask(actions=[{"name": "touch"}]) for _ in range(2))
    client.wait(client.approve(done))
    app.close()
    with app.start(workers=False):
        client, database = app.client(), app.runtime.store.database
        copy(database, waiting.id, int(parked))
        copy(database, done.id, int(ended))
        database.write(COPY_AUDIT, id=done.id)
        database.write("VACUUM ANALYZE" if database.is_postgres else "ANALYZE")
        reads: dict[str, Callable[[], object]] = {
            "snapshot": client.snapshot,
            "fleet": client.fleet,
            "timeline": lambda: client.timeline(done),
        }
        for name, read in reads.items():
            print(f"{name:30}{median_ms(read):8.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
