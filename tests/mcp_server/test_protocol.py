"""MCP as raw JSON-RPC. These tests use no SDK client, so CI runs them on both major versions."""

import json
import os
import subprocess
import sys
import time
from itertools import repeat
from types import SimpleNamespace

import pytest

from sayso import App, Context
from sayso.server.mcp.search import matching
from sayso_core.oversight.overview import OfferedAction
from tests.http.test_oidc import issuer  # noqa: F401
from tests.support.http import refused

HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}
EXACT_CALL = (
    '{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "keep", '
    '"arguments": {"document": {"a": 10.00, "b": 1.000000000000000001}, "intent": "Exactly."}}}\n'
)


@pytest.fixture
def backend():
    return "embedded"


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def post(http, method, **params):
    return http.post("/mcp", json=message(method, **params), headers=HEADERS)


def use(http, tool, /, **arguments):
    result = post(http, "tools/call", name=tool, arguments=arguments).json()["result"]
    return json.loads(result["content"][0]["text"])


def keep(ctx: Context, document: dict) -> None:
    """Keep a document."""


def label(ctx: Context, intent: str) -> None:
    """Label a ticket with its intent."""


@pytest.fixture
def small(shop, serve):
    shop.apps.append(app := App(database_url=shop.database_url))
    app.expose("orders")
    app.action(keep)
    app.action(label)
    return serve(app)


def test_a_small_catalog_has_a_tool_for_each_action_with_an_intent_and_a_key(small):
    agent, person = small.user("bot", ["submit"], agent=True), small.app.client("bo")
    tools = {tool["name"]: tool for tool in post(agent, "tools/list").json()["result"]["tools"]}
    assert set(tools) == {"find_orders", "keep", "label", "sayso_propose", "sayso_check_run"}
    assert [name for name in tools if tools[name]["annotations"]["readOnlyHint"]] == [
        "find_orders",
        "sayso_check_run",
    ]
    assert tools["label"]["inputSchema"]["required"] == ["intent", "sayso_intent"]

    asked = {"intent": "refund", "sayso_intent": "She said so.", "idempotency_key": "ticket-7"}
    first, resumed = use(agent, "label", **asked), use(agent, "label", **asked)
    (run,) = person.runs().runs
    assert first["run_id"] == resumed["run_id"] == run.id
    assert (run.intent, run.review.actions[0].arguments) == ("She said so.", {"intent": "refund"})
    assert use(agent, "label", **asked | {"intent": "other"})["error"]["code"] == "conflict"
    person.reject(run, "Wrong ticket.")
    assert "Wrong ticket." in use(agent, "label", **asked)["error"]["message"]


def test_declared_sql_is_offered_as_tools(shop, serve):
    shop.apps.append(app := App(database_url=shop.database_url))
    app.expose("orders")
    app.sql_lookup("order_ids", sql="SELECT id FROM orders ORDER BY id", page_size=1)
    app.sql_action(
        "void", parameters={"order": "orders"}, sql="DELETE FROM orders WHERE id = :order"
    )
    site = serve(app)
    agent = site.user("bot", ["submit"], agent=True)
    first = use(agent, "order_ids")["result"]
    assert (first["records"], first["more"]) == ([{"id": 1}], True)
    assert use(agent, "order_ids", offset=1)["result"]["records"] == [{"id": 2}]
    run = site.app.client("bo").get(use(agent, "void", order=2, intent="A mistake.")["run_id"])
    assert [(change.op, change.key) for change in run.review.changes] == [("delete", {"id": 2})]


