import pytest

from sayso import Context, SaysoError
from sayso_core.state.places import Queue
from tests.chaos.checker import left_over
from tests.faults.support import allowing
from tests.support.shop import call, eventually


def kept(shop):
    return {id for (id,) in shop.sql("SELECT id FROM sayso.runs WHERE request IS NOT NULL")}


def test_pruning_takes_small_batches_of_ended_runs_and_keeps_the_audit(shop):
    def send() -> None:
        raise TimeoutError

    def mail(ctx: Context) -> None:
        ctx.after_commit(send)

    app = shop.app()
    app.effect(send)
    app.action(mail)
    client = shop.start(app).client()
    for _ in range(5):
        client.wait(client.approve(client.ask(actions=[call("record")])))
    parked = client.ask(actions=[call("record")])
    unsettled = client.wait(client.approve(client.ask(actions=[call("mail")])))
    eventually(lambda: client.get(unsettled).effects[0].state == "uncertain")
    audit, retention = shop.sql("SELECT * FROM sayso.audit"), app.runtime.store.retention

    assert retention.prune_runs(3600, 2) == 0
    assert [retention.prune_runs(-1, 2) for _ in range(4)] == [2, 2, 1, 0]
    assert kept(shop) == {parked.id, unsettled.id}
    assert shop.sql("SELECT * FROM sayso.audit") == audit


def test_a_pruned_run_cannot_execute_again(shop):
    first = shop.start(allowing(shop))
    run = first.client().ask(actions=[call("record")], key="ticket-7")
    first.close()
    app = shop.start(allowing(shop, limits={"keep_runs": 0.01}))
    eventually(lambda: not kept(shop))
    with pytest.raises(SaysoError, match="has been pruned"):
        app.client().submit(actions=[call("record")], key="ticket-7")
    transport = app.runtime.transport
    for queue in Queue:
        transport.broker.send({(queue, "late"): [run.id]})
    eventually(lambda: not any(transport.client.llen(f"sayso:{queue}") for queue in Queue))
    app.close(drain=60)
    assert shop.ledger() == ["noted"]


def test_however_runs_end_they_leave_nothing_in_redis(shop):
    app = shop.start()
    client, redis = app.client(), app.runtime.transport.client
    runs = [client.ask(actions=[call("record")]) for _ in range(4)]
    assert eventually(lambda: redis.xlen("sayso:reviews:default") == 4)
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        approver.approve(runs[0].review)
        approver.reject(runs[1].review, "No.")
    client.cancel(runs[2])
    # As if its canceller had died before telling Redis.
    shop.sql(
        "UPDATE sayso.runs SET state = 'cancelled', waits_in = 'retention' WHERE id = :id",
        id=runs[3].id,
    )
    client.wait(runs[0])
    eventually(lambda: not left_over(redis))
