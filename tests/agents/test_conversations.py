"""Memory: what a model recalls, what a person sees, and how it is bounded and erased."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import Acting, Agent, Context, Limits, Reply, SaysoError
from sayso_core.inputs import Forgetting, RequesterQuery
from sayso_core.models.conversations import Ending, Exchange
from sayso_core.models.providers import Message
from sayso_core.recollection import compact
from tests.agents.support import DONE, FIND, Held, Model, commit, start
from tests.support.shop import call, eventually

HERE = {"conversation": "c"}


def test_a_model_knows_how_each_earlier_run_ended(shop):
    model = Model(Reply(question="How much?"), call("refund", order=1, amount=5))
    client = start(shop, model)
    client.ask("refund order 1", **HERE)
    first = client.ask("5", **HERE)
    second = client.ask("again", **HERE)
    assert model.prompts[-1].messages[1].question
    assert model.said[3][1].startswith("Waiting for approval")
    client.reject(first, "Too generous.")
    client.undo(commit(client, second))
    eventually(lambda: len(client.runs("parked").runs) == 1)
    client.ask("and now?", **HERE)
    endings = [text for role, text in model.said if role == "assistant"]
    assert "Nothing was changed" in endings[1]
    assert "Too generous." in endings[1]
    assert endings[2].startswith("Done: refund(")
    assert model.said[-3] == ("user", "Undo: again")


def test_the_local_provider_takes_an_answer_to_its_question(shop):
    client = start(shop, None)
    assert client.ask("add a customer with name Polka", **HERE).result.question
    run = client.ask("p@shop.example", **HERE)
    assert run.review.changes[0].after["email"] == "p@shop.example"


def test_memory_belongs_to_one_tenant_requester_and_conversation(shop):
    model = Model(DONE)
    ana = start(shop, model)
    ana.ask("mine", **HERE)
    app = shop.apps[0]
    others = [(app.client("bo"), "c"), (app.client("ana", tenant="other"), "c"), (ana, "d")]
    for client, conversation in [*others, (ana, None)]:
        client.ask("hello", conversation=conversation)
        assert model.said == [("user", "hello")]
    for client, conversation in others:
        client.forget(conversation)
    assert [message.text for message in ana.messages("c").messages] == ["mine", "Done."]


def test_the_model_recalls_look_ups_and_a_person_sees_only_the_talk(shop):
    model = Model(FIND, DONE)
    client = start(shop, model, Agent("clerk", actions=["record"]))
    run = client.ask("who is 1?", **HERE)
    chat = client.messages("c").messages
    assert [(m.run_id, m.role, m.text, m.state) for m in chat] == [
        (run.id, "user", "who is 1?", None),
        (run.id, "assistant", "Done.", "answered"),
    ]
    client.ask("their email?", **HERE)
    assert "c1@shop.example" in str(model.said)
    client.ask("their email?", agent="clerk", **HERE)
    assert "c1@shop.example" not in str(model.said)


def test_storage_stays_bounded_and_the_operator_sees_only_its_size(shop):
    model = Model(DONE)
    client = start(shop, model, limits={"memory_runs": 2})
    for number in range(6):
        client.ask(f"private {number}", **HERE)
    assert [text[-1] for role, text in model.said if role == "user"] == ["3", "4", "5"]
    memory = shop.apps[0].runtime.agents.memory
    (info,) = memory.listing("default", 10)
    assert (info.requester, info.conversation, info.runs) == ("ana", "c", 3)
    assert "private" not in repr(info)
    assert memory.listing("other", 10) == []


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 5000)), min_size=1, max_size=30))
def test_compaction_keeps_the_newest_within_the_limit_and_is_stable(sizes):
    limits = Limits(memory_bytes=4000, memory_runs=20)
    exchanges = [
        Exchange(
            run_id=str(number),
            at=datetime(2030, 1, 1, tzinfo=UTC),
            said=("é" * said,),
            steps=(Message(role="tool", text="x" * found),),
            ending=Ending(state="answered", text="y" * said),
        )
        for number, (said, found) in enumerate(sizes)
    ]
    kept = compact(exchanges, limits)
    assert sum(len(e.model_dump_json(exclude_defaults=True).encode()) for e in kept) <= 4000
    assert [e.run_id for e in kept] == [e.run_id for e in exchanges[-len(kept) :]]
    assert len(kept) <= 20
    assert compact(kept, limits) == kept


def with_a_fact(shop, model, **options):
    app = shop.app(provider=model, **options)

    @app.lookup
    def sign_in(ctx: Context):
        ctx.facts["customer"] = 1

    client = shop.start(app).client("ana")
    client.ask("it is me", **HERE)
    assert stored(shop) == (1, 1)
    return client


def stored(shop):
    return tuple(len(shop.sql(f"SELECT 1 FROM sayso.{table}")) for table in ("exchanges", "facts"))


def test_forgetting_erases_the_facts_too_and_a_run_in_flight_brings_nothing_back(shop):
    held = Held(DONE)
    client = with_a_fact(shop, Model(call("sign_in"), DONE, FIND, held))
    run = client.submit("who?", **HERE)
    held.wait()
    client.forget("c", "Asked to.")
    held.opened.set()
    assert client.wait(run).state == "answered"
    assert stored(shop) == (0, 0)
    assert shop.sql("SELECT actor FROM sayso.audit WHERE kind = 'forgot'") == [("ana",)]


def test_a_conversation_expires_with_its_facts(shop):
    client = with_a_fact(shop, Model(call("sign_in"), DONE))
    shop.sql("UPDATE sayso.exchanges SET at = at - 8 * 86400")
    assert client.messages("c").messages == ()
    eventually(lambda: stored(shop) == (0, 0))


def test_reading_or_erasing_for_another_needs_act_as(shop):
    start(shop, Model(DONE)).ask("mine", **HERE)
    service = shop.apps[0].service
    plain = service.authenticate(shop.apps[0].create_token("bo", ["submit", "read"])).result()
    acting = Acting(principal=plain, requester="ana")
    for asked in (
        service.messages(acting, "c", RequesterQuery()),
        service.forget(acting, "c", Forgetting(reason="Mine now.")),
    ):
        with pytest.raises(SaysoError, match="act_as"):
            asked.result()
    assert stored(shop) == (1, 0)
