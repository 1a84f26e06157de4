"""Work in hand when a worker is told to stop, or a run is."""

import asyncio
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from sayso import Context, Reply
from tests.faults.app import equip
from tests.faults.support import Held, allowing, on_a_fleet, stored
from tests.support.processes import Sayso
from tests.support.shop import Gate, Script, call, eventually


class Pondering:
    """A model that never answers."""

    def __init__(self):
        self.asked, self.aborted = threading.Event(), threading.Event()

    async def propose(self, prompt):
        self.asked.set()
        try:
            return await asyncio.Future()
        finally:
            self.aborted.set()


def test_cancel_aborts_a_model_call_in_flight(shop):
    model = Pondering()
    client = shop.start(provider=model, limits={"claim": 600}).client()
    run = client.submit("think hard")
    assert model.asked.wait(60)
    client.cancel(run)
    assert model.aborted.wait(60)
    assert client.get(run).error.code == "cancelled"


def test_close_aborts_a_model_call_and_requeues_its_run(shop):
    model = Pondering()
    app = shop.start(provider=model)
    run = app.client().submit("think hard")
    assert model.asked.wait(60)
    app.close()
    assert model.aborted.is_set()
    assert stored(shop, run, "waits_in, lapses") == ("propose", 0)
    client = shop.start(provider=Script(Reply(text="42"))).client()
    assert client.wait(run).result.text == "42"


def test_the_heartbeat_has_stopped_before_what_it_uses_is_closed(shop):
    class Closing(Script):
        async def aclose(self):
            self.beside = set(threading.enumerate())

    before, model = set(threading.enumerate()), Closing()
    app = shop.start(provider=model)
    (heartbeat,) = (t for t in set(threading.enumerate()) - before if t.name == "sayso-heartbeat")
    app.close()
    assert heartbeat not in model.beside


def test_work_that_drains_can_use_the_app_and_does_not_start_it_again(shop):
    app, gate, seen = shop.app(), Gate(), []

    @app.lookup
    def peek(ctx: Context) -> None:
        gate()
        seen.append(app.client().get(ctx.run_id).state)

    shop.start(app).client().submit(actions=[call("peek")])
    gate.wait()
    claims = app.worker.claims
    with ThreadPoolExecutor(1) as thread:
        closed = thread.submit(app.close, drain=20)
        eventually(lambda: claims.closing)
        gate.opened.set()
        closed.result()
    assert (seen, app.started) == (["queued"], False)


@on_a_fleet
def test_close_requeues_a_running_batch_which_then_cannot_commit(shop):
    held = Held()
    app = shop.start(allowing(shop, held.action))
    run = app.client().submit(actions=held.batch)
    held.wait()
    app.close()
    assert stored(shop, run, "waits_in, lapses") == ("execute", 0)
    held.opened.set()
    assert shop.start(allowing(shop, held.action)).client().wait(run).state == "executed"
    assert (held.calls, shop.ledger()) == (2, ["held"])


def shell(shop, folder):
    (folder / "served.py").write_text(
        f"import sys\nsys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        f"from tests.faults.app import armed_app\napp = armed_app({str(folder)!r})\n"
    )
    return Sayso(folder, app="served:app", database_url=shop.database_url, redis_url=shop.redis_url)


@on_a_fleet
def test_sigterm_in_mid_batch_drains(shop, tmp_path):
    client = shop.start(equip(shop.app()), workers=False).client()
    with shell(shop, tmp_path) as sayso:
        worker = sayso.start("worker")
        (tmp_path / "before_commit").write_text(signal.SIGTERM.name)
        run = client.submit(actions=[call("linger"), call("linger")])
        assert worker.wait() == 0
    assert (client.get(run).state, shop.ledger()) == ("executed", ["lingered"] * 2)


@on_a_fleet
def test_one_metrics_port_reports_every_worker_process(shop, tmp_path):
    client = shop.start(equip(shop.app()), workers=False).client()
    with shell(shop, tmp_path) as sayso:
        worker = sayso.start("worker", "--processes", 2, "--port", 0)
        worker.expect("is ready", 2)

        def scraped(series):
            page = httpx.get(f"{worker.url}/metrics", timeout=30).text
            return float(re.search(rf"^{re.escape(series)} (\S+)", page, re.M)[1])

        for _ in range(12):
            client.submit(actions=[call("linger")])
        eventually(lambda: scraped('sayso_workers{queue="execute"}') == 2)
        eventually(lambda: scraped('sayso_runs_total{outcome="executed"}') == 12)
