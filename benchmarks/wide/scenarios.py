"""Each scenario yields rows of what was measured, and its figure."""

import asyncio
import os
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import uvloop

from sayso import App, AsyncClient, Client
from tests.support.servers import free_port
from wide.drive import DOORS, drive, retitle, settle
from wide.fleet import Fleet, Servers, cpu_seconds, megabytes, running

Rows = Iterator[tuple[str, str]]


def sized(count: int) -> int:
    return max(1, int(count * float(os.environ.get("SCALE", 1))))


WARM = range(29_000, 29_000 + sized(500))


def _median_ms(work: Callable[[], Any], times: int) -> float:
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        taken.append(1000 * (time.perf_counter() - began))
    return statistics.median(taken)


def doors(servers: Servers) -> Rows:
    few, many = sized(1000), sized(10_000)
    for door in DOORS:
        for name, request in (("plain", settle), ("chinook", retitle)):
            with servers.fleet(name) as fleet:
                drive(fleet, door, request, WARM)
                _, small, _ = sorted(drive(fleet, door, request, range(few)) for _ in range(3))
                large = drive(fleet, door, request, range(many))
            speeds = f"{small.runs_per_second:.0f} and {large.runs_per_second:.0f} runs/s"
            yield (
                f"{name} through {door}, {few:,} and {many:,} runs",
                f"{speeds}, {large.cpu_ms:.1f} CPU ms",
            )


_CLONE = """
    WITH indexed AS (
        INSERT INTO sayso.search
        SELECT lpad(to_hex(n), 25, '0'), tenant, created_at, history, standing
        FROM sayso.search, generate_series(%(first)s::int, %(last)s::int) AS n
        WHERE run_id = %(id)s)
    INSERT INTO sayso.runs
    SELECT new.id, tenant, requester, agents, NULL, state, stage, version, generation,
           lapses, resends, waits_in, due_at + 86400 + n * 1e-3, NULL, created_at, updated_at,
           parked_at - n * 1e-3, request, work, replace(review, run.id, new.id), outcome, events
    FROM sayso.runs AS run, generate_series(%(first)s::int, %(last)s::int) AS n,
         LATERAL (SELECT lpad(to_hex(n), 25, '0') AS id) AS new
    WHERE run.id = %(id)s"""


def large_record(servers: Servers) -> Rows:
    runs, waiting, done = range(sized(4000)), sized(100_000), sized(1_000_000)
    with servers.fleet("plain") as fleet, Client(fleet.url, fleet.token) as client:

        def measure() -> tuple[float, float, float]:
            fleet.db.execute("VACUUM ANALYZE sayso.runs, sayso.search")
            fleet.db.execute("CHECKPOINT")
            speeds = [drive(fleet, "Python", settle, runs).runs_per_second for _ in range(3)]
            inbox = _median_ms(lambda: client.runs(decidable=True), 50)
            return statistics.median(speeds), max(map(megabytes, fleet.workers)), inbox

        drive(fleet, "Python", settle, runs)
        ended, parked = client.runs(limit=1).runs[0].id, client.ask("settle run 1").id
        fleet.db.execute(_CLONE, {"id": parked, "first": 1, "last": 99})
        before = measure()
        fleet.db.execute(_CLONE, {"id": ended, "first": waiting + 1, "last": waiting + done})
        fleet.db.execute(_CLONE, {"id": parked, "first": 100, "last": waiting})
        began = time.monotonic()
        while fleet.app.runtime.transport.client.xlen("sayso:reviews:default") < waiting:
            time.sleep(0.5)
        yield f"{waiting:,} reviews put back on their stream", f"{time.monotonic() - began:.0f} s"
        after = measure()
    what = f"{done:,} ended and {waiting:,} parked runs"
    yield f"throughput without and with {what}", f"{before[0]:.0f} and {after[0]:.0f} runs/s"
    yield "a worker's memory without and with them", f"{before[1]:.0f} and {after[1]:.0f} MB"
    yield f"the inbox's first page at 100 and {waiting:,}", f"{before[2]:.1f} and {after[2]:.1f} ms"


def model_calls(servers: Servers) -> Rows:
    port, calls = free_port(), sized(1000)
    with (
        running("-m", "wide.slow_model", str(port), str(calls), stdout=subprocess.PIPE) as model,
        servers.fleet("remote", workers=1, MODEL_URL=f"http://127.0.0.1:{port}/v1") as fleet,
    ):
        client = fleet.app.client()
        runs = [client.submit(f"question {number}") for number in range(calls)]
        assert model.stdout and model.stdout.readline() == b"full\n"
        memory = megabytes(fleet.workers[0])
        assert {client.wait(run).state for run in runs} == {"answered"}
    yield f"a worker with {calls:,} HTTP model calls in flight", f"{memory:.0f} MB"


