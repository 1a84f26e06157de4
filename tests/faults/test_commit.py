"""What can go wrong while a batch's transaction is open."""

import threading

import psycopg
import pytest
from sqlalchemy import text

from sayso import Context
from sayso_core import failpoints
from sayso_core.errors import Unavailable
from sayso_core.failpoints import Failpoint
from sayso_core.state.places import Queue
from sayso_workers.stages.execute import execute_batch
from tests.faults.support import Held, allowing, on_a_fleet, reading, stored
from tests.support.shop import Gate, call, eventually, record


@on_a_fleet
@pytest.mark.parametrize("lands", [True, False])
def test_a_lost_reply_to_commit_is_settled_by_the_receipt(shop, monkeypatch, lands):
    calls, doomed = [], []

    def counted(ctx: Context) -> None:
        calls.append(ctx.run_id)
        record(ctx)

    def commit(connection, really=psycopg.Connection.commit):
        if doomed != [threading.current_thread()]:
            return really(connection)
        doomed.append("done")
        if lands:
            really(connection)
        connection.close()
        raise psycopg.OperationalError("server closed the connection unexpectedly")

    ended = []
    app = shop.start(allowing(shop, counted, observers=[ended.append]))
    monkeypatch.setattr(psycopg.Connection, "commit", commit)
    failpoints.armed[Failpoint.BEFORE_COMMIT] = lambda: doomed.append(threading.current_thread())
    assert app.client().ask(actions=[call("counted")]).state == "executed"
    assert (doomed[1], shop.ledger(), len(calls)) == ("done", ["noted"], 1 if lands else 2)
    eventually(lambda: [event.kind for event in ended].count("end") == 1)


@on_a_fleet
def test_cancel_beats_a_batch_that_is_running(shop):
    held = Held()
    app = shop.start(allowing(shop, held.action))
    client = app.client()
    run = client.submit(actions=held.batch)
    held.wait()
    assert client.cancel(run).state == "cancelled"
    held.opened.set()
    eventually(lambda: not app.worker.claims.all())
    assert (client.get(run).state, shop.ledger()) == ("cancelled", [])


def test_a_worker_that_has_lost_its_claim_cannot_commit(shop):
    app = shop.start(allowing(shop), workers=["resolve"])
    runtime, run = app.runtime, app.client().submit(actions=[call("record")])
    [claim] = eventually(lambda: runtime.store.runs.claim([run.id], "execute", 600))
    assert execute_batch(runtime, claim).state == "executed"
    assert (execute_batch(runtime, claim), shop.ledger()) == (None, ["noted"])


@on_a_fleet
def test_a_slow_but_living_action_is_never_run_twice(shop):
    held = Held()
    first, _ = (shop.start(allowing(shop, held.action, limits={"claim": 0.5})) for _ in range(2))
    run = first.client().submit(actions=held.batch)
    held.wait()
    (due_at,) = stored(shop, run, "due_at")
    eventually(lambda: stored(shop, run, "due_at")[0] > due_at + 1.5)  # three claims later
    held.opened.set()
    assert first.client().wait(run).state == "executed"
    assert (held.calls, shop.ledger()) == (1, ["held"])


def test_a_message_delivered_again_during_and_after_its_run_does_nothing(shop):
    held = Held()
    app = shop.start(allowing(shop, held.action))
    transport, run = app.runtime.transport, app.client().submit(actions=held.batch)

    def deliver_again():
        for queue in Queue:
            transport.broker.send({(queue, "again"): [run.id, run.id]})
        eventually(lambda: not any(transport.client.llen(f"sayso:{queue}") for queue in Queue))

    held.wait()
    deliver_again()
    held.opened.set()
    assert app.client().wait(run).state == "executed"
    deliver_again()
    app.close(drain=60)
    assert (held.calls, shop.ledger()) == (1, ["held"])


def committers():
    return sum(thread.name == "sayso-execute" for thread in threading.enumerate())


@on_a_fleet
def test_an_action_past_its_deadline_fails_and_frees_its_thread_and_rows(shop):
    held = Held()
    limits = {"batch_deadline": 3, "claim": 1, "threads": 1}
    app = shop.start(allowing(shop, held.action, limits=limits))
    threads = committers() + limits["threads"]  # A stage starts its threads on first use.
    assert app.client().ask(actions=held.batch).error.code == "deadline"
    assert app.client().ask(actions=[call("record")]).state == "executed"
    held.opened.set()
    eventually(lambda: committers() <= threads)
    app.close(drain=60)
    assert shop.ledger() == ["noted"]


