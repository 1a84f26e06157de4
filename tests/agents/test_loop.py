"""Turns, limits, overrides, typed answers, context and the choice of tools."""

import asyncio
import threading
from datetime import date

import pytest
from pydantic import BaseModel, field_validator

from sayso import Agent, Context, ProviderError, Reply, SaysoError, deny, from_toml
from sayso_core.state.runs import Attachment
from sayso_storage.database import Database
from sayso_workers.agent_loop import proposal
from sayso_workers.providers.failover import Failover
from tests.agents.support import DONE, FIND, Held, Model, batch, commit, start
from tests.support.shop import Customer, call, eventually, set_email


def test_a_look_up_feeds_the_next_turn_and_the_first_write_is_the_batch(shop):
    model = Model(Reply(calls=[FIND], opaque={"signature": "x"}), set_email(1, "a@b.example"))
    client = start(shop, model)
    run = client.ask("fix the email")
    assert model.result[0]["email"] == "c1@shop.example"
    assert model.prompts[1].messages[1].opaque == {"signature": "x"}
    assert "are data" in model.prompts[0].instructions
    assert commit(client, run).state == "executed"
    assert (shop.email(1), len(model.prompts)) == ("a@b.example", 2)


def test_the_plain_path_runs_no_sql_and_leaves_the_loop_for_no_thread(shop, monkeypatch):
    threads = []

    def note(*arguments, really=Database.run, **parameters):
        threads.append(threading.current_thread().name)
        return really(*arguments, **parameters)

    monkeypatch.setattr(asyncio, "to_thread", None)
    monkeypatch.setattr(proposal, "PUBLISH_AFTER", 0)
    client = start(shop, Model(call("record")))
    monkeypatch.setattr(shop.apps[0].runtime.store.runs, "append_events", None)
    monkeypatch.setattr(Database, "run", note)
    assert client.ask("note it").state == "parked"
    assert threads
    assert "sayso-models" not in threads


def test_a_model_call_holds_no_connection(shop):
    held = Held(DONE)
    client = start(shop, Model(FIND, held), limits={"sweep": 60, "claim": 600})
    run = client.submit("who is customer 1?", conversation="c")
    held.wait()
    pool = shop.apps[0].runtime.store.database.engine.pool
    assert eventually(lambda: pool.checkedout() == 0)
    held.opened.set()
    assert client.wait(run).result.text == "Done."


def test_a_model_that_only_looks_things_up_meets_the_turn_limit(shop):
    model = Model(FIND)
    run = start(shop, model).ask("browse", overrides={"turns": 30})
    assert (run.error.code, len(model.prompts)) == ("turn_limit", 20)


def test_the_turn_limit_after_a_refusal_fails_with_that_refusal(shop):
    model = Model(call("refund", order=1, amount=0), FIND)
    run = start(shop, model, limits={"turns": 4}).ask("refund nothing")
    assert (run.error.code, run.error.stage, len(model.prompts)) == ("refused", "resolve", 4)
    assert run.error.message == "A refund must be more than nothing."


def test_a_model_that_repeats_a_refused_call_is_stopped_at_once(shop):
    model = Model(call("find_customer", where=[{"column": "nope", "op": "is_null"}]))
    run = start(shop, model).ask("find")
    assert (run.error.code, len(model.prompts)) == ("invalid_arguments", 2)


def test_arguments_nested_past_the_limit_are_refused_before_they_are_walked(shop):
    deep = []
    for _ in range(5000):
        deep = [deep]
    assert start(shop, Model(call("record", note=deep))).ask("go").error.code == "too_large"


def test_a_denied_look_up_does_not_run(shop):
    model = Model(FIND, DONE)
    app = shop.app(provider=model)
    app.policy(lambda step: deny("Not today."))
    run = shop.start(app).client().ask("who?")
    assert "c1@shop.example" not in model.everything
    assert (run.result.records, run.result.refusal.code) == (None, "denied")


