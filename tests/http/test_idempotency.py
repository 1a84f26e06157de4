from concurrent.futures import ThreadPoolExecutor

from sayso import Principal
from sayso_core.errors import Unavailable
from sayso_runs.access import idempotency
from sayso_runs.control import kill_switch
from tests.support.http import ask, batch, decide, refused, verdict, wait
from tests.support.shop import Gate, call, eventually, set_email

KEY = {"Idempotency-Key": "ticket-77"}
HALT = {"reason": "Looping.", "agent": "bot", "force": True}


def halts(shop):
    return shop.sql("SELECT count(*) FROM sayso.audit WHERE kind = 'halted'")[0][0]


def test_a_repeated_submit_or_undo_gets_the_first_answer_after_the_run_has_ended(shop, site):
    ana = site.user()
    path, body = "/v1/runs", batch(set_email(1, "a@b.example"))
    for key in ({"Idempotency-Key": "do"}, {"Idempotency-Key": "undo"}):
        first = ana.post(path, json=body, headers=key)
        decide(ana, wait(ana, first.json()))
        assert wait(ana, first.json())["state"] == "executed"
        again = ana.post(path, json=body, headers=key)
        assert (again.status_code, again.content) == (202, first.content)
        other = ana.post(path, json=body | {"reason": "Another."}, headers=key)
        assert refused(other) == (409, "conflict")
        path, body = f"/v1/runs/{first.json()['id']}/undo", {"reason": "A slip."}
    assert len(ana.get("/v1/runs").json()["runs"]) == 2


def test_a_repeated_decision_is_replayed_whatever_the_order_of_its_fields(site):
    ana = site.user()
    run, other = ask(ana, call("record")), ask(ana, call("record"))
    path, body = f"/v1/runs/{run['id']}/decisions", verdict(run)
    first = ana.post(path, json=body, headers=KEY)
    wait(ana, run)
    again = ana.post(path, json=dict(reversed(body.items())), headers=KEY)
    assert (again.status_code, again.content) == (200, first.content)
    assert again.headers["idempotent-replayed"] == "true"
    assert refused(ana.post(path, json=verdict(run, "reject"), headers=KEY)) == (409, "conflict")
    elsewhere = ana.post(f"/v1/runs/{other['id']}/decisions", json=body, headers=KEY)
    assert refused(elsewhere) == (409, "conflict")
    same_name = site.user("ana", ["submit"])
    assert refused(same_name.post(path, json=body, headers=KEY)) == (403, "forbidden")


def test_a_post_needs_a_key_and_a_reason_and_a_slip_does_not_use_up_the_key(shop, site):
    ana = site.user()
    for headers in ({"Keyless": ""}, {"Idempotency-Key": ""}, {"Idempotency-Key": "k" * 256}):
        assert "Idempotency-Key" in ana.post("/v1/halt", json=HALT, headers=headers).text
    for body in (None, {}, {"reason": " "}, {"reason": "r" * 1001}):
        assert refused(ana.post("/v1/halt", json=body, headers=KEY)) == (400, "invalid_request")
    assert halts(shop) == 0
    assert ana.post("/v1/halt", json=HALT, headers=KEY).status_code == 200


def test_of_many_at_once_one_is_done_and_the_rest_are_told_to_wait(shop, serve):
    gate = Gate()

    class Slow:
        def clean_up(self, tenant, agent):
            gate()

    app = shop.app()
    app.source("slow", Slow())
    ana = serve(app).user()
    with ThreadPoolExecutor(8) as threads:
        sent = [threads.submit(ana.post, "/v1/halt", json=HALT, headers=KEY) for _ in range(8)]
        eventually(lambda: sum(each.done() for each in sent) == 7)
        gate.opened.set()
    first, *rest = sorted((each.result() for each in sent), key=lambda r: r.status_code)
    assert first.status_code == 200
    assert {(refused(each), each.headers["retry-after"]) for each in rest} == {
        ((409, "conflict"), "1")
    }
    assert ana.post("/v1/halt", json=HALT, headers=KEY).content == first.content
    assert halts(shop) == 1


def test_a_crashed_request_is_taken_over_once_its_lease_lapses(shop, site, monkeypatch):
    ana = site.user()
    with monkeypatch.context() as patch:
        patch.setattr(kill_switch, "halt", lambda *_: 1 / 0)
        assert refused(ana.post("/v1/halt", json=HALT, headers=KEY)) == (500, "internal")
    assert refused(ana.post("/v1/halt", json=HALT, headers=KEY)) == (409, "conflict")
    shop.sql("UPDATE sayso.idempotency SET claimed_at = claimed_at - 31")
    assert refused(ana.post("/v1/halt", json={"reason": "Other."}, headers=KEY))[0] == 409
    assert ana.post("/v1/halt", json=HALT, headers=KEY).status_code == 200


def test_a_holder_that_was_taken_over_can_neither_answer_nor_release(shop):
    records = shop.start(workers=False).service.idempotency
    asked = (Principal(name="ana"), "key", b"request")
    frozen = records.claim(*asked).result()
    shop.sql("UPDATE sayso.idempotency SET claimed_at = claimed_at - 31")
    successor = records.claim(*asked).result()
    assert records.answer(frozen, 200, "late").exception()
    records.release(frozen)
    assert records.claim(*asked).exception()
    records.answer(successor, 200, "timely").result()
    shop.sql("UPDATE sayso.idempotency SET claimed_at = claimed_at - 31")
    assert records.claim(*asked).result().answer == "timely"


def test_an_outage_is_not_replayed(site, monkeypatch):
    def unreachable(*_):
        raise Unavailable("The database cannot be reached.")

    ana = site.user()
    with monkeypatch.context() as patch:
        patch.setattr(kill_switch, "halt", unreachable)
        down = ana.post("/v1/halt", json=HALT, headers=KEY)
    assert (refused(down), down.headers["retry-after"]) == ((503, "unavailable"), "1")
    assert ana.post("/v1/halt", json=HALT, headers=KEY).status_code == 200


def test_a_stored_answer_keeps_no_token(shop, site):
    ana, body = site.user(), {"name": "bot", "scopes": ["read"], "reason": "Reports."}
    first = ana.post("/v1/delegations", json=body, headers=KEY).json()
    assert first["token"] not in str(shop.sql("SELECT * FROM sayso.idempotency"))
    assert ana.post("/v1/delegations", json=body, headers=KEY).json() == first | {"token": None}


def test_old_records_are_pruned_and_recent_ones_kept(shop, site):
    ana = site.user()
    ana.post("/v1/halt", json=HALT)
    shop.sql("UPDATE sayso.idempotency SET claimed_at = claimed_at - 86401")
    ana.post("/v1/halt", json=HALT, headers=KEY)
    assert idempotency.prune in site.app.runtime.chores
    idempotency.prune(site.app.runtime)
    assert shop.sql("SELECT count(*) FROM sayso.idempotency") == [(1,)]
    assert "idempotent-replayed" in ana.post("/v1/halt", json=HALT, headers=KEY).headers
