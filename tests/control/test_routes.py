import csv
import io
import json

import pytest

from sayso import Client, Scope
from sayso_runs.control import audit_export
from tests.support.shop import call

NOTE = [{"name": "record", "arguments": {"note": "hello"}}]
WHY = {"reason": "A test."}


def test_each_route_needs_its_scope_and_keeps_to_its_tenant(site):
    ana = site.user("ana")
    plan = ana.post("/v1/plans", json={"actions": NOTE, **WHY}).json()["id"]
    run = site.app.client("bo").ask(actions=NOTE).id
    granted = {"name": "bot", "scopes": ["submit"], **WHY}
    grant = ana.post("/v1/delegations", json=granted).json()["delegation"]["id"]
    routes = [  # the scopes that each would do, the status with one, and that from another tenant
        ("/v1/plans", {"actions": NOTE, **WHY}, "simulate", 201, 201),
        (f"/v1/plans/{plan}", None, "simulate", 200, 404),
        (f"/v1/plans/{plan}/execute", WHY, "execute", 409, 404),
        (f"/v1/plans/{plan}/review", WHY, "execute", 202, 404),
        ("/v1/catalog", None, "submit simulate approve audit", 200, 200),
        ("/v1/snapshot", None, "read", 200, 200),
        ("/v1/fleet?window=1h", None, "read", 200, 200),
        ("/v1/audit", None, "read approve audit", 200, 200),
        ("/v1/audit/export", None, "read approve audit", 200, 200),
        (f"/v1/runs/{run}/timeline", None, "read approve audit", 200, 404),
        (f"/v1/runs/{run}/changes", None, "approve audit", 200, 404),
        ("/v1/delegations", granted, "submit", 201, 201),
        (f"/v1/delegations/{grant}/revoke", WHY, "revoke", 200, 404),
    ]
    abroad, nobody = site.user("ana", tenant="abroad"), site.http()
    for path, body, scopes, status, from_abroad in routes:
        request = {"method": "POST" if body else "GET", "url": path, "json": body}
        others = set(Scope) - set(map(Scope.parse, scopes.split()))
        assert nobody.request(**request).status_code == 401, path
        assert site.user("ana", others).request(**request).status_code == 403, path
        for scope in scopes.split():
            assert site.user("ana", [scope]).request(**request).status_code == status, path
        answer = abroad.request(**request)
        assert answer.status_code == from_abroad, path
        assert not any(id in answer.text for id in (plan, run, grant)), path


def test_a_granted_token_is_shown_once_and_stored_nowhere(site, shop):
    ana, key = site.user(), {"Idempotency-Key": "once"}
    asked = {"name": "bot", "scopes": ["submit"], "expires": "5m", **WHY}
    first, again = (ana.post("/v1/delegations", json=asked, headers=key).json() for _ in range(2))
    assert again == {**first, "token": None}
    assert site.http(first["token"]).get("/v1/catalog").status_code == 200
    assert ana.get("/v1/delegations").json()["delegations"] == [first["delegation"]]
    for table in ("idempotency", "audit", "tokens"):
        assert first["token"][-20:] not in str(shop.sql(f"SELECT * FROM sayso.{table}"))


def test_an_export_streams_every_page_as_its_caller_may_see_it(site, monkeypatch):
    monkeypatch.setattr(audit_export, "_LINES_IN_A_CHUNK", 2)
    runs = [site.app.client("=bo").ask(actions=NOTE).id for _ in range(3)]
    sheet = site.user("cy", ["read"]).get("/v1/audit/export?kind=submitted&since=2001-01-01")
    rows = list(csv.DictReader(io.StringIO(sheet.content.decode("utf-8-sig"))))
    assert [(row["run_id"], row["actor"]) for row in rows] == [(id, "'=bo") for id in runs[::-1]]
    assert "attachment" in sheet.headers["content-disposition"]
    for scope, shown in (("read", 0), ("approve", 3)):
        lines = site.user("cy", [scope]).get("/v1/audit/export?format=jsonl&text=HELLO").text
        assert [json.loads(line)["kind"] for line in lines.splitlines()] == ["reviewed"] * shown


@pytest.mark.parametrize(
    ("path", "body", "naming"),
    [
        ("/v1/audit?since=yesterday", None, "since"),
        ("/v1/audit?after=x", None, "after"),
        ("/v1/audit?actr=ana", None, "actr"),
        ("/v1/audit/export?format=xls", None, "format"),
        ("/v1/plans", WHY, "intent"),
        ("/v1/plans", {"actions": NOTE}, "reason"),
        ("/v1/delegations", {"name": "b", "scopes": ["sumbit"], **WHY}, "submit"),
        ("/v1/delegations", {"name": "b", "scopes": ["read"], "expires": "900d", **WHY}, "expires"),
    ],
)
@pytest.mark.parametrize("backend", ["embedded"])
def test_bad_input_is_refused_by_name(site, path, body, naming):
    answer = site.user().request("POST" if body else "GET", path, json=body)
    assert answer.status_code == 400
    assert naming in answer.json()["detail"]


def test_the_http_client_makes_every_call(site):
    with Client(site.url, site.token()) as client:
        plan = client.plan(actions=[call("record")], rehearse=True)
        assert client.get_plan(plan) == plan
        run = client.wait(client.approve(client.wait(client.review_plan(plan))))
        assert client.execute_plan(plan).state == "executed"
        done = client.timeline(run).entries[-1]
        assert client.audit(run=run, since=done.at.date().isoformat(), limit=1).entries == (done,)
        grant = client.grant("bot", ["read"], expires="5m").delegation
        assert client.delegations().delegations == client.snapshot().delegations == (grant,)
        assert client.revoke(grant).revoked
        assert sum(point.executed for point in client.fleet("1h").points) == 1
        assert "record" in [action.name for action in client.catalog().actions]