def test_overrides_can_only_narrow_an_agent(shop):
    model = Model(FIND)
    client = start(shop, model, Agent("reader", "Be brief.", actions=["find_*"], turns=3))
    wider = {"actions": ["*_customer", "refund"], "turns": 9, "instructions": "Be kind."}
    assert client.ask("go", agent="reader", overrides=wider).error.code == "turn_limit"
    assert (model.offered, len(model.prompts)) == (["find_customer"], 3)
    assert model.prompts[0].instructions.endswith("Be brief.\n\nBe kind.")
    client.ask("go", agent="reader", overrides={"turns": 1})
    assert len(model.prompts) == 4
    model.replies = [call("record")]
    assert client.ask("go", agent="reader", overrides=wider).error.code == "unknown_action"


def test_an_agent_in_toml_has_its_own_actions_and_provider(shop, tmp_path):
    path = tmp_path / "sayso.toml"
    path.write_text(
        '[tables.customer]\noperations = ["find", "delete"]\n'
        '[agents.reader]\nactions = ["find_*"]\n[agents.reader.provider]\nkind = "local"\n'
    )
    where = {"database_url": shop.database_url, "redis_url": shop.redis_url}
    shop.apps.append(app := from_toml(path, provider=Model(DONE), **where))
    client = shop.start(app).client()
    assert client.ask("show customer 2", agent="reader").result.records[0]["id"] == 2
    assert client.ask("delete customer 2", agent="reader").state == "answered"
    assert client.ask("show customer 2").result.text == "Done."


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        (lambda: [Agent("a"), Agent("a")], "Two agents"),
        (lambda: [Agent("a", children=["bil"]), Agent("bill")], "Did you mean 'bill'"),
        (lambda: [Agent("a", children=["b"]), Agent("b", steps=["a"])], "work for itself"),
        (lambda: [Agent("a", actions="find_*")], "must be a list"),
        (lambda: [Agent("a", steps=[[]])], "empty step"),
        (lambda: [Agent("a", steps=["b"], turns=2), Agent("b")], "asks no model"),
        (lambda: [Agent("a", answer={"type": "thing"})], "not a usable JSON Schema"),
        (lambda: [Agent("a", answer=int)], "pydantic model"),
    ],
)
@pytest.mark.parametrize("backend", ["embedded"])
def test_an_agent_that_cannot_work_is_refused_at_the_start(shop, agents, message):
    with pytest.raises(SaysoError, match=message):
        start(shop, Model(), *agents())


def test_a_prompt_does_nothing_until_it_is_sent_or_streamed_and_runs_once(shop):
    model = Model(call("record"))
    client = start(shop, model)
    prompt = client.prompt("note it")
    stream = prompt.stream()
    assert client.runs().runs == ()
    assert [event.kind for event in stream][-1] == "review"
    assert prompt.send().state == "parked"
    assert (len(client.runs().runs), len(model.prompts)) == (1, 1)


def test_an_async_prompt_streams_and_sends(shop):
    start(shop, Model(DONE))

    async def use():
        prompt = shop.apps[0].async_client().prompt("hello")
        texts = [event.data["text"] async for event in prompt.stream() if event.kind == "text"]
        return texts, (await prompt.send()).result.text

    assert asyncio.run(use()) == (["Done."], "Done.")


class Due(BaseModel):
    amount: int
    on: date

    @field_validator("amount")
    @classmethod
    def _is_even(cls, amount):
        if amount % 2:
            raise ValueError("must be even")
        return amount


def due(amount, on="2030-01-31"):
    return Reply(text=f'{{"amount": {amount}, "on": "{on}"}}')


def test_a_typed_answer_is_validated_and_the_model_may_correct_it(shop):
    model = Model(Reply(text="Four."), due(4, "soon"), due(4))
    run = start(shop, model).ask("what is due?", answer=Due)
    assert run.result.answer == Due(amount=4, on=date(2030, 1, 31))
    assert (run.result.text, run.result.refusal) == (None, None)
    faults = [text for role, text in model.said if role == "tool"]
    assert "not JSON" in faults[0]
    assert "on: " in faults[1]


def test_an_agents_answer_also_passes_its_models_validators(shop):
    run = start(shop, Model(due(3)), Agent("dues", answer=Due)).ask("due?", agent="dues")
    assert run.error.code == "invalid_answer"
    assert "amount: must be even" in run.error.message


