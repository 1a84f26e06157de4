import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Budget, Reply, Usage
from sayso_workers.providers.anthropic import Anthropic
from sayso_workers.providers.openai import OpenAI
from tests.control.support import agent, allow_all, ending, start
from tests.providers.mock_server import MockServer, Say
from tests.support.shop import call

DONE, OVER = ("executed", None), ("failed", "over_budget")
YEARS = "5000d"  # so that no test straddles the end of a window


class Talker:
    calls = 0

    async def propose(self, prompt):
        self.calls += 1
        await asyncio.sleep(0.01)
        return Reply(text="Hello.", usage=Usage(input_tokens=70, output_tokens=30, cost=0.25))


def together(count, ask):
    with ThreadPoolExecutor(12) as pool:
        return Counter(map(ending, pool.map(ask, range(count))))


def test_a_budget_of_runs_is_exact_across_processes(shop):
    budgets = [Budget(runs=7, window=YEARS)]
    clients = [start(shop, allow_all, budgets=budgets).client() for _ in range(2)]
    endings = together(24, lambda n: clients[n % 2].ask(actions=[call("record")]))
    assert (endings, len(shop.ledger())) == ({DONE: 7, OVER: 17}, 7)


@pytest.mark.parametrize("action", ["record", "refund"])
def test_a_budget_of_rows_is_exact_and_a_batch_past_it_changes_nothing(shop, action):
    client = start(shop, allow_all, budgets=[Budget(rows=5, window=YEARS)]).client()

    def two_rows(n):
        refunds = [call("refund", order=order, amount=1) for order in (1, 2)]
        return client.ask(actions=refunds if action == "refund" else [call("record")] * 2)

    assert together(12, two_rows) == {DONE: 2, OVER: 10}
    assert len(shop.ledger()) + shop.sql("SELECT sum(refunded) FROM orders")[0][0] == 4


@pytest.mark.parametrize("limit", [{"tokens": 400}, {"cost": 1}, {"runs": 4}])
def test_a_run_over_budget_never_calls_the_model(shop, limit):
    model = Talker()
    client = shop.start(provider=model, budgets=[Budget(window=YEARS, **limit)]).client()
    assert together(12, lambda n: client.ask("hello")) == {("answered", None): 4, OVER: 8}
    assert model.calls == 4
    assert client.snapshot().budgets[0].used == limit


def test_money_adds_up_exactly(shop):
    class Cheap(Talker):
        async def propose(self, prompt):
            return Reply(text="Hello.", usage=Usage(cost=0.1))

    client = shop.start(provider=Cheap(), budgets=[Budget(cost=0.8, window=YEARS)]).client()
    assert [client.ask("hello").state for _ in range(9)] == ["answered"] * 8 + ["failed"]
    assert client.snapshot().budgets[0].used == {"cost": 0.8}


def test_each_agent_and_tenant_has_its_own_allowance_and_a_new_window_renews_it(shop):
    budgets = [Budget(agent="*", runs=1, window=YEARS), Budget(runs=3, window=YEARS)]
    app = start(shop, allow_all, budgets=budgets)
    one, two, abroad = agent(app, "one"), agent(app, "two"), agent(app, "one", tenant="abroad")
    person = app.client()

    def endings(*clients):
        return [ending(client.ask(actions=[call("record")])) for client in clients]

    assert endings(one, one, two, person, person, abroad) == [DONE, OVER, DONE, DONE, OVER, DONE]
    shop.sql("UPDATE sayso.spending SET ends_at = 1")
    assert endings(one, one) == [DONE, OVER]


def test_a_repeated_request_and_a_plan_of_actions_cost_nothing(shop):
    client = start(shop, allow_all, budgets=[Budget(runs=5, window=YEARS)]).client()
    client.plan(actions=[call("record")])
    for _ in range(2):
        client.ask(actions=[call("record")], key="same")
    assert client.snapshot().budgets[0].used == {"runs": 1}


def test_a_failed_call_does_not_keep_its_place_in_flight(shop):
    class Flaky(Talker):
        async def propose(self, prompt):
            if prompt.intent == "fail":
                raise RuntimeError
            return await super().propose(prompt)

    client = shop.start(provider=Flaky(), budgets=[Budget(tokens=100, window=YEARS)]).client()
    assert [client.ask(intent).state for intent in ("fail", "hello")] == ["failed", "answered"]


@pytest.mark.parametrize("vendor", [OpenAI, Anthropic])
def test_a_reply_that_was_cut_off_is_paid_for(shop, vendor):
    with MockServer() as server:
        server.play(Say(calls=[("record", '{"note": "cut he')]))
        provider = vendor("mock", base_url=f"{server.url}/v1")
        client = start(shop, provider=provider, budgets=[Budget(tokens=100, window=YEARS)]).client()
        assert [client.ask("go").error.code for _ in range(2)] == ["reply_cut_off", "over_budget"]
