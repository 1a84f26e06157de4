"""Child agents and pipelines: many models, one batch."""

import asyncio

from pydantic import BaseModel

from sayso import Agent, Budget, Reply, Usage
from tests.agents.support import DONE, FIND, Model, batch, commit, events, start
from tests.support.shop import call, eventually

ASK = call("ask_clerk", task="note it")
LEAD = Agent("lead", children=["clerk"])


def note(text):
    return call("record", note=text)


def notes(run):
    return [arguments["note"] for _, arguments in batch(run)]


def test_a_childs_writes_join_its_parents_one_batch(shop):
    parent = Model(ASK, Reply(calls=[note("child"), note("parent")]))
    child = Model(FIND, note("child"))
    clerk = Agent("clerk", "Write neatly.", provider=child, description="Keeps the ledger.")
    client = start(shop, parent, LEAD, clerk)
    run = client.ask("do both", agent="lead")
    assert parent.prompts[0].actions[-1].description.startswith("Keeps the ledger.")
    assert child.prompts[0].intent == "note it"
    assert parent.result["proposed"] == [{"record": {"note": "child"}}]
    assert (notes(run), shop.ledger()) == (["child", "parent"], [])
    commit(client, run)
    assert shop.ledger() == ["child", "parent"]
    states = [(data["agent"], data["state"]) for _, data in events(client, run, "child")]
    assert states == [("clerk", "started"), ("clerk", "finished")]


def test_a_parents_last_words_send_the_batch_and_its_question_drops_it(shop):
    parent = Model(ASK, DONE, ASK, Reply(question="Sure?"))
    client = start(shop, parent, LEAD, Agent("clerk", provider=Model(note("child"))))
    assert notes(client.ask("go", agent="lead")) == ["child"]
    assert client.ask("go", agent="lead").result.question == "Sure?"


def test_a_parent_hears_when_its_childs_write_is_turned_down(shop):
    parent = Model(ASK, DONE, note("instead"))
    clerk = Agent("clerk", provider=Model(call("refund", order=1, amount=0)))
    assert notes(start(shop, parent, LEAD, clerk).ask("go", agent="lead")) == ["instead"]
    assert "more than nothing" in parent.said[-1][1]


def test_a_child_has_only_what_both_it_and_its_parent_may_use(shop):
    child = Model(FIND, note("no"), call("find_orders"), call("refund", order=1, amount=1), DONE)
    lead = Agent("lead", actions=["find_*", "record"], children=["clerk"])
    clerk = Agent("clerk", actions=["*_orders", "refund"], provider=child)
    run = start(shop, Model(ASK, DONE), lead, clerk).ask("go", agent="lead")
    assert (run.state, child.offered) == ("answered", ["find_orders"])
    failures = [m.failed for m in child.prompts[-1].messages if m.role == "tool"]
    assert failures == [True, True, False, True]


def test_children_share_the_runs_turns(shop):
    child = Model(FIND)
    client = start(shop, Model(ASK), LEAD, Agent("clerk", provider=child), limits={"turns": 4})
    assert (client.ask("go", agent="lead").error.code, len(child.prompts)) == ("turn_limit", 3)


def test_a_child_spends_its_parents_budget_and_its_own(shop):
    costly = Model(Reply(calls=[FIND], usage=Usage(input_tokens=60)))
    budgets = [
        Budget(agent="lead", tokens=100, window="5000d"),
        Budget(agent="scribe", tokens=50, window="5000d"),
    ]
    agents = [Agent(name, provider=costly) for name in ("clerk", "scribe")]
    parent = Model(ASK, call("ask_scribe", task="go"))
    client = start(shop, parent, LEAD, Agent("boss", children=["scribe"]), *agents, budgets=budgets)
    assert "agent lead" in client.ask("go", agent="lead").error.message
    assert "agent scribe" in client.ask("go", agent="boss").error.message
    assert len(costly.prompts) == 3


def test_halting_a_child_stops_the_runs_it_wrote_for_and_keeps_it_out_of_new_ones(shop):
    parent, child = Model(ASK, DONE, ASK, DONE), Model(note("child"))
    client = start(shop, parent, LEAD, Agent("clerk", provider=child))
    parked = client.ask("go", agent="lead")
    client.halt("It misbehaves.", agent="clerk")
    assert client.get(parked).error.code == "halted"
    assert client.ask("go", agent="lead").state == "answered"
    assert "kill switch" in parent.said[-1][1]
    assert len(child.prompts) == 1


class Topic(BaseModel):
    topic: str


def test_a_pipeline_passes_typed_answers_on_and_runs_a_list_side_by_side(shop):
    both = asyncio.Barrier(2)

    def meeting(reply):
        async def meet(prompt):
            await both.wait()
            return reply

        return Model(meet)

    sort = Model(Reply(text="{}"), Reply(text='{"topic": "money"}'))
    left, last = meeting(note("left")), Model(DONE)
    client = start(
        shop,
        last,
        Agent("flow", steps=["sort", ["left", "right"], "last"]),
        Agent("sort", provider=sort, answer=Topic),
        Agent("left", provider=left),
        Agent("right", provider=meeting(note("right"))),
        Agent("last"),
    )
    run = client.ask("handle it", agent="flow")
    assert (notes(run), run.review.explanation) == (["left", "right"], "Done.")
    assert left.prompts[0].context == 'step sort: {"answer":{"topic":"money"}}'
    assert "step right" in last.prompts[0].context


def test_a_pipeline_that_ends_side_by_side_answers_by_name(shop):
    typed = Agent("sort", provider=Model(Reply(text='{"topic": "money"}')), answer=Topic)
    client = start(shop, Model(DONE), Agent("flow", steps=[["sort", "say"]]), typed, Agent("say"))
    assert client.ask("go", agent="flow").result.answer == {
        "sort": {"topic": "money"},
        "say": "Done.",
    }


def test_a_step_that_asks_fails_or_is_halted_ends_the_pipeline_with_nothing_proposed(shop):
    second, third = Model(Reply(question="Which?"), call("nope")), Model(DONE)
    steps = [Agent("a"), Agent("b", provider=second), Agent("c", provider=third)]
    client = start(shop, Model(note("first")), Agent("flow", steps=["a", "b", "c"]), *steps)
    assert client.ask("go", agent="flow").result.question == "Which?"
    assert client.ask("go", agent="flow").error.code == "unknown_action"
    client.halt("Stop.", agent="b")
    assert client.ask("go", agent="flow").error.code == "halted"
    assert third.prompts == []


def test_a_parent_steered_after_its_last_words_hears_that_its_childs_writes_are_withdrawn(shop):
    parent = Model(ASK, DONE)
    app = shop.app(provider=parent)
    app.agent(LEAD)
    app.agent(Agent("clerk", provider=Model(note("child"))))
    client = shop.start(app, workers=["propose"]).client()
    run = client.submit("go", agent="lead")
    eventually(lambda: client.get(run).stage == "resolve")
    client.wait(client.steer(run, "Wait."))
    assert "withdrawn" in parent.said[-2][1]
