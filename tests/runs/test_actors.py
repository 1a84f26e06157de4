"""Sayso's actors as Dramatiq sees them: through its middleware, and run by its command."""

import sys

import dramatiq
import pytest
from dramatiq.middleware import SkipMessage

from sayso import Context, NotDelivered, SaysoError
from tests.faults.support import allowing, on_a_fleet
from tests.support.processes import Process, Sayso
from tests.support.shop import Script, call, eventually

SERVED = """
import dramatiq
from sqlalchemy import text
from sayso import App, Context, Limits, Reply, Call, allow

class Model:
    async def propose(self, prompt):
        return Reply(calls=[Call(name="record")])

class Reporter(dramatiq.Middleware):
    def after_process_message(self, broker, message, *, result=None, exception=None):
        print(f"saw {message.actor_name}", flush=True)

app = App(provider=Model(), middleware=[Reporter()], limits=Limits(poll=0.05))
app.policy(lambda step: allow())

@app.action
def record(ctx: Context, note: str = "noted") -> None:
    ctx.db.execute(text("INSERT INTO ledger (note) VALUES (:note)"), {"note": note})
"""


class Reporter(dramatiq.Middleware):
    def __init__(self):
        self.began, self.ended = [], []

    def before_process_message(self, broker, message):
        assert broker.get_actor(message.actor_name)
        self.began.append(message.actor_name)

    def after_process_message(self, broker, message, *, result=None, exception=None):
        self.ended.append((message.actor_name, message.args[0], exception))

    def of(self, run):
        return {actor: error for actor, id, error in list(self.ended) if id == run.id}


def test_middleware_sees_each_stage_though_only_the_first_came_through_redis(shop):
    reporter = Reporter()
    app = allowing(shop, provider=Script(call("record")), middleware=[reporter])
    run = shop.start(app).client().ask("note it")
    app.close(drain=60)
    assert reporter.began == ["claim", "propose", "resolve", "execute"]
    assert reporter.of(run) == {"propose": None, "resolve": None, "execute": None}


def test_middleware_sees_failures_but_no_secret_and_no_frames(shop):
    def explode(ctx: Context, password: str) -> None:
        raise ValueError(password)

    def bounce() -> None:
        raise NotDelivered

    def mail(ctx: Context) -> None:
        ctx.after_commit(bounce)

    reporter = Reporter()
    app = allowing(shop, explode, mail, provider=Script(), middleware=[reporter])
    app.effect(bounce)
    client = shop.start(app).client()
    for run, actor, words in (
        (client.ask("the model raises"), "propose", "raised IndexError"),
        (client.ask(actions=[call("nothing")]), "resolve", "no action 'nothing'"),
        (client.ask(actions=[call("explode", password="hunter2")]), "execute", "ValueError"),
        (client.ask(actions=[call("mail")]), "deliver", "The effect bounce raised"),
    ):
        error = eventually(lambda: reporter.of(run).get(actor))  # noqa: B023
        assert words in str(error) and "hunter2" not in str(error)
        assert (error.__traceback__, error.__context__, error.__cause__) == (None, None, None)


def test_a_run_that_cannot_be_read_is_not_quoted_to_middleware(shop):
    reporter = Reporter()
    shop.start(workers=False).client().submit(actions=[call("record")])
    shop.sql("""UPDATE sayso.runs SET work = '{"batch": "hunter2"}'""")
    app = shop.start(middleware=[reporter])
    [(run_id,)] = shop.sql("SELECT id FROM sayso.runs")
    app.runtime.transport.broker.send({("resolve", "again"): [run_id]})
    (error, *_) = eventually(lambda: [error for *_, error in reporter.ended if error])
    assert str(error) == "Sayso raised ValidationError. See its log."
    assert error.__suppress_context__


def test_middleware_that_breaks_cannot_strand_a_run(shop):
    class Broken(dramatiq.Middleware):
        def before_process_message(self, broker, message):
            if message.actor_name != "claim":
                raise SkipMessage

        def after_process_message(self, *_, **__):
            raise RuntimeError

    client = shop.start(allowing(shop, middleware=[Broken()])).client()
    assert client.ask(actions=[call("record")]).state == "executed"


def test_the_broker_refuses_actors_whose_messages_it_would_drop(shop):
    with pytest.raises(SaysoError, match="a broker of their own"):
        dramatiq.actor(print, broker=shop.start().runtime.transport.broker)


def dramatiq_worker(shop, folder, *options):
    (folder / "served.py").write_text(SERVED)
    shell = Sayso(
        folder, app="served:app", database_url=shop.database_url, redis_url=shop.redis_url
    )
    command = [sys.executable, "-m", "dramatiq", "sayso.actors", "--processes", "1", *options]
    return Process(command, cwd=folder, env=shell.environment())


@on_a_fleet
def test_the_dramatiq_command_runs_a_worker_and_stops_it(shop, tmp_path):
    app = shop.start(workers=False)
    worker = dramatiq_worker(shop, tmp_path)
    try:
        assert (app.client().ask("note it").state, shop.ledger()) == ("executed", ["noted"])
        worker.expect("saw execute")
        assert worker.stop() == 0
    finally:
        worker.close()
    assert "Traceback" not in worker.stderr
    assert app.runtime.transport.workers() == []


@on_a_fleet
def test_the_dramatiq_command_serves_the_named_actors_with_their_bulk_queues(shop, tmp_path):
    app = shop.start(workers=False)
    run = app.client().submit(actions=[call("record")])
    transport = app.runtime.transport
    shop.sql("UPDATE sayso.runs SET waits_in = 'resolve.bulk', due_at = due_at + 600")
    transport.broker.send({("resolve.bulk", "bulk"): [run.id]})
    worker = dramatiq_worker(shop, tmp_path, "--queues", "resolve")
    try:
        eventually(lambda: transport.client.llen("sayso:execute"))
        assert eventually(transport.workers) == [["resolve"]]
        assert (app.client().get(run).state, shop.ledger()) == ("approved", [])
    finally:
        worker.close()
