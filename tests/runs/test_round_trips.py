"""What is done to save a round trip changes no answer."""

from contextlib import ExitStack

import pytest
import redis

from sayso import Acting, Principal, SaysoError
from sayso_core.inputs import RunQuery
from sayso_runs.control.health import readings
from sayso_storage.transport.connection import connect, pipelined
from sayso_storage.transport.streams import Streams
from tests.faults.support import on_a_fleet
from tests.support.shop import call, eventually


def test_a_refused_command_leaves_no_reply_for_the_next_caller(redis_url):
    with connect(redis_url) as client:
        with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
            pipelined(client, ("SET", "key", "text"), ("LPOP", "key"), ("ECHO", "stale"))
        assert pipelined(client, ("ECHO", "fresh")) == [b"fresh"]


def test_a_connection_that_died_while_idle_is_replaced(real_redis_url):
    with connect(real_redis_url) as client, connect(real_redis_url) as other:
        (first,) = pipelined(client, ("CLIENT", "ID"))
        other.client_kill_filter(_id=first)
        assert pipelined(client, ("CLIENT", "ID")) != [first]


def test_a_reader_that_loses_the_race_to_make_the_group_of_answers_is_silent(
    redis_url, monkeypatch
):
    with connect(redis_url) as client:
        streams, create = Streams(client), client.xgroup_create

        def create_twice(*arguments, **options):
            create(*arguments, **options)
            create(*arguments, **options)

        monkeypatch.setattr(client, "xgroup_create", create_twice)
        assert streams.abandoned_answers(1, 1) == []
        client.flushall()
        assert streams.read_answers(1, 0.01) == []


@on_a_fleet
def test_a_read_survives_the_loss_of_every_idle_connection(shop):
    database = shop.start(workers=False).runtime.store.database
    with ExitStack() as idle:
        for _ in range(3):
            idle.enter_context(database.driver.autocommit.connect())
    shop.sql(
        """SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
           WHERE datname = current_database() AND pid <> pg_backend_pid()"""
    )
    assert database.read("SELECT 1") == [(1,)]


def test_a_run_that_is_under_way_is_read_once_it_stops_and_not_before(shop, monkeypatch):
    app = shop.start(workers=False, limits={"poll": 600})
    client, queries, read = app.client(), app.runtime.store.queries, []
    other, run = (client.submit(actions=[call("record")]) for _ in range(2))
    assert client.get(other).state == "queued"  # the first look also sets the time of the next poll

    def load(ids, really=queries.load, **options):
        read.extend(ids)
        return really(ids, **options)

    monkeypatch.setattr(queries, "load", load)
    waiting = app.service.get(Acting(principal=Principal(name="app")), run.id, RunQuery(wait=60))
    client.get(other)
    assert run.id not in read
    client.cancel(run)
    assert waiting.result(30).state == "cancelled"


def test_a_wait_on_another_tenants_run_that_is_under_way_is_refused(shop):
    app = shop.start(workers=False)
    run = app.client().submit(actions=[call("record")])
    app.client().get(run)  # so that the wait is not the watcher's first look
    with pytest.raises(SaysoError, match="no such run"):
        app.client(tenant="other").wait(run)


@on_a_fleet
def test_a_process_with_no_worker_reports_its_counts(shop):
    server, caller = shop.start(workers=False), shop.start(workers=False)
    run = caller.client().submit(actions=[call("record")])
    assert readings(server.runtime)["sayso_submitted_total|"] == 1
    shop.start()
    caller.client().approve(caller.client().wait(run))
    caller.close()
    assert readings(server.runtime)["sayso_decisions_total|approve"] == 1
    eventually(lambda: readings(server.runtime).get("sayso_runs_total|executed") == 1)
