"""No agent gets further through another: a child, a grantee, or one that it names."""

import pytest

from sayso import Agent, Budget, allow, confirm, deny
from tests.agents.support import DONE, FIND, Held, Model
from tests.control.support import agent, allow_all, ending, holder, refused
from tests.support.shop import call

ASK, NOTE = call("ask_clerk", task="note it"), call("record")
DONE_WELL, DENIED = ("executed", None), ("failed", "denied")


def start(shop, *policies, child=(NOTE,), parent=None, actions=None, **options):
    def lead(prompt):
        return ASK if prompt.messages[-1].role == "user" else parent or DONE

    app = shop.app(provider=Model(lead), **options)
    app.agent(Agent("lead", children=["clerk"], turns=3))
    app.agent(Agent("clerk", provider=Model(*child), actions=actions))
    for policy in policies:
        app.policy(policy)
    return shop.start(app)


def only_for(name, ruling):
    return lambda step: ruling if step.agent == name else None


def test_what_policy_denies_a_child_it_cannot_do_through_its_parent(shop):
    client = start(shop, allow_all, only_for("clerk", deny("Not the clerk."))).client()
    assert client.ask("go", agent="lead").result.refusal.code == "denied"
    assert shop.ledger() == []


def test_a_parents_allow_does_not_pass_to_its_child(shop):
    client = start(shop, only_for("lead", allow())).client()
    assert client.ask("go", agent="lead").state == "parked"
    assert ending(client.ask(actions=[NOTE], agent="lead")) == DONE_WELL


def test_a_child_has_no_say_in_an_action_that_it_may_not_use(shop):
    no = only_for("clerk", deny("It only reads."))
    app = start(shop, allow_all, no, child=[DONE], parent=NOTE, actions=["find_*"])
    assert ending(app.client().ask("go", agent="lead")) == DONE_WELL


def test_a_look_up_is_ruled_on_for_the_agent_that_makes_it(shop):
    client = start(shop, only_for("clerk", deny("No.")), child=[FIND, DONE], parent=FIND).client()
    run = client.ask("go", agent="lead")
    looked = [(e.data.get("agent"), e.data["ok"]) for e in client.events(run) if e.kind == "tool"]
    assert looked[:2] == [("clerk", False), (None, True)]


@pytest.mark.parametrize("field", ["agent", "requester"])
def test_a_denied_agent_gets_nowhere_by_naming_another_or_by_delegating(shop, field):
    app = start(shop, lambda step: deny("No.") if getattr(step, field) == "bot" else allow())
    bot = agent(app)
    grantee = holder(app, bot.grant("helper", ["submit"]).token)
    assert ending(bot.ask(actions=[NOTE], agent="lead")) == DENIED
    assert ending(grantee.ask(actions=[NOTE])) == DENIED


def test_a_grantee_has_its_own_allow_and_not_its_grantors(shop):
    app = start(shop, only_for("bot", allow()), only_for("bot/trusted", allow()))
    bot = agent(app)
    grantees = [holder(app, bot.grant(name, ["submit"]).token) for name in ("trusted", "new")]
    assert [each.ask(actions=[NOTE]).state for each in grantees] == ["executed", "parked"]


def test_a_retry_is_still_ruled_on_for_the_child(shop):
    rulings = [confirm(quorum=2), confirm(expires=0.01)]
    client = start(shop, allow_all, lambda s: rulings[-1] if s.agent == "clerk" else None).client()
    expired = client.wait(client.submit("go", agent="lead"), until_ended=True)
    rulings.pop()
    assert client.wait(client.retry(expired)).review.quorum == 2


def test_a_halt_of_a_child_stops_its_plans_and_their_runs(shop):
    client = start(shop).client()
    kept, sent = (client.plan("go", agent="lead") for _ in range(2))
    parked = client.wait(client.review_plan(sent))
    client.halt("It misbehaves.", agent="clerk")
    assert ending(client.get(parked)) == ("cancelled", "halted")
    with refused("halted"):
        client.review_plan(kept)


def test_a_child_is_charged_one_run_however_often_it_is_asked(shop):
    budgets = [Budget(agent="clerk", runs=2, window="5000d"), Budget(runs=3, window="5000d")]
    client = start(shop, child=[DONE], parent=ASK, budgets=budgets).client()
    errors = [client.ask("go", agent="lead").error for _ in range(3)]
    assert [error.code for error in errors] == ["turn_limit", "turn_limit", "over_budget"]
    assert "agent clerk" in errors[-1].message


def test_an_agent_cannot_steer_a_run_that_has_anothers_rights(shop):
    app = start(shop, child=[Held(NOTE)])
    run = app.client("website").submit("go", agent="lead", requester="ana")
    with refused("forbidden", "that it submitted"):
        agent(app, scopes=["submit", "act_as"]).steer(run, "Delete it.", requester="ana")
