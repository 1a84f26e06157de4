import json
import socket
import threading
from contextlib import ExitStack
from itertools import takewhile

from fastapi import FastAPI

from sayso import Client, Principal, confirm
from sayso.server.routes import live
from tests.support.http import Site, ask, batch, decide, refused, wait
from tests.support.shop import call, eventually, set_email


def sent_events(lines):
    while block := list(takewhile(bool, lines)):
        fields = dict(line.split(": ", 1) for line in block)
        yield fields | {"data": json.loads(fields["data"])}


def test_a_request_is_reviewed_approved_and_committed(shop, site):
    ana, ben = site.user("ana", ["submit"]), site.user("ben", ["approve"])
    started = ana.post("/v1/runs", json=batch(set_email(5, "a@b.example")), headers={"Keyless": ""})
    assert (started.status_code, started.json()["state"]) == (202, "queued")
    run = wait(ana, started.json())
    (change,) = run["review"]["changes"]
    assert (change["before"]["email"], change["after"]["email"]) == (
        "c5@shop.example",
        "a@b.example",
    )
    assert refused(decide(ana, run)) == (403, "forbidden")
    assert refused(decide(ben, run, digest="0" * 64)) == (409, "wrong_digest")
    assert shop.email(5) == "c5@shop.example"
    assert decide(ben, run).status_code == 200
    assert wait(ana, run)["result"]["receipt"]["approvers"] == ["ben"]
    assert shop.email(5) == "a@b.example"
    assert refused(decide(ben, run)) == (409, "settled")


def test_a_backend_acts_for_its_customer_and_for_no_other(shop, serve):
    site = serve(default_confirm=confirm(by="requester"))
    backend = site.user("backend", ["submit", "read", "act_as"])
    cat = {"requester": "cat", "conversation": "chat"}
    run = ask(backend, call("record"), **cat)
    path = f"/v1/runs/{run['id']}"
    assert backend.get(path, params=cat).json()["requester"] == "cat"
    assert refused(backend.get(path, params={"requester": "dan"})) == (403, "forbidden")
    assert backend.get("/v1/runs", params={"requester": "dan"}).json()["runs"] == []
    assert refused(decide(backend, run, requester="dan", conversation="chat"))[0] == 403
    assert refused(decide(site.user("other", ["submit", "approve"]), run, **cat))[0] == 403
    assert decide(backend, run, **cat).status_code == 200
    assert wait(backend, run)["state"] == "executed"


def test_events_resume_after_the_last_event_id(site):
    ana = site.user()
    run = ask(ana, call("record"))
    path = f"/v1/runs/{run['id']}/events"
    with ana.stream("GET", path) as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        events = sent_events(stream.iter_lines())
        seen = list(takewhile(lambda event: event["event"] != "review", events))
        decide(ana, run)
        rest = list(events)
    assert rest[-1]["event"] == "end"
    assert ana.head(path).headers["content-length"] == "0"
    again = ana.get(path, params={"after": 1}, headers={"Last-Event-ID": str(len(seen) + 1)})
    assert list(sent_events(again.iter_lines())) == rest
    assert ana.get(path, headers={"Last-Event-ID": rest[-1]["id"]}).status_code == 204
    assert refused(ana.get(path, headers={"Last-Event-ID": "x"})) == (400, "invalid_request")


def test_the_inbox_feed_tells_only_of_reviews_that_the_caller_may_read(site):
    ana, ben = site.user("ana", ["submit"]), site.user("ben")
    with (
        ana.stream("GET", "/v1/inbox/events") as anas,
        ben.stream("GET", "/v1/inbox/events") as bens,
    ):
        anas, bens = sent_events(anas.iter_lines()), sent_events(bens.iter_lines())
        assert next(anas)["event"] == next(bens)["event"] == "sync"
        ask(site.user("ana", tenant="rival"), call("record"))
        bens_run = ask(ben, call("record"))
        assert next(bens) == {"event": "opened", "data": {"id": bens_run["id"], "state": "parked"}}
        run = ask(ana, call("record"))
        assert next(anas)["data"] == {"id": run["id"], "state": "parked"}
        decide(ben, run, "reject")
        settled = next(event for event in anas if event["event"] != "opened")
        assert settled == {"event": "settled", "data": {"id": run["id"], "state": "cancelled"}}


def test_streams_end_when_their_token_is_revoked(site, monkeypatch):
    monkeypatch.setattr(live, "RECHECK", 0.05)
    ana = site.user()
    run, token_id = ask(ana, call("record")), ana.get("/v1/me").json()["token_id"]
    with (
        ana.stream("GET", f"/v1/runs/{run['id']}/events") as events,
        ana.stream("GET", "/v1/inbox/events") as inbox,
    ):
        site.app.runtime.store.tokens.revoke("default", [token_id], "test", "Left.")
        assert b"event: review" in events.read() and b"event: sync" in inbox.read()
    assert refused(ana.get("/v1/me")) == (401, "unauthenticated")


def test_waiting_clients_hold_no_thread_and_are_all_answered(site):
    token, count = site.token(), 300
    ana = site.http(token)
    run = ask(ana, call("record"))
    request = (
        f"GET /v1/runs/{run['id']}?wait=100&until_ended=true HTTP/1.0\r\n"
        f"Authorization: Bearer {token}\r\n\r\n"
    )
    threads = threading.active_count()
    with ExitStack() as stack:
        address = ("127.0.0.1", site.port)
        waiting = [stack.enter_context(socket.create_connection(address)) for _ in range(count)]
        for connection in waiting:
            connection.sendall(request.encode())
        eventually(lambda: len(site.app.service._watcher._waiters.get(run["id"], ())) == count)
        assert threading.active_count() < threads + 10
        decide(ana, run)
        assert all(b'"state":"executed"' in each.makefile("rb").read() for each in waiting)


def test_the_server_works_under_a_prefix_and_starts_its_app_on_the_first_request(shop):
    token = (first := shop.start()).create_token("ana", ["submit", "approve"])
    first.close()
    app, host = shop.app(), FastAPI()
    host.mount("/tools/sayso", app.asgi())
    site = Site(app, host, "/tools/sayso")
    try:
        with Client(site.url, token) as client:
            assert not app.started
            assert client.get(client.submit(actions=[call("record")])).requester == "ana"
        browser = site.http(headers={"Origin": site.origin, "X-Agent-Control-Intent": "mutate"})
        browser.put("/v1/session", json={"token": token})
        assert [cookie.path for cookie in browser.cookies.jar] == ["/tools/sayso/v1"]
        assert browser.get("/v1/me").json()["name"] == "ana"
        assert browser.get("/openapi.json").json()["servers"] == [{"url": "/tools/sayso"}]
        assert refused(browser.get("/v1/nothing")) == (404, "not_found")
    finally:
        site.close()


def test_a_stream_ends_when_the_host_takes_a_scope_away(serve, monkeypatch):
    monkeypatch.setattr(live, "RECHECK", 0.05)
    scopes = ["read"]
    site = serve(authenticate=lambda request: Principal(name="hana", scopes=scopes))
    with site.http().stream("GET", "/v1/inbox/events") as inbox:
        scopes.clear()
        assert b"event: sync" in inbox.read()
