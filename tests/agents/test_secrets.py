"""What reaches a model, and what a model's words may reveal."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import Context, Refuse, Reply
from sayso_workers.agent_loop import proposal
from sayso_workers.agent_loop.secrets import Secrets
from sayso_workers.agent_loop.text_stream import TextStream
from tests.agents.support import DONE, FIND, Model, commit, events, start
from tests.support.shop import Customer, call

WHERE = FIND.arguments["where"]


def set_password(value):
    return call("update_customer", where=WHERE, set={"password": value})


def test_the_model_copies_a_placeholder_and_the_action_gets_the_secret(shop):
    wrong = call("update_customer", where=WHERE, set={"password": "[redacted-1]", "nope": 1})
    model = Model(wrong, set_password("[redacted-1]"))
    client = start(shop, model)
    commit(client, client.ask("set the password to hunter22 (yes, hunter22)"))
    assert "hunter22" not in model.everything
    assert model.prompts[1].messages[1].calls[0].arguments == wrong.arguments
    assert shop.sql("SELECT password FROM customer WHERE id = 1") == [("hunter22",)]


def test_what_a_model_said_itself_is_redacted_before_it_goes_back(shop):
    made_up = call("create_customer", values={"password": "made-up-1", "tax_id": "TAX-9999"})
    guess = call("find_customer", where=[{"column": "tax_id", "op": "eq", "value": "TAX-0002"}])
    model = Model(guess, Reply(calls=[made_up], text="I chose made-up-1."), DONE)
    client = start(shop, model)
    run = client.ask("add someone", conversation="c")
    client.ask("again", conversation="c")
    seen = model.everything + repr(events(client, run, "text", "tool"))
    assert "I chose" in seen
    assert not any(secret in seen for secret in ("made-up-1", "TAX-9999", "TAX-0002"))


def test_a_look_up_gets_the_secret_but_cannot_show_it_or_a_hidden_value(shop):
    model, got = Model(call("check", word="[redacted-1]"), Reply(text="[redacted-1] works.")), []
    app = shop.app(provider=model)

    @app.lookup
    def check(ctx: Context, word: str):
        got.append(word)
        return f"{word} fits {ctx.db.get(Customer, 1).tax_id}"

    run = shop.start(app).client().ask("is the password hunter22 right?")
    assert got == ["hunter22"]
    assert run.result.records == [model.result] == ["[redacted] fits [redacted]"]
    assert run.result.text == "[redacted] works."


def test_a_command_never_gets_a_secret(shop):
    app = shop.app(provider=Model(call("type_text", text="[redacted-1]")))
    app.command(lambda text: None, name="type_text")
    run = shop.start(app).client().ask("type my password: q7")
    assert run.result.commands[0].arguments == {"text": "[redacted]"}


@pytest.mark.parametrize("mark", ["[redacted]", "[redacted-1]"])
def test_a_redacted_value_is_never_written_over_a_real_one(shop, mark):
    client = start(shop, Model(set_password(mark)))
    assert "was redacted" in client.ask("use the same one as before").error.message


def test_an_earlier_runs_placeholder_cannot_stand_for_this_runs_secret(shop):
    model = Model(DONE)
    client = start(shop, model)
    client.ask("my token is first111", conversation="c")
    client.ask("my token is second222", conversation="c")
    asked = [text for role, text in model.said if role == "user"]
    assert asked == ["my token is [redacted]", "my token is [redacted-1]"]
    assert "first111" not in str(shop.sql("SELECT * FROM sayso.exchanges"))


SAID = [
    ("Bearer abc123def456", "abc123"),
    ("sk-live-0123456789abcdef", "sk-live"),
    ('the password is "horse battery staple"', "horse"),
    ("the password for the shop is now tiger99", "tiger"),
    ("postgres://app:lion42@db.example/shop", "lion"),
    ("open sesame seed", "open s"),
    ("-----BEGIN PRIVATE KEY-----\nQUJD\nREVG\n-----END PRIVATE KEY-----", "QUJD"),
]


@given(
    st.lists(
        st.sampled_from([*SAID, ("it's", "\0"), ("plain words", "\0")]), min_size=1, max_size=4
    ),
    st.lists(st.integers(1, 9), min_size=1),
)
def test_no_split_of_the_deltas_lets_a_secret_through(parts, sizes):
    secrets = Secrets('my passphrase is "open sesame seed"')
    stream, text = TextStream(secrets), "So: " + " , then ".join(said for said, _ in parts) + " ."
    taken, at = [], 0
    while at < len(text):
        size = sizes[len(taken) % len(sizes)]
        stream.add(text[at : (at := at + size)])
        taken.append(stream.take())
    assert "".join(taken).startswith("So: ")
    told = "".join(taken) + stream.rest(secrets.shown(text))
    assert not any(secret in told for _, secret in parts)
    assert told == secrets.shown(text)


def test_an_input_guardrail_stops_a_run_before_any_model_or_memory(shop):
    model = Model(DONE)
    app = shop.app(provider=model)

    @app.input_guardrail
    def no_poems(ctx, text):
        if "poem" in text:
            raise Refuse(f"No poems, {ctx.requester}.")
        return text.replace("darn ", "")

    client = shop.start(app).client("ana")
    error = client.ask("write a poem", conversation="c").error
    assert (error.code, error.message, model.prompts) == ("guardrail", "No poems, ana.", [])
    client.ask("the darn order", conversation="c")
    assert model.said == [("user", "the order")]


def test_an_output_guardrail_sees_all_words_before_anyone_does(shop, monkeypatch):
    monkeypatch.setattr(proposal, "PUBLISH_AFTER", 0)

    async def streaming(prompt):
        prompt.on_text("Our margin is large. ")
        for _ in range(3):  # turns of the event loop, in which the text could be told
            await asyncio.sleep(0)
        return Reply(text="Our margin is large.")

    model = Model(
        streaming,
        Reply(question="Which margin?"),
        Reply(calls=[call("record")], text="For margin."),
        Reply(text='{"about": "margin"}'),
    )
    app = shop.app(provider=model)

    @app.output_guardrail
    async def discreet(ctx, text):
        return text.replace("margin", "range")

    client = shop.start(app).client()
    assert events(client, client.ask("1"), "text") == [("text", {"text": "Our range is large."})]
    assert client.ask("2").result.question == "Which range?"
    assert client.ask("3").review.explanation == "For range."
    assert client.ask("4", answer_schema={"type": "object"}).result.answer == {"about": "range"}


@pytest.mark.parametrize("guardrail", [lambda ctx, text: 1 / 0, lambda ctx, text: False])
def test_a_broken_guardrail_lets_nothing_through(shop, guardrail):
    app = shop.app(provider=Model(Reply(calls=[call("record")], text="Noting.")))
    app.output_guardrail(guardrail)
    assert shop.start(app).client().ask("note it").error.code == "guardrail"
