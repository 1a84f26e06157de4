"""Every route, with every scope missing, with no token, and from another tenant."""

import re
from typing import NamedTuple

import pytest

from sayso import App, Scope, allow
from tests.support.http import ask, batch, decide, mail, refused, send_mail, verdict, wait
from tests.support.shop import call, eventually, set_email

SCOPES = {scope.name.lower() for scope in Scope}
REASON = {"reason": "Testing."}


class Rule(NamedTuple):
    """Each set in `needs` holds scopes of which the caller must have one."""

    needs: tuple[set[str], ...] = ()
    about: str | None = None  # which of another user's things the path names
    body: dict | None = REASON
    status: int = 200  # for a caller who has what it needs


READ = ({"read", "approve", "audit"},)
VALUES = ({"approve", "audit"},)
CATALOG = ({"submit", "simulate", "approve", "audit"},)
RULES = {
    "GET /v1/me": Rule(),
    "POST /v1/runs": Rule(({"submit"},), body=batch(call("record")), status=202),
    "GET /v1/runs": Rule(),  # what it lists depends on the scopes
    "GET /v1/runs/{run_id}": Rule(READ, "parked"),
    "GET /v1/runs/{run_id}/events": Rule(READ, "executed"),
    "GET /v1/runs/{run_id}/timeline": Rule(READ, "parked"),
    "GET /v1/runs/{run_id}/changes": Rule(VALUES, "executed"),
    "GET /v1/runs/{run_id}/changes.csv": Rule(VALUES, "executed"),
    "GET /v1/runs/{run_id}/changes/{change_id}/row": Rule(VALUES, "executed", status=409),
    "POST /v1/runs/{run_id}/decisions": Rule(({"approve"},), "parked", None),
    "POST /v1/runs/{run_id}/cancel": Rule(({"revoke"},), "parked"),
    "POST /v1/runs/{run_id}/undo": Rule(({"submit"}, {"approve"}), "executed", status=202),
    "POST /v1/runs/{run_id}/retry": Rule(({"submit"}, {"approve"}), "executed", status=409),
    "POST /v1/runs/{run_id}/steer": Rule(({"submit"},), "parked", {"text": "Stop."}, 403),
    "POST /v1/runs/{run_id}/effects/{effect_id}/settle": Rule(
        ({"revoke"},), "uncertain", {"outcome": "done", **REASON}
    ),
    "GET /v1/inbox/events": Rule(),
    "GET /v1/conversations/{conversation}": Rule(),
    "POST /v1/conversations/{conversation}/forget": Rule(({"submit"},)),
    "POST /v1/halt": Rule(({"revoke"},), body={"agent": "other", "force": True, **REASON}),
    "POST /v1/restore": Rule(({"restore"},), body={"agent": "other", "force": True, **REASON}),
    "GET /v1/inventory": Rule(({"read"},)),
    "POST /v1/plans": Rule(({"simulate"},), body=batch(call("record"), **REASON), status=201),
    "GET /v1/plans/{plan_id}": Rule(({"simulate"},), "plan", status=404),
    "POST /v1/plans/{plan_id}/execute": Rule(({"execute"},), "plan", status=404),
    "POST /v1/plans/{plan_id}/review": Rule(({"execute"},), "plan", status=404),
    "GET /v1/catalog": Rule(CATALOG),
    "GET /v1/suggestions": Rule(CATALOG),
    "POST /v1/runs/{run_id}/answer": Rule(({"submit"},), "executed", {"choice": 1}, 403),
    "GET /v1/alerts": Rule(),
    "POST /v1/erasures": Rule(({"erase"},), body={"table": "customer", "key": 5, **REASON}),
    "GET /v1/snapshot": Rule(({"read"},)),
    "GET /v1/fleet": Rule(({"read"},)),
    "GET /v1/audit": Rule(READ),
    "GET /v1/audit/export": Rule(READ),
    "POST /v1/delegations": Rule(
        ({"read"},), body={"name": "bot", "scopes": ["read"], **REASON}, status=201
    ),
    "GET /v1/delegations": Rule(),
    "POST /v1/delegations/{delegation_id}/revoke": Rule(({"revoke"},), "delegation"),
}
OPEN = {
    f"GET {path}"
    for path in ["/", "/static/{name}", "/healthz", "/readyz", "/metrics", "/openapi.json"]
}
OPEN |= {f"{method} /v1/session" for method in ("GET", "PUT", "DELETE")}
OPEN |= {"GET /v1/sign-on", "GET /v1/sign-on-callback"}
OPEN |= {f"GET /.well-known/oauth-protected-resource{path}" for path in ("", "/mcp")}
MCP = {f"{method} /mcp" for method in ("GET", "POST", "DELETE")}  # Its own tests check its tokens.