def test_a_large_catalog_is_a_few_tools_that_search_describe_and_call(shop, serve):
    app = shop.app()
    for number in range(101):
        shop.sql(f"CREATE TABLE ledger_{number} (id integer PRIMARY KEY, memo text)")
        app.expose(f"ledger_{number}", operations=["find", "create", "update", "delete"])
    agent = serve(app).user("bot", ["submit"], agent=True)
    listed = post(agent, "tools/list")
    assert len(listed.json()["result"]["tools"]) == 5 and len(listed.content) < 20_000

    found = use(agent, "sayso_search_actions", query="change a customer's email")
    assert found["actions"][0]["name"] == "update_customer" and found["more"]
    (described,) = use(agent, "sayso_describe_actions", names=["update_customer"])["actions"]
    assert "set" in described["arguments"]["properties"]
    five = {"where": [{"column": "id", "op": "eq", "value": 5}]}
    read = use(agent, "sayso_read", name="find_customer", arguments=five)
    assert read["result"]["records"][0]["email"] == "c5@shop.example"
    delete = {"name": "delete_ledger_7", "arguments": five}
    assert "sayso_propose" in use(agent, "sayso_read", **delete)["error"]["message"]
    change = {"name": "update_customer", "arguments": five | {"set": {"email": "a@b.example"}}}
    assert use(agent, "sayso_propose", actions=[change], intent="Moved.")["state"] == "parked"


def test_a_search_sees_a_change_to_an_action_of_the_same_name():
    def catalog(description):
        fields = {"kind": "read", "parameters": {}, "preview": False, "table": None}
        return [OfferedAction(name="look", description=description, **fields)]

    assert matching(catalog("Find parcels."), "parcel") == catalog("Find parcels.")
    assert matching(catalog("Find letters."), "parcel") == []


def test_numbers_keep_their_digits_over_http_and_stdio(small):
    token = small.token()
    answers = [small.http(token).post("/mcp", content=EXACT_CALL, headers=HEADERS).json()]
    with subprocess.Popen(
        [sys.executable, "-m", "sayso", "mcp"],
        env=os.environ | {"SAYSO_URL": small.url, "SAYSO_TOKEN": token},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        bufsize=1,
    ) as server:
        print(json.dumps(message("initialize", **HELLO)), file=server.stdin)
        assert "cannot do" in server.stdout.readline()
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
        server.stdin.write(EXACT_CALL)
        answers.append(json.loads(server.stdout.readline()))
    for answer in answers:
        assert '{"a":10.00,"b":1.000000000000000001}' in answer["result"]["content"][0]["text"]


def test_the_route_has_the_apis_own_guards(serve, monkeypatch):
    site = serve(limits={"submits_per_second": 1})
    assert refused(post(site.http(), "tools/list")) == (401, "unauthenticated")
    assert refused(post(site.user(scopes=["read"]), "tools/list")) == (403, "forbidden")
    agent = site.user()
    assert post(agent, "initialize", **HELLO).json()["result"]["serverInfo"]["name"] == "sayso"
    assert agent.get("/mcp").status_code == 405
    assert refused(agent.post("/mcp", json={}, headers={"Origin": "https://a.example"}))[0] == 403
    assert refused(agent.post("/mcp", json={"a": "x" * 2_000_000}))[0] == 413
    assert agent.post("/mcp", json=[], headers=HEADERS).status_code == 400
    assert site.http().get("/.well-known/oauth-protected-resource").status_code == 404
    frozen = SimpleNamespace(monotonic=repeat(time.monotonic()).__next__)
    monkeypatch.setattr("sayso_runs.admission.time", frozen)
    use(agent, "record")
    assert use(agent, "record")["error"]["code"] == "rate_limited"


def test_oauth_clients_find_the_issuer_and_their_token_works_only_here(serve, issuer):  # noqa: F811
    public = "https://sayso.example/tools"
    site = serve(oidc=issuer.config(), public_url=public)
    path = "/.well-known/oauth-protected-resource/mcp"
    challenge = post(site.http(), "tools/list").headers["www-authenticate"]
    assert challenge == f'Bearer resource_metadata="{public}{path}"'
    metadata = site.http().get(path).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (
        f"{public}/mcp",
        [issuer.url],
    )

    agent = site.http(issuer.token(aud=metadata["resource"], scope="agents:submit agents:approve"))
    assert use(agent, "record")["state"] == "parked"
    assert refused(agent.get("/v1/me")) == (401, "unauthenticated")
    unconfigured = serve(oidc=issuer.config())
    for_its_host = issuer.token(aud=f"{unconfigured.url}/mcp", scope="agents:submit")
    assert post(unconfigured.http(for_its_host), "tools/list").status_code == 401
