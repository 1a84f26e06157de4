"""Runs under faults, on real processes: `python -m tests.chaos`. Exits 1 unless it is clean."""

import argparse
import asyncio
import logging
import shutil
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from sqlalchemy import create_engine

from sayso_storage.drivers import parse_url
from tests.chaos import checker, guards, tickets
from tests.chaos.app import TRIGGERS, Base, build
from tests.chaos.driver import Driver
from tests.chaos.fleet import WORKERS, Faults, Fleet
from tests.support.shop import call, eventually

PICKUP_TARGET = 15  # seconds


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    add = parser.add_argument
    add("--runs", type=int, default=50_000)
    add("--seed", type=int, default=1, help="gives the runs and the order of the faults")
    add("--pause", type=float, default=3, help="mean seconds between faults")
    add("--pickups", type=int, default=3, help="how often to time a dead worker's run")
    add("--minutes", type=float, default=20, help="after which what is unfinished is stuck")
    add("--without", choices=guards.REMOVALS, help="remove a guard; the run should then fail")
    return parser.parse_args()


def prepare(fleet, drawn):
    engine = create_engine(parse_url(fleet.database_url))
    Base.metadata.create_all(engine)
    with engine.begin() as connection:
        connection.exec_driver_sql(TRIGGERS)
    engine.dispose()
    cells = [ticket.number for ticket in drawn if ticket.work == "table"]
    fleet.sql("INSERT INTO cell SELECT unnest(%s::int[])", cells)
    app = build(database_url=fleet.database_url, redis_url=fleet.redis.url)
    return app.start(workers=False, migrate=True)


def wait_for_workers(app, fleet):
    def all_there():
        fleet.replace_the_dead()
        return len(app.runtime.transport.workers()) >= len(WORKERS)

    eventually(all_there, 120)


def time_pickup(app, fleet, file):
    """From the SIGKILL of a worker that has just begun a batch, until another has committed it."""
    wait_for_workers(app, fleet)
    client = app.client(tenant="pickup")
    run = client.submit(actions=[call("stall", file=str(file), decision="allow")])
    pid = int(eventually(lambda: file.exists() and file.read_text()))
    next(process for process in fleet.processes.values() if process.pid == pid).kill()
    killed = time.monotonic()
    assert client.wait(run).state == "executed"
    return time.monotonic() - killed


def storm(app, fleet, drawn, journal, options):
    faults = Faults(fleet, app.runtime.transport.broker, options.seed, options.pause)
    done = threading.Event()
    with ThreadPoolExecutor(1) as thread, journal.open("w") as file:
        driver = Driver(app, fleet, drawn, file)
        injecting = thread.submit(faults.inject_until, done)

        def calm_down():
            done.set()
            injecting.result()

        # However few the runs, they are spread over one whole round of faults.
        driving = driver.drive(options.pause * len(faults.kinds), calm_down, patience=90)
        try:
            with suppress(TimeoutError):
                asyncio.run(asyncio.wait_for(driving, options.minutes * 60))
        finally:
            calm_down()
    return faults.injected


def show(title, counts):
    print(f"\n{title}")
    for name, count in counts:
        print(f"{count:>9,}  {name}")


def main():
    options = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    folder = Path(tempfile.mkdtemp(prefix="sayso-chaos-"))
    logging.basicConfig(filename=folder / "driver.log")
    drawn, journal = tickets.draw(options.runs, options.seed), folder / "journal.jsonl"
    print(f"{options.runs:,} runs, seed {options.seed}. Logs are in {folder}.", flush=True)
    with ExitStack() as closing:
        fleet = Fleet(folder, closing, options.without)
        app = closing.enter_context(prepare(fleet, drawn))
        redis = app.runtime.transport.client
        wait_for_workers(app, fleet)
        began = time.monotonic()
        injected = storm(app, fleet, drawn, journal, options)
        seconds = time.monotonic() - began
        pickups = [time_pickup(app, fleet, folder / f"pid-{n}") for n in range(options.pickups)]
        with suppress(AssertionError):  # a dead worker's leases take a claim's time to go
            eventually(lambda: not checker.left_over(redis), 30)
        evidence = checker.gather(journal, fleet.sql, redis)
    found, outcomes = checker.check(drawn, evidence)

    halts = sum(entry["what"] == "halted" for entry in evidence.journal)
    show(f"Faults in {seconds:.0f} s", [*sorted(injected.items()), ("halts and restores", halts)])
    by_faults = sum(n for name, n in outcomes.items() if name.endswith(checker.FAULT_CODES))
    show("Outcomes", [*outcomes.most_common(), ("of these failed only by the faults", by_faults)])
    show("Violations", [(f"{name} {which[:8] or ''}", len(which)) for name, which in found.items()])
    if pickups:
        times = ", ".join(f"{seconds:.1f}" for seconds in pickups)
        print(f"\nA killed worker's run committed after {times} s. The target is {PICKUP_TARGET}.")
    if any(found.values()) or max(pickups, default=0) > PICKUP_TARGET:
        print("\nNot clean. The logs are kept.")
        return 1
    shutil.rmtree(folder)
    print("\nClean.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