def test_every_route_has_a_rule_here():
    routes = App().asgi().routes
    served = {f"{m} {route.path_format}" for route in routes for m in route.methods - {"HEAD"}}
    assert served == RULES.keys() | OPEN | MCP


class World:
    """Things of the user `owner`, for others to try the routes on."""

    def __init__(self, site):
        self.owner = site.user("owner")
        executed = ask(self.owner, set_email(1, "private@b.example"))
        decide(self.owner, executed)
        self.made = {"executed": {"run_id": wait(self.owner, executed)["id"]}}

    def make(self, about):
        post = self.owner.post
        if about == "parked":
            run = ask(self.owner, call("record", note="private"), conversation="chat")
            return {"run_id": run["id"], "verdict": verdict(run)}
        if about == "uncertain":
            run = ask(self.owner, call("mail"))
            eventually(lambda: wait(self.owner, run)["effects"][0]["state"] == "uncertain")
            return {"run_id": run["id"], "effect_id": wait(self.owner, run)["effects"][0]["id"]}
        if about == "plan":
            return {"plan_id": post("/v1/plans", json=RULES["POST /v1/plans"].body).json()["id"]}
        if about == "delegation":
            granted = post("/v1/delegations", json=RULES["POST /v1/delegations"].body).json()
            return {"delegation_id": granted["delegation"]["id"]}
        return {}

    def send(self, http, route):
        rule, (method, path) = RULES[route], route.split()
        if rule.about not in self.made:
            self.made[rule.about] = self.make(rule.about)
        thing = self.made[rule.about]
        body = (rule.body or thing["verdict"]) if method == "POST" else None
        with http.stream(
            method, path.format(conversation="chat", change_id="c1", **thing), json=body
        ) as response:
            if path != "/v1/inbox/events" or response.is_error:
                response.read()
        if method == "POST" and response.is_success and rule.about != "executed":
            del self.made[rule.about]  # it has been used up
        return response


@pytest.fixture
def site(shop, serve):
    app = shop.app()
    app.action(mail)
    app.effect(send_mail)
    app.policy(lambda step: allow() if step.name == "mail" else None)
    return serve(app)


def test_each_route_needs_its_scopes_and_no_others(site):
    world, users = World(site), {}

    def holding(scopes):
        scopes = frozenset(scopes)
        return users.get(scopes) or users.setdefault(scopes, site.user("other", scopes))

    for route, rule in RULES.items():
        for missing in rule.needs:
            assert refused(world.send(holding(SCOPES - missing), route)) == (403, "forbidden"), (
                route
            )
        least = [{min(choices) for choices in rule.needs}, {max(choices) for choices in rule.needs}]
        for scopes in least:
            assert world.send(holding(scopes), route).status_code == rule.status, route


def test_no_route_answers_without_a_token_or_to_another_origin(site):
    world = World(site)
    forged = site.http(site.token()[:20] + "A" * 60)
    elsewhere = site.http(site.token(), headers={"Origin": "https://elsewhere.example"})
    for route in RULES:
        for http in (site.http(), forged):
            response = world.send(http, route)
            assert refused(response) == (401, "unauthenticated"), route
            assert response.headers["www-authenticate"] == "Bearer"
        assert refused(world.send(elsewhere, route)) == (403, "forbidden"), route


def test_another_tenant_finds_nothing_even_under_the_same_name(site):
    world, rival = World(site), site.user("owner", tenant="rival")
    for route in sorted(RULES, key=lambda route: RULES[route].about is None):
        response = world.send(rival, route)
        if RULES[route].about:
            assert refused(response) == (404, "not_found"), route
        elif route != "GET /v1/inbox/events":
            ids = [id for thing in world.made.values() for id in thing.values()]
            theirs = "|".join(["private", *(id for id in ids if isinstance(id, str) and id[8:])])
            assert response.is_success and not re.search(theirs, response.text), route
    assert world.owner.get("/v1/inventory").json()["halts"] == []


def test_read_alone_shows_runs_without_their_details(site):
    run = ask(site.user("owner"), set_email(1, "private@b.example"))
    for path in ("/v1/runs", f"/v1/runs/{run['id']}"):
        shown = site.user("reader", ["read"]).get(path).text
        assert run["id"] in shown and "private" not in shown
        assert "private" in site.user("approver", ["approve"]).get(path).text
    assert site.user("other", SCOPES - READ[0]).get("/v1/runs").json()["runs"] == []
