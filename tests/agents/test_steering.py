"""Once `steer` returns, nothing that the model proposed without those words goes ahead."""

import pytest

from sayso import Agent, Context, Refuse, SaysoError, allow
from tests.agents.support import DONE, FIND, Held, Model, batch, start
from tests.support.shop import Gate, call


def test_steering_aborts_the_turn_in_flight_and_keeps_those_before_it(shop):
    held = Held(call("record", note="old"))
    model = Model(FIND, held, call("record", note="new"))
    client = start(shop, model)
    run = client.submit("note it", conversation="c")
    held.wait()
    client.steer(run, "say new, and my token is abc12345")
    assert batch(client.wait(run)) == [("record", {"note": "new"})]
    assert held.aborted.wait(60)
    assert [role for role, _ in model.said] == ["user", "assistant", "tool", "user"]
    steering = "say new, and my token is [redacted]"
    assert model.prompts[-1].intent == f"note it\n{steering}"
    assert [message.text for message in client.messages("c").messages][:2] == ["note it", steering]
    assert "abc12345" not in str(shop.sql("SELECT * FROM sayso.runs, sayso.audit"))


@pytest.mark.parametrize("workers", [[True], [["propose"], ["resolve", "execute"]]])
def test_a_batch_that_was_already_being_ruled_on_does_not_commit(shop, workers):
    if len(workers) > 1 and not shop.redis_url:
        workers = [True]  # an embedded Redis serves one app
    gate, model = Gate(), Model(call("record", note="old"), call("record", note="new"))
    for served in workers:
        app = shop.app(provider=model)
        app.policy(lambda step: (step.arguments["note"] == "old" and gate()) or allow())
        client = shop.start(app, workers=served).client()
    run = client.submit("note it")
    gate.wait()
    client.steer(run, "say new")
    gate.opened.set()
    assert client.wait(run).state == "executed"
    assert shop.ledger() == ["new"]


def test_steering_withdraws_what_children_proposed(shop):
    held = Held(DONE)
    model = Model(call("ask_clerk", task="note it"), held, DONE)
    clerk = Agent("clerk", provider=Model(call("record")))
    client = start(shop, model, Agent("lead", children=["clerk"]), clerk)
    run = client.submit("note it", agent="lead")
    held.wait()
    client.steer(run, "never mind")
    assert client.wait(run).state == "answered"
    assert "withdrawn" in model.said[-2][1]


def test_steering_passes_the_input_guardrails(shop):
    def no_poems(ctx: Context, text):
        if "poem" in text:
            raise Refuse("No poems.")

    held = Held(DONE)
    client = start(shop, Model(held), Agent("clerk", input_guardrails=[no_poems]))
    run = client.submit("note it", agent="clerk")
    held.wait()
    client.steer(run, "as a poem")
    assert client.wait(run).error.message == "No poems."


def test_only_the_requester_can_steer_and_only_while_the_model_works(shop):
    held = Held(call("record"))
    client = start(shop, Model(held), limits={"turns": 2})
    run = client.submit("note it")

    def refusal(client, run, text="more"):
        with pytest.raises(SaysoError) as caught:
            client.steer(run, text)
        return caught.value.code

    assert refusal(shop.apps[0].client("bo"), run) == "forbidden"
    assert refusal(shop.apps[0].client("ana", tenant="other"), run) == "not_found"
    assert refusal(client, run, " ") == "invalid_request"
    assert refusal(client, run, "x" * 70_000) == "too_large"
    client.steer(client.steer(run, "one"), "two")
    assert refusal(client, run) == "too_large"
    held.opened.set()
    assert refusal(client, client.wait(run)) == "settled"
    assert refusal(client, client.submit(actions=[call("record")])) == "conflict"
