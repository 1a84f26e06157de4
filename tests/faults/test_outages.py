"""Redis and PostgreSQL go away and come back, and nobody restarts Sayso."""

from contextlib import closing

import psycopg
import pytest
import redis
from sqlalchemy import text
from starlette.testclient import TestClient

from sayso import App, Context, SaysoError
from tests.faults.support import allowing, on_a_fleet
from tests.support.servers import Postgres, Redis, free_port
from tests.support.shop import call, eventually

BRISK = {"claim": 1}


def listed(app):
    """The runs whose reviews are on the stream."""
    entries = app.runtime.transport.client.xrange("sayso:reviews:default")
    return sorted(fields[b"run"].decode() for _, fields in entries)


def approve_all(app, approver, runs):
    eventually(lambda: listed(app) == sorted(run.id for run in runs))
    for review in approver.reviews(0):
        approver.approve(review)
    assert {app.client().wait(run).state for run in runs} == {"executed"}


def test_wiping_redis_loses_nothing_that_was_acknowledged(shop):
    first = shop.start()
    parked, approved = (first.client().ask(actions=[call("record", note=n)]) for n in "pa")
    first.close()
    caller = shop.start(workers=False, limits=BRISK)
    caller.client().approve(approved)
    queued = caller.client().submit(actions=[call("record", note="q")])
    caller.runtime.transport.client.flushall()

    app = shop.start(limits=BRISK)
    assert app.client().wait(approved, timeout=30).state == "executed"
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        approve_all(app, approver, [parked, queued])
    assert sorted(shop.ledger()) == ["a", "p", "q"]


def test_redis_restarted_is_reported_and_then_used_again(postgres_url, own_redis, open_shop):
    shop = open_shop(postgres_url, own_redis.url)
    app = shop.start(limits=BRISK)
    web, client = TestClient(app.asgi()), app.client()
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        before = client.ask(actions=[call("record")])
        own_redis.crash()
        ready = web.get("/readyz")
        assert (ready.status_code, "Redis" in ready.text) == (503, True)
        assert web.get("/healthz").status_code == 200
        during = client.submit(actions=[call("record")])
        own_redis.start()
        eventually(lambda: web.get("/readyz").status_code == 200)
        approve_all(app, approver, [before, during])
    assert shop.ledger() == ["noted"] * 2


def test_redis_out_of_memory_is_reported_and_only_delays(postgres_url, own_redis, open_shop):
    shop = open_shop(postgres_url, own_redis.url)
    patient = shop.start(workers=False, limits={"claim": 600})
    before = patient.client().submit(actions=[call("record")])
    with redis.Redis.from_url(own_redis.url) as admin:
        admin.config_set("maxmemory", 1)
        app = shop.start(limits=BRISK)
        web = TestClient(app.asgi())
        assert app.client().wait(before).state == "parked"  # its message was not thrown away
        during = app.client().submit(actions=[call("record")])
        assert web.get("/readyz").status_code == 503
        admin.config_set("maxmemory", 0)
    eventually(lambda: web.get("/readyz").status_code == 200)
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        approve_all(app, approver, [before, during])
    assert shop.ledger() == ["noted"] * 2


@pytest.fixture
def own_postgres(postgres_server):
    with closing(Postgres()) as server:
        yield server


def test_postgres_restarted_is_reported_and_then_used_again(own_postgres, own_redis, open_shop):
    shop = open_shop(f"{own_postgres.url}/postgres", own_redis.url)
    app = shop.start(limits=BRISK)
    web, client = TestClient(app.asgi()), app.client()
    parked = client.ask(actions=[call("record")])
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        own_postgres.crash()
        ready = web.get("/readyz")
        assert (ready.status_code, "database" in ready.text) == (503, True)
        with pytest.raises(SaysoError) as refused:
            client.submit(actions=[call("record")])
        assert refused.value.code == "unavailable"
        own_postgres.start()
        eventually(lambda: web.get("/readyz").status_code == 200)
        approve_all(app, approver, [parked, client.submit(actions=[call("record")])])
    shop.engine.dispose()
    assert shop.ledger() == ["noted"] * 2


@on_a_fleet
def test_a_database_that_keeps_dropping_one_batch_fails_it_in_the_end(shop, monkeypatch):
    def cut(ctx: Context) -> None:
        ctx.db.execute(text("SELECT pg_terminate_backend(pg_backend_pid())"))

    monkeypatch.setattr("sayso_core.state.lifecycle.MAX_SETBACKS", 3)
    run = shop.start(allowing(shop, cut)).client().ask(actions=[call("record"), call("cut")])
    assert (run.error.code, shop.ledger()) == ("database_error", [])


def end_connections(admin, name):
    ended = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
    admin.execute(ended, [name])


@pytest.fixture
def admin(postgres_server):
    with psycopg.connect(f"{postgres_server.url}/postgres", autocommit=True) as connection:
        yield connection


@on_a_fleet
def test_the_first_halt_after_the_database_restarts_works(shop, admin):
    client = shop.start(workers=False).client()
    client.halt("This warms the pool.")
    client.restore("Over.")
    end_connections(admin, shop.engine.url.database)
    assert client.halt("Now.").halts


@on_a_fleet
def test_a_read_only_server_is_an_outage_that_ends_with_the_failover(shop, admin):
    app, name = shop.start(), shop.engine.url.database
    web, client = TestClient(app.asgi()), app.client()
    admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    end_connections(admin, name)
    eventually(lambda: "read-only" in web.get("/readyz").text)
    assert web.get("/readyz").status_code == 503
    with pytest.raises(SaysoError, match="read-only") as refusal:
        client.submit(actions=[call("record")])
    assert refusal.value.code == "unavailable"
    # The connections that are open stay read-only, as those to a standby do.
    admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
    eventually(lambda: web.get("/readyz").status_code == 200)
    assert client.wait(client.approve(client.ask(actions=[call("record")]))).state == "executed"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--cluster-enabled", "yes", "--cluster-port", str(free_port())], "cluster mode"),
        (["--rename-command", "LMOVE", ""], "too old"),
        (["--user", "default", "on", "nopass", "~*", "resetchannels", "+@all"], "channels"),
    ],
    ids=["cluster", "old", "acl"],
)
def test_a_redis_that_answers_and_cannot_serve_is_named(options, cause, redis_server, tmp_path):
    with closing(Redis(*options)) as server:
        app = App(database_url=f"sqlite:///{tmp_path / 'a.db'}", redis_url=server.url)
        with app.start(workers=False, migrate=True):
            ready = TestClient(app.asgi()).get("/readyz")
            assert (ready.status_code, cause in ready.text) == (503, True)
