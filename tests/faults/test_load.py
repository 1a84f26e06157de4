"""What many runs cost, and what they cost each other."""

import asyncio
import threading

from sayso import Context
from sayso_runs.admission import BULK_FROM
from sayso_workers.claims import SUSPECT_FROM, Claims
from sayso_workers.sweeper import Sweeper
from tests.faults.support import Held, allowing, on_a_fleet, stored
from tests.support.shop import call, eventually, record

FLOOD = 2000


def submit_many(app, count, batch, tenant="default"):
    async def submit():
        client = app.async_client(tenant=tenant)
        return await asyncio.gather(*(client.submit(actions=batch) for _ in range(count)))

    return asyncio.run(submit())


@on_a_fleet
def test_one_tenants_flood_does_not_starve_another(shop):
    order = []

    def count(ctx: Context) -> None:
        order.append(ctx.tenant)

    limits = {"threads": 1, "submits_per_second": 10 * FLOOD, "claim": 60}
    caller = shop.start(allowing(shop, count, limits=limits), workers=False)
    submit_many(caller, FLOOD, [call("count")], tenant="loud")
    quiet = caller.client(tenant="quiet")
    run = quiet.submit(actions=[call("count")])
    shop.start(allowing(shop, count, limits=limits))
    assert quiet.wait(run).state == "executed"
    assert order.index("quiet") < 4 * BULK_FROM < FLOOD


def test_a_backlog_breeds_no_messages(shop):
    caller = shop.start(workers=False, limits={"claim": 0.2})
    redis = caller.runtime.transport.client
    submit_many(caller, 100, [call("record")])
    messages = redis.lrange("sayso:resolve", 0, -1)
    eventually(lambda: len(caller.runtime.store.queries.overdue(1000)) == 100)
    Sweeper(caller.runtime, Claims(caller.runtime.limits)).sweep()
    assert redis.lrange("sayso:resolve", 0, -1) == messages != []


@on_a_fleet
def test_a_parked_run_holds_no_thread_connection_or_lock(shop):
    def touch(ctx: Context) -> None:
        record(ctx)

    app = shop.app({"threads": 2})
    app.action(touch, preview=True)
    client = shop.start(app).client()
    client.ask(actions=[call("touch")])
    threads = threading.active_count()
    runs = submit_many(app, 60, [call("refund", order=1, amount=1), call("touch")])
    assert {client.wait(run).state for run in runs} == {"parked"}

    eventually(lambda: not app.worker.claims.all())
    assert threading.active_count() <= threads
    assert app.runtime.store.database.engine.pool.checkedout() == 0
    assert not app.runtime.transport.client.keys("sayso:lease:*")
    assert not shop.sql(
        """SELECT 1 FROM pg_stat_activity
           WHERE datname = current_database() AND state LIKE 'idle in transaction%'"""
    )
    shop.sql("LOCK TABLE orders, ledger IN ACCESS EXCLUSIVE MODE NOWAIT")


@on_a_fleet
def test_a_run_that_keeps_losing_workers_is_not_claimed_beside_another_such_run(shop):
    held = Held()
    caller = shop.start(allowing(shop, held.action, limits={"claim": 600}), workers=False)
    first, second = (caller.client().submit(actions=b) for b in (held.batch, [call("record")]))
    redis = caller.runtime.transport.client
    redis.flushall()
    shop.sql("UPDATE sayso.runs SET lapses = :lapses", lapses=SUSPECT_FROM)
    claim = shop.start(allowing(shop, held.action)).runtime.transport.broker.get_actor("claim")
    claim("resolve", [first.id])
    held.wait()
    claim("resolve", [second.id])
    assert stored(shop, second, "version, waits_in") == (1, "resolve")
    held.opened.set()
