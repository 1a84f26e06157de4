from sayso import Budget, Reply, Scope
from sayso_runs.control import fleet, snapshot
from tests.control.support import agent, allow_all, caller, holder, refused, start
from tests.support.shop import Script, call, eventually, set_email

NOTE = [call("record", note="private")]


def test_the_snapshot_shows_a_tenant_without_inputs_or_memory_contents(shop):
    budgets = [Budget(agent="spender", runs=1, window="5000d")]
    app = shop.start(provider=Script(Reply(text="A private reply.")), budgets=budgets)
    client = app.client()
    run = agent(app, "waiter").ask("private words", actions=[set_email(1, "private@b.example")])
    agent(app, "spender").ask("a private question", conversation="chat")
    agent(app, "idler")
    client.halt("Looping.", agent="looper", force=True)
    grant = holder(app, app.create_token("ana", ["submit"])).grant("bot", ["submit"])

    seen = eventually(lambda: (now := client.snapshot()).memory and now)
    assert {agent.name: agent.status for agent in seen.agents} == {
        "ana/bot": "idle",
        "idler": "idle",
        "looper": "halted",
        "spender": "over_budget",
        "waiter": "waiting",
    }
    assert dict(seen.runs) == {"queued": 0, "parked": 1, "approved": 0}
    assert [(p.id, p.actions, p.changes) for p in seen.pending] == [
        (run.id, ("update_customer",), 1)
    ]
    assert [run.state for run in seen.recent] == ["answered", "parked"]
    assert [(b.agent, b.used) for b in seen.budgets] == [("spender", {"runs": 1})]
    assert seen.delegations == (grant.delegation,)
    assert [memory.conversation for memory in seen.memory] == ["chat"]
    assert "private" not in seen.model_dump_json()

    abroad = app.client(tenant="abroad").snapshot()
    lists = ("halts", "recent", "pending", "delegations", "memory", "agents", "partial")
    assert [getattr(abroad, part) for part in lists] == [()] * len(lists)
    unread = caller(app, "cy", *set(Scope) - {Scope.READ})
    for attempt in (unread.snapshot, unread.fleet):
        with refused("forbidden", "agents:read"):
            attempt()


def test_a_part_that_is_cut_short_says_so(shop, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_ATTRIBUTED", 2)
    app = shop.start()
    bot = agent(app)
    for _ in range(3):
        bot.ask(actions=NOTE)
    seen = app.client().snapshot()
    assert (seen.runs.parked, seen.agents[0].parked, seen.partial) == (3, 2, ("agents",))


def totals(figures):
    states = ("executed", "answered", "cancelled", "failed")
    return [sum(getattr(point, state) for point in figures.points) for state in states]


def test_the_fleets_figures_are_the_tenants_own(shop):
    app = shop.start()
    client = app.client()
    client.wait(client.approve(client.ask(actions=NOTE)))
    client.reject(client.ask(actions=NOTE), "No.")
    client.cancel(client.ask(actions=NOTE))
    client.ask(actions=[call("nothing")])
    parked = client.ask(actions=NOTE)
    for window in ("1h", "24h", "7d", "30d"):
        seen = client.fleet(window)
        assert (totals(seen), seen.partial) == ([1, 0, 2, 1], False)
        assert 0 <= (seen.at - seen.points[-1].at).total_seconds() < seen.step
    assert seen.waits.count == sum(bucket.count for bucket in seen.waits.histogram) == 2
    assert seen.runs.parked == 1
    assert abs((seen.next_expiry - parked.review.expires_at).total_seconds()) < 0.01
    eventually(lambda: client.fleet().workers == {"propose": 1, "resolve": 1, "execute": 1})
    abroad = app.client(tenant="abroad").fleet()
    assert (totals(abroad), abroad.waits.count, abroad.runs.parked) == ([0, 0, 0, 0], 0, 0)
    with refused("invalid_request", "24h"):
        client.fleet("1y")


def test_past_its_limit_the_fleet_leaves_out_the_oldest_and_says_so(shop, monkeypatch):
    monkeypatch.setattr(fleet, "MAX_COUNTED", 2)
    client = start(shop, allow_all).client()
    for _ in range(4):
        client.ask(actions=NOTE)
    seen = client.fleet()
    assert (totals(seen), seen.partial) == ([2, 0, 0, 0], True)


def test_the_catalog_has_schemas_and_no_hidden_column(shop):
    app = shop.start()
    offer = caller(app, "ana", "simulate").catalog()
    actions = {action.name: action for action in offer.actions}
    assert actions["refund"].parameters["required"] == ["order", "amount"]
    assert (actions["find_customer"].kind, actions["find_customer"].table) == ("read", "customer")
    assert "tax_id" not in offer.model_dump_json()
    with refused("forbidden"):
        caller(app, "ana", "read").catalog()
    with refused("invalid_request", "no agent"):
        app.client().catalog(agent="nobody")
