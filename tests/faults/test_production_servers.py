"""The servers that production has: a pooler, a narrow role, TLS, Sentinel and Valkey."""

import shutil
import subprocess
from contextlib import ExitStack, closing

import psycopg
import pytest
import redis

from sayso import App, Approver, SaysoError
from tests.support.servers import Redis
from tests.support.shop import call, eventually, set_email

PASSWORD = "p@ss/word"
IN_A_URL = "p%40ss%2Fword"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def go_the_whole_way(shop, app, times=1):
    client, before = app.client(), len(shop.ledger())
    with Approver(shop.redis_url, app.create_token("bo", ["approve"])) as approver:
        for n in range(before, before + times):
            run = client.submit(actions=[set_email(1, f"{n}@shop.example"), call("record")])
            approver.approve(next(r for r in approver.reviews(60) if r.run_id == run.id))
            assert client.wait(run).state == "executed"
            assert (shop.email(1), len(shop.ledger())) == (f"{n}@shop.example", n + 1)


def test_pgbouncer_in_transaction_mode_with_only_the_printed_grants(
    pgbouncer, postgres_url, real_redis_url, open_shop
):
    shop = open_shop(postgres_url, real_redis_url)
    shop.go_through(pgbouncer)
    app = shop.start()
    go_the_whole_way(shop, app, times=8)  # past the point where the driver would prepare
    client = app.client()
    parked = client.ask(actions=[call("record")])
    client.halt("A drill.")
    client.restore("It is over.")
    assert client.get(parked).error.code == "halted"
    assert not app.runtime.store.retention.prune_all(app.limits, 0, 100)
    with psycopg.connect(shop.database_url, autocommit=True) as role:
        for statement in ("CREATE TABLE sayso.more ()", "DELETE FROM sayso.audit"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                role.execute(statement)


def test_a_databases_own_output_settings_change_no_value(postgres_url, real_redis_url, open_shop):
    shop = open_shop(postgres_url, real_redis_url)
    for setting in ("extra_float_digits = 0", "DateStyle = 'SQL, DMY'"):
        shop.sql(f"ALTER DATABASE {shop.engine.url.database} SET {setting}")
    shop.sql("CREATE TABLE reading (id integer PRIMARY KEY, value float8, day date)")
    shop.sql("INSERT INTO reading VALUES (1, 0.30000000000000004, '2024-03-04')")
    app = shop.app()
    app.expose("reading", operations=["create", "delete"])
    client = shop.start(app).client()
    where = [{"column": "id", "op": "eq", "value": 1}]
    run = client.ask(actions=[call("delete_reading", where=where)])
    assert run.review.changes[0].before["day"] == "2024-03-04"
    client.wait(client.approve(run))
    client.wait(client.approve(client.wait(client.undo(run))))
    assert shop.sql("SELECT value, day::text FROM reading") == [(0.1 + 0.2, "2024-03-04")]


@needs("valkey-server")
def test_valkey(postgres_url, open_shop):
    with (
        closing(Redis(program="valkey-server")) as valkey,
        closing(open_shop(postgres_url, valkey.url)) as shop,
    ):
        go_the_whole_way(shop, shop.start())


@needs("redis-server")
@needs("openssl")
def test_redis_with_tls_and_a_password(postgres_url, open_shop, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 "
    request += "-subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True)
    options = ["--port", 0, "--tls-port", "{port}", "--tls-auth-clients", "no"]
    options += ["--tls-key-file", key, "--tls-cert-file", certificate, "--requirepass", PASSWORD]
    with closing(Redis(*options)) as server:
        place, trust = f"127.0.0.1:{server.port}/0", f"?ssl_ca_certs={certificate}"
        for url, cause in (
            (f"rediss://:mistyped@{place}{trust}", "password"),
            (f"rediss://:{IN_A_URL}@{place}", "certificate"),
        ):
            with pytest.raises(SaysoError, match=cause) as refused:
                App(database_url=postgres_url, redis_url=url).start()
            assert "mistyped" not in str(refused.value)
        with closing(open_shop(postgres_url, f"rediss://:{IN_A_URL}@{place}{trust}")) as shop:
            go_the_whole_way(shop, shop.start())


@needs("redis-server")
def test_sentinel_with_a_failover(postgres_url, open_shop):
    with ExitStack() as stack:

        def start(*options, **more):
            return stack.enter_context(closing(Redis(*options, **more)))

        guarded = ["--requirepass", PASSWORD, "--masterauth", PASSWORD]
        primary = start(*guarded, "--repl-diskless-sync-delay", 0)
        replica = start(*guarded, "--replicaof", "127.0.0.1", primary.port)
        direct = stack.enter_context(redis.Redis("127.0.0.1", replica.port, password=PASSWORD))
        eventually(lambda: direct.info("replication")["master_link_status"] == "up")
        # Sentinel pings once a second, so with less patience it takes a live master for down.
        sentinel = start(
            config=f"requirepass watch\nsentinel monitor shop 127.0.0.1 {primary.port} 1\n"
            f"sentinel auth-pass shop {PASSWORD}\nsentinel down-after-milliseconds shop 3000\n"
            "sentinel failover-timeout shop 3000\n"
        )
        url = f"redis+sentinel://:{IN_A_URL}@127.0.0.1:{sentinel.port}/shop/0"
        shop = open_shop(postgres_url, f"{url}?sentinel_password=watch")
        app = stack.enter_context(closing(shop)).start(limits={"claim": 1})
        go_the_whole_way(shop, app)
        watch = stack.enter_context(redis.Redis("127.0.0.1", sentinel.port, password="watch"))
        eventually(
            lambda: [r for r in watch.sentinel_slaves("shop") if r["master-link-status"] == "ok"]
        )
        with Approver(shop.redis_url, app.create_token("cy", ["approve"])) as approver:
            primary.crash()
            during = app.client().submit(actions=[call("record")])
            approver.approve(next(r for r in approver.reviews(60) if r.run_id == during.id))
        assert app.client().wait(during).state == "executed"
        assert direct.info("replication")["role"] == "master"
        go_the_whole_way(shop, app)