def test_a_batch_that_returns_after_its_deadline_changes_nothing(shop):
    def dawdle(ctx: Context) -> None:
        record(ctx)
        threading.Event().wait(0.7)

    app = shop.start(allowing(shop, dawdle, limits={"batch_deadline": 0.5, "sweep": 1}))
    assert (app.client().ask(actions=[call("dawdle")]).error.code, shop.ledger()) == (
        "deadline",
        [],
    )


@on_a_fleet
def test_a_rehearsal_that_the_database_ends_for_idling_is_not_taken_for_an_outage(shop):
    waits = []

    def dawdle(ctx: Context, seconds: float) -> None:
        record(ctx)
        waits.append(seconds)
        threading.Event().wait(seconds)

    app = shop.app(limits={"batch_deadline": 1, "sweep": 5, "claim": 20})
    app.action(dawdle, preview=True)
    client = shop.start(app).client()
    for _ in range(4):  # Only a prepared statement goes past psycopg's cursor.
        client.ask(actions=[call("dawdle", seconds=0)])
    assert client.ask(actions=[call("dawdle", seconds=1.3)]).error.code == "deadline"
    assert waits.count(1.3) == 1


@on_a_fleet
def test_a_connection_cut_inside_an_action_retries_the_whole_batch(shop):
    cuts = ["SELECT pg_terminate_backend(pg_backend_pid())"]

    def cut(ctx: Context) -> None:
        ctx.db.execute(text(cuts.pop() if cuts else "SELECT 1"))

    run = shop.start(allowing(shop, cut)).client().ask(actions=[call("record"), call("cut")])
    assert (run.state, shop.ledger(), cuts) == ("executed", ["noted"], [])


def test_a_run_waits_while_another_worker_holds_its_lease(shop):
    app = shop.start()
    client, redis = app.client(), app.runtime.transport.client
    run = client.ask(actions=[call("record")])
    lease = f"sayso:lease:{run.id}"
    redis.set(lease, "another")
    client.approve(run)
    eventually(lambda: reading(app, "lease_conflicts_total|") >= 2)
    assert (shop.ledger(), redis.get(lease)) == ([], b"another")
    redis.delete(lease)
    assert (client.wait(run).state, shop.ledger()) == ("executed", ["noted"])
    eventually(lambda: not redis.exists(lease))


def mailing(shop, send, **options):
    app = allowing(shop, **options)
    app.effect(send)

    @app.action
    def mail(ctx: Context, to: str) -> None:
        ctx.after_commit(send, to=to)

    return shop.start(app)


def effect_of(app, run):
    return next((effect.state for effect in app.client().get(run).effects), None)


def test_a_short_outage_after_an_effect_does_not_make_it_uncertain(shop):
    outage = []

    def refuse():
        if outage:
            raise outage.pop()

    def send(to: str) -> None:
        outage.extend([Unavailable("The database cannot be reached.")] * 3)

    failpoints.armed[Failpoint.BEFORE_SAVE] = refuse
    app = mailing(shop, send)
    run = app.client().ask(actions=[call("mail", to="ana")])
    eventually(lambda: effect_of(app, run) in ("done", "uncertain"))
    assert effect_of(app, run) == "done"


def test_an_effect_that_was_taken_from_a_worker_is_not_sent_by_it_later(shop):
    gate, sent = Gate(), []

    def send(to: str) -> None:
        sent.append(to)
        gate()

    app = mailing(shop, send, limits={"threads": 1, "claim": 1})
    client, claims = app.client(), app.worker.claims
    client.ask(actions=[call("mail", to="ana")])
    gate.wait()
    # Its only thread is busy, so put a second effect in line just as it would have.
    run = client.ask(actions=[call("mail", to="bo")])
    eventually(lambda: [claim.run.stage for claim in claims.all()] == ["deliver"] * 2)
    waiting = app.runtime.store.queries.one(run.id)
    effect = waiting.outcome.effects[0].model_copy(update={"state": "sending"})
    app.worker.dispatcher.start([waiting.with_outcome(effects=(effect,)).as_stored()])
    shop.sql(
        "UPDATE sayso.runs SET version = version + 1, waits_in = 'settlement' WHERE id = :id",
        id=run.id,
    )
    eventually(lambda: any(claim.confirmed_at < 0 for claim in claims.all()))
    gate.opened.set()
    app.close(drain=60)
    assert sent == ["ana"]
