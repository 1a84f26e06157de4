"""The default set-up: one process, a SQLite file, and no Redis server."""

import asyncio
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial

import uvloop

from sayso import App
from tests.support.servers import free_port
from wide.drive import retitle
from wide.fleet import TRACKS, Servers, is_ready, running
from wide.measuring import Rows, median_ms, sized


def embedded(_: Servers) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(f"{folder}/app.db")) as db:
            db.executescript(";".join(TRACKS))
        url = f"sqlite:///{folder}/app.db"
        yield from _first_commands(folder, url)
        yield from _requests(url)


def _first_commands(folder: str, url: str) -> Rows:
    settings = {"SAYSO_DATABASE_URL": url, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    python = partial(subprocess.run, cwd=folder, env=settings, check=True, capture_output=True)
    importing = median_ms(lambda: python([sys.executable, "-c", "from sayso import App"]), 3)
    init = median_ms(lambda: python([sys.executable, "-m", "sayso", "init", "--writable"]), 1)
    port, began = free_port(), time.monotonic()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running("-m", "sayso", "up", "--port", str(port), cwd=folder, env=settings, **quiet) as up:
        while not is_ready(f"http://127.0.0.1:{port}"):
            assert up.poll() is None, "`sayso up` stopped."
            time.sleep(0.02)
        ready = 1000 * (time.monotonic() - began)
    yield (
        "`from sayso import App`, `sayso init`, and `sayso up` until it is ready",
        f"{importing:.0f}, {init:.0f} and {ready:.0f} ms",
    )


def _requests(url: str) -> Rows:
    runs = sized(1000)
    app = App(database_url=url, redis_url=None)
    app.expose("track", operations=["find", "update"])
    with app:
        alone = [uvloop.run(_approve_all(app, 1, 1)) for _ in range(51)]
        together = uvloop.run(_approve_all(app, runs, 64))
    yield (
        "a sentence on the embedded pair, alone and with 64 in flight",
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