def growth(servers: Servers) -> Rows:
    def pair(figures: list[float]) -> str:
        return " and ".join(f"{figure:.1f}" for figure in figures) + " CPU ms"

    def credits(size: int) -> Callable[[int], dict[str, Any]]:
        return lambda number: {
            "actions": [
                {"name": "credit", "arguments": {"account": size * number + k, "amount": 1}}
                for k in range(size)
            ]
        }

    with servers.fleet("plain") as fleet:
        drive(fleet, "HTTP", settle, WARM)
        for door in DOORS:
            runs = range(sized(400))
            costs = [drive(fleet, door, credits(n), runs, 32).cpu_ms for n in (10, 100)]
            yield f"a batch of 10 and of 100 actions through {door}", pair(costs)
        few, many = sized(100), sized(1000)
        waits = [_waiting_clients(fleet, n) for n in (few, many)]
        yield f"each of {few:,} and of {many:,} HTTP clients that wait 5 s", pair(waits)
    catalogs = []
    for size in ("100", "1000"):
        with servers.fleet("plain", CATALOG=size) as fleet:
            drive(fleet, "Python", settle, WARM)
            catalogs.append(drive(fleet, "Python", settle, range(sized(2000))).cpu_ms)
    yield "a run with a catalog of 100 and of 1,000", pair(catalogs)
    with servers.fleet("plain", CATALOG="1") as fleet:
        client = fleet.app.client()
        turns = [
            _median_ms(lambda: client.ask("chat about an order", conversation="long"), 1)
            for _ in range(many)
        ]
    early, late = statistics.median(turns[:few][-20:]), statistics.median(turns[-20:])
    yield f"runs {few:,} and {many:,} of a conversation", f"{early:.1f} and {late:.1f} ms"


def _waiting_clients(fleet: Fleet, count: int) -> float:
    async def wait_all() -> float:
        async with AsyncClient(fleet.url, fleet.token) as client:
            runs = await asyncio.gather(*(client.ask(f"settle run {n}") for n in range(count)))
            began = cpu_seconds(fleet.server)
            waits = asyncio.gather(*(client.wait(run, until_ended=True) for run in runs))
            await asyncio.sleep(5)
            await asyncio.gather(*map(fleet.app.async_client().approve, runs))
            await waits
            return 1000 * (cpu_seconds(fleet.server) - began) / count

    return uvloop.run(wait_all())


def idle(servers: Servers) -> Rows:
    with servers.fleet("plain") as fleet:
        drive(fleet, "HTTP", settle, WARM)
        processes = [fleet.server, *fleet.workers]
        before = sum(map(cpu_seconds, processes))
        time.sleep(sized(30))
        share = (sum(map(cpu_seconds, processes)) - before) / sized(30)
        yield "an idle server and two workers together", f"{share:.2%} of a core"
        settings = {"SAYSO_URL": fleet.url, "SAYSO_TOKEN": fleet.token}
        for words in (["--help"], ["inbox"], ["ask", "settle run 1"]):
            command = [sys.executable, "-m", "sayso", *words]
            taken = _median_ms(
                lambda: subprocess.run(command, env=settings, check=True, capture_output=True),  # noqa: B023
                9,
            )
            yield f"`sayso {words[0]}`", f"{taken:.0f} ms"


def round_trips(servers: Servers) -> Rows:
    ports = free_port(), free_port()
    routes = f"{ports[0]}:{servers.postgres.port}", f"{ports[1]}:{servers.redis.port}"
    with running("-m", "delay", "1", *routes, stdout=subprocess.PIPE) as proxy:
        assert proxy.stdout and proxy.stdout.readline()

        def counts(fleet: Fleet) -> list[int]:
            assert proxy.stdout
            proxy.send_signal(signal.SIGUSR1)
            # Only a transaction that writes takes an id.
            (commits,) = fleet.db.execute("SELECT txid_current()").fetchall()[0]
            return [*map(int, proxy.stdout.readline().split()), commits]

        for name, request in (("plain", settle), ("chinook", retitle)):
            with servers.fleet(name, ports=ports) as fleet:
                drive(fleet, "stream", request, WARM)
                for in_flight, runs in ((1, sized(200)), (256, sized(3000))):
                    before = counts(fleet)
                    speed = drive(fleet, "stream", request, range(runs), in_flight)
                    sql, redis, commits = (
                        (b - a) / runs for a, b in zip(before, counts(fleet), strict=True)
                    )
                    yield (
                        f"{name} with 1 ms of delay, {in_flight} in flight",
                        f"{speed.runs_per_second:.0f} runs/s; a run takes {sql:.1f} SQL and "
                        f"{redis:.1f} Redis round trips, and {commits:.1f} writing transactions",
                    )


def embedded(_: Servers) -> Rows:
    """Measure the default set-up: one process, a SQLite file, and no Redis server."""
    runs = sized(1000)
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(f"{folder}/app.db")) as db, db:
            db.execute("CREATE TABLE track (id INTEGER PRIMARY KEY, composer TEXT)")
            db.executemany("INSERT INTO track (id) VALUES (?)", [(n,) for n in range(1, 3501)])
        app = App(database_url=f"sqlite:///{folder}/app.db", redis_url=None)
        app.expose("track", operations=["find", "update"])
        with app:
            alone = [uvloop.run(_approve_all(app, 1, 1)) for _ in range(51)]
            together = uvloop.run(_approve_all(app, runs, 64))
    yield (
        "a table action on the embedded pair, alone and with 64 in flight",
        f"{1000 * statistics.median(alone):.1f} ms and {runs / together:.0f} runs/s",
    )


async def _approve_all(app: App, runs: int, in_flight: int) -> float:
    client, todo, began = app.async_client(), iter(range(runs)), time.monotonic()

    async def lane() -> None:
        for number in todo:
            run = await client.wait(await client.approve(await client.ask(**retitle(number))))
            assert run.state == "executed", run.error

    await asyncio.gather(*(lane() for _ in range(in_flight)))
    return time.monotonic() - began


ALL = {
    each.__name__: each
    for each in (doors, large_record, model_calls, growth, idle, round_trips, embedded)
}