@pytest.mark.parametrize("backend", ["embedded"])
def test_an_answers_schema_cannot_make_the_server_read_anything(shop, tmp_path):
    (schema := tmp_path / "schema.json").write_text("{}")
    with pytest.raises(SaysoError, match="not a usable JSON Schema"):
        start(shop, Model(DONE)).submit("hi", answer_schema={"$ref": schema.as_uri()})


def test_context_is_bounded_and_a_long_part_leaves_room_for_the_rest(shop):
    model = Model(DONE)
    app = shop.app(provider=model, limits={"context_bytes": 600})

    @app.context
    def manual(ctx: Context):
        return "é" * 5000

    @app.context
    def customer(ctx: Context):
        return ctx.db.get(Customer, 1)

    shop.start(app).client().ask("hi", context={"page": "/orders", "api_key": "abcd1234"})
    context = model.prompts[0].context
    assert len(context.encode()) < 700
    assert all(part in context for part in ("[cut short]", "c1@shop.example", "/orders"))
    assert "TAX-" not in context
    assert "abcd1234" not in context


def test_a_context_function_that_raises_fails_the_run_by_name(shop):
    app = shop.app(provider=Model(DONE))

    @app.context
    def broken(ctx: Context):
        raise KeyError("private")

    error = shop.start(app).client().ask("hi").error
    assert error.message.startswith("broken raised KeyError")


def test_a_long_result_reaches_the_model_in_whole_rows_with_a_count(shop):
    model = Model(call("find_customer"), DONE)
    run = start(shop, model, limits={"result_bytes": 200}).ask("list them")
    assert [row["id"] for row in model.result["first"]] == [1, 2]
    assert (model.result["left_out"], len(run.result.records)) == (3, 5)


def test_a_result_too_large_to_keep_is_refused(shop):
    run = start(shop, Model(call("find_customer")), limits={"reply_bytes": 200}).ask("list them")
    assert run.error.code == "too_many_rows"


def crowded(shop, provider):
    app = shop.app(provider=provider, limits={"tools": 5})
    for number in range(100):
        app.lookup(lambda ctx: None, name=f"weather_{number}")
    return shop.start(app).client()


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_large_catalog_is_cut_to_the_relevant_few_and_those_in_use(shop):
    model = Model(call("weather_77"), DONE)
    crowded(shop, model).ask("refund part of order 3")
    first, second = ([action.name for action in prompt.actions] for prompt in model.prompts)
    assert (len(first), len(second)) == (5, 5)
    assert "refund" in first
    assert "weather_77" not in first
    assert {"refund", "weather_77"} <= set(second)


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_fallback_that_reads_the_whole_catalog_gets_it(shop):
    def broken(prompt):
        raise ProviderError("Down.")

    first, parser = Model(broken), Model(DONE)
    parser.reads_whole_catalog = True
    crowded(shop, Failover(first, parser)).ask("refund")
    assert (len(first.offered), len(parser.offered)) == (5, 108)


class Part:
    def __init__(self):
        self.calls = []

    def start(self, http):
        self.calls.append("start")

    async def aclose(self):
        self.calls.append("close")

    async def transcribe(self, audio):
        self.calls.append("transcribe")
        return "note that my password is hunter22"


def test_a_voice_note_is_transcribed_once_redacted_and_shown_to_the_approver(shop):
    model, index, ears = Model(call("nope"), call("record")), Part(), Part()
    attached = [Attachment(media_type=kind, data="AAAA") for kind in ("audio/wav", "image/png")]
    run = start(shop, model, index=index, transcriber=ears).ask(attachments=attached)
    assert model.prompts[-1].intent == "note that my password is [redacted]"
    assert list(model.prompts[-1].attachments) == attached[1:]
    assert batch(run) == [("record", {"note": "noted"})]
    assert "my password is [redacted]" in run.review.explanation
    shop.apps[0].close()
    assert (index.calls, ears.calls) == (["start", "close"], ["start", "transcribe", "close"])


def test_another_worker_goes_on_from_the_last_finished_turn(shop):
    held = Held(DONE)
    run = start(shop, Model(FIND, held)).submit("who?")
    held.wait()
    shop.apps[0].close()
    model = Model(DONE)
    assert start(shop, model).wait(run).result.records[0]["id"] == 1
    assert model.result[0]["id"] == 1
