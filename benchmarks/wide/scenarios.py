"""Each scenario yields rows of what was measured, and its figure."""

import asyncio
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import uvloop

from sayso import AsyncClient, Client
from tests.support.servers import free_port
from wide.drive import DOORS, drive, retitle, settle
from wide.embedded import embedded
from wide.fleet import Fleet, Servers, cpu_seconds, megabytes, running
from wide.measuring import Rows, median_ms, sized

WARM = range(29_000, 29_000 + sized(200))
WORKLOADS = {"actions": settle, "sentences": retitle}


def doors(servers: Servers) -> Rows:
    for name, request in WORKLOADS.items():
        with servers.fleet(name) as fleet:
            for door in DOORS:
                drive(fleet, door, request, WARM)
                alone = drive(fleet, door, request, range(sized(50)), 1)
                busy = drive(fleet, door, request, range(sized(1500)))
                yield (
                    f"{name} through {door}",
                    f"{busy.runs_per_second:.0f} runs/s at {busy.cpu_ms:.1f} CPU ms; "
                    f"{1000 / alone.runs_per_second:.0f} ms alone",
                )


# A copy of an ended run leaves out what the run held, so that a million are quick to make.
_CLONE = """
    WITH indexed AS (
        INSERT INTO sayso.search
        SELECT lpad(to_hex(n), 25, '0'), tenant, created_at, '', standing
        FROM sayso.search, generate_series(%(first)s::int, %(last)s::int) AS n
        WHERE run_id = %(id)s)
    INSERT INTO sayso.runs
    SELECT new.id, tenant, requester, agents, NULL, state, stage, version, generation,
           lapses, resends, waits_in, due_at + 86400 + n * 1e-3, NULL, created_at, updated_at,
           parked_at - n * 1e-3, request, CASE WHEN state = 'parked' THEN work ELSE '{}' END,
           CASE WHEN state = 'parked' THEN replace(review, run.id, new.id) END, '{}', ''
    FROM sayso.runs AS run, generate_series(%(first)s::int, %(last)s::int) AS n,
         LATERAL (SELECT lpad(to_hex(n), 25, '0') AS id) AS new
    WHERE run.id = %(id)s"""


def large_record(servers: Servers) -> Rows:
    runs, waiting, done = range(sized(1500)), sized(100_000), sized(1_000_000)
    with servers.fleet("actions") as fleet, Client(fleet.url, fleet.token) as client:

        def measure() -> tuple[float, float, float]:
            fleet.db.execute("VACUUM ANALYZE sayso.runs, sayso.search")
            fleet.db.execute("CHECKPOINT")
            speed = drive(fleet, "Python", settle, runs).runs_per_second
            inbox = median_ms(lambda: client.runs(decidable=True), 21)
            return speed, max(map(megabytes, fleet.workers)), inbox

        drive(fleet, "Python", settle, WARM)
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
        (worker,), began = fleet.workers, time.monotonic()
        idle, cpu = megabytes(worker), cpu_seconds(worker)
        runs = [client.submit(f"question {number}") for number in range(calls)]
        assert model.stdout and model.stdout.readline() == b"full\n"
        memory, seconds = megabytes(worker), time.monotonic() - began
        assert {client.wait(run).state for run in runs} == {"answered"}
        cpu = 1000 * (cpu_seconds(worker) - cpu) / calls
    yield (
        f"one worker with {calls:,} HTTP model calls in flight",
        f"{memory:.0f} MB, from {idle:.0f}; all sent in {seconds:.1f} s; {cpu:.1f} CPU ms a run",
    )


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

    with servers.fleet("actions") as fleet:
        drive(fleet, "HTTP", settle, WARM)
        for door in DOORS:
            costs = [
                drive(fleet, door, credits(n), range(sized(2000 // n)), 8).cpu_ms for n in (10, 100)
            ]
            yield f"a batch of 10 and of 100 actions through {door}", pair(costs)
        few, many = sized(100), sized(1000)
        waits = [_waiting_clients(fleet, n) for n in (few, many)]
        yield f"each of {few:,} and of {many:,} HTTP clients that wait 5 s", pair(waits)
    catalogs = []
    for size in ("100", "1000"):
        with servers.fleet("actions", CATALOG=size) as fleet:
            drive(fleet, "Python", settle, WARM)
            catalogs.append(drive(fleet, "Python", settle, range(sized(500))).cpu_ms)
    yield "a run with a catalog of 100 and of 1,000", pair(catalogs)
    with servers.fleet("actions") as fleet:
        client = fleet.app.client()
        turns = [
            median_ms(lambda: client.ask("chat about an order", conversation="long"), 1)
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
    with servers.fleet("actions") as fleet:
        drive(fleet, "HTTP", settle, WARM)
        processes = [fleet.server, *fleet.workers]
        before = sum(map(cpu_seconds, processes))
        time.sleep(sized(15))
        share = (sum(map(cpu_seconds, processes)) - before) / sized(15)
        yield "an idle server and two workers together", f"{share:.2%} of a core"
        settings = {"SAYSO_URL": fleet.url, "SAYSO_TOKEN": fleet.token}
        for words in (["--help"], ["inbox"], ["ask", "settle run 1"]):
            command = [sys.executable, "-m", "sayso", *words]
            taken = median_ms(
                lambda: subprocess.run(command, env=settings, check=True, capture_output=True),  # noqa: B023
                5,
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

        for name, request in WORKLOADS.items():
            with servers.fleet(name, ports=ports) as fleet:
                drive(fleet, "stream", request, WARM)
                for in_flight, runs in ((1, sized(30)), (256, sized(1000))):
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


ALL = {
    each.__name__: each
    for each in (doors, large_record, model_calls, growth, idle, round_trips, embedded)
}
