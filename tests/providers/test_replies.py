"""What model servers really send."""

import json
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso_core.actions.catalog import Catalog
from sayso_core.errors import Code
from sayso_core.limits import Limits
from sayso_core.models.providers import Message, ProviderError
from sayso_workers.providers.prices import Prices
from tests.providers import mock_server
from tests.providers.mock_server import Raw, Say, chunk, completion, sse
from tests.providers.support import ACTIONS, KINDS, REFUND, VENDORS, pairs

CAPTURED = Path(__file__).parent / "llama_cpp"
EVENTS = {"content-type": "text/event-stream; charset=utf-8"}
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
every_kind = pytest.mark.parametrize("kind", KINDS)
each_vendor = pytest.mark.parametrize("kind", VENDORS)


def tool_call(name=None, arguments=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


@every_kind
@both_ways
def test_text_calls_and_usage_arrive_whether_or_not_the_server_streams(model, kind, stream):
    deltas = []
    say = Say("Refunding the order.", [REFUND, ("ping", {})], stream=stream)
    reply = model(kind).given(say, on_text=deltas.append)
    assert (reply.text, pairs(reply)) == (say.text, say.calls)
    assert (reply.usage.input_tokens, reply.usage.cached_tokens) == (100, 40)
    assert reply.usage.output_tokens == 20
    if stream:
        assert deltas == ["Refundi", "ng the ", "order."]


@each_vendor
def test_cached_tokens_have_their_own_price(model, kind):
    reply = model(kind, prices=Prices(input=2, cached=0.5, output=10)).given(Say("Hello."))
    assert reply.usage.cost == pytest.approx((60 * 2 + 40 * 0.5 + 20 * 10) / 1e6)


@pytest.mark.parametrize("name", ["tool_call.response.json", "tool_call_stream.response.sse"])
def test_tool_calls_captured_from_llama_cpp_are_read(model, name):
    raw = Raw((CAPTURED / name).read_bytes(), headers=EVENTS if name.endswith("sse") else {})
    reply = model("openai").given(raw)
    assert pairs(reply) == [("get_weather", {"city": "Paris"})]
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (153, 31)


@pytest.mark.parametrize("name", ["json_schema.response.json", "json_schema_stream.response.sse"])
def test_completions_captured_from_llama_cpp_are_read(model, server, run, name):
    server.play(Raw((CAPTURED / name).read_bytes(), headers=EVENTS if name.endswith("sse") else {}))
    reply = run(model("openai").provider.complete([Message(role="user", text="Capital?")]))
    assert json.loads(reply.text) == {"city": "Paris", "country": "France"}


@pytest.mark.parametrize(
    ("sent", "read"),
    [({"a": 1}, {"a": 1}), ("", {}), (None, {}), ("null", {}), (json.dumps('{"a": 1}'), {"a": 1})],
)
def test_arguments_may_be_an_object_or_absent_or_encoded_twice(model, sent, read):
    reply = model("openai").given(Raw(completion(tool_calls=[tool_call("ping", sent)])))
    assert pairs(reply) == [("ping", read)]


@every_kind
def test_json_text_is_decoded_only_where_the_schema_wants_an_array_or_object(model, kind):
    lines = json.dumps([json.dumps({"title": "[1]", "tags": '["new"]'})])
    reply = model(kind).given(
        Say(calls=[("restock", {"lines": lines, "extra": "{}", "code": "[]"})])
    )
    wanted = {"lines": [{"title": "[1]", "tags": ["new"]}], "extra": {}, "code": "[]"}
    assert pairs(reply) == [("restock", wanted)]


@every_kind
def test_an_amount_keeps_digits_that_a_float_would_lose(model, kind):
    reply = model(kind).given(Say(calls=[("refund", '{"order":7,"amount":12345678901234567.89}')]))
    [bound] = Catalog(ACTIONS).bind(reply.calls, Limits())
    assert bound.arguments.values["amount"] == Decimal("12345678901234567.89")


@both_ways
@pytest.mark.parametrize("fields", [{}, {"id": ""}, {"id": "x"}, {"id": "x", "index": 0}])
def test_calls_with_missing_or_repeated_ids_stay_apart(model, fields, stream):
    calls = [REFUND, ("refund", {"order": 8, "amount": 1}), ("ping", {})]
    sent = [tool_call(name, json.dumps(arguments), **fields) for name, arguments in calls]
    events = [*(chunk(tool_calls=[call]) for call in sent), chunk("stop")]
    reply = model("openai").given(sse(events) if stream else Raw(completion(tool_calls=sent)))
    assert pairs(reply) == calls
    assert [call.id for call in Catalog(ACTIONS).bind(reply.calls, Limits())] == ["a1", "a2", "a3"]


def test_interleaved_deltas_that_repeat_their_name_are_joined(model):
    pieces = [(0, '{"extra": {}'), (1, '{"code"'), (0, ', "lines": []}'), (1, ': "b"}')]
    events = [chunk(tool_calls=[tool_call("restock", text, index=n)]) for n, text in pieces]
    reply = model("openai").given(sse([*events, chunk("tool_calls")]))
    assert pairs(reply) == [("restock", {"extra": {}, "lines": []}), ("restock", {"code": "b"})]


def test_a_whole_reply_with_an_empty_delta_beside_its_message_is_read(model):
    body = completion(tool_calls=[tool_call("ping")])
    body["choices"][0]["delta"] = {"content": ""}
    assert pairs(model("openai").given(Raw(body))) == [("ping", {})]


@each_vendor
@settings(max_examples=25)
@given(
    note=st.text(max_size=8),
    piece=st.integers(1, 9),
    packet=st.integers(5, 200),
    crlf=st.booleans(),
)
def test_a_stream_may_be_split_anywhere(model, kind, note, piece, packet, crlf):
    arguments = {"order": 7, "amount": 1, "note": note + "é\u2028😀"}
    events = getattr(mock_server, kind)(Say(calls=[("refund", arguments)], piece=piece), True)
    lines = (e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in events)
    text = "\ufeff: é comment\n\n" + "\n\n".join(f"data:{line}" for line in lines)
    body = (text.replace("\n", "\r\n") if crlf else text).encode()
    packets = (body[start : start + packet] for start in range(0, len(body), packet))
    assert pairs(model(kind).given(Raw(packets, headers=EVENTS))) == [("refund", arguments)]


def test_a_character_split_between_two_deltas_is_passed_on_whole(model):
    deltas = []
    events = [chunk(content="a\ud83d"), chunk(content="\ude00"), chunk("stop")]
    assert model("openai").given(sse(events), on_text=deltas.append).text == "a😀"
    assert deltas == ["a", "😀"]


def test_a_byte_that_is_not_utf8_is_never_replaced(model):
    raw = sse(mock_server.openai(Say(calls=[("refund", {"note": "cafe"})], piece=99), True))
    raw.body = raw.body.replace(b"cafe", b"caf\xe9")
    assert "expected format" in model("openai").fails(raw).message


@each_vendor
@both_ways
def test_a_reply_that_is_cut_off_is_not_used_in_part(model, kind, stream):
    limit = {"openai": "length", "anthropic": "max_tokens"}[kind]
    errors = [
        model(kind).fails(Say(calls=[REFUND], finish=limit, stream=stream)),
        model(kind).fails(Say(calls=[REFUND, ("refund", '{"order": 8, "amo')], stream=stream)),
        model(kind, max_tokens=20).fails(Say(calls=[REFUND], stream=stream)),
    ]
    assert {(error.code, error.retryable) for error in errors} == {(Code.REPLY_CUT_OFF, False)}


@pytest.mark.parametrize(
    "arguments",
    ["[1]", "{'a': 1}", '{"a": NaN}', '{"a": 1, "a": 2}', '{"a": "\\ud83d"}', "[" * 100_000],
    ids=range(6),
)
def test_arguments_that_are_not_one_json_object_are_not_repaired(model, arguments):
    error = model("openai").fails(Say(calls=[REFUND, ("ping", arguments)], stream=False))
    assert "none of them was used" in error.message


@pytest.mark.parametrize(
    ("kind", "played"),
    [
        ("openai", Raw(completion(refusal="No."))),
        ("openai", sse([chunk(refusal="No."), chunk("stop")])),
        ("openai", Say(calls=[REFUND], finish="content_filter")),
        ("openai", Raw({"error": {"code": "content_filter"}}, 400)),
        ("anthropic", Say(calls=[REFUND], finish="refusal")),
        ("http", Raw({"refusal": "No."})),
    ],
)
def test_a_refusal_is_final(model, kind, played):
    error = model(kind).fails(played)
    assert (error.code, error.retryable) == (Code.PROVIDER_REFUSED, False)


@pytest.mark.parametrize(
    ("kind", "finish"), [("openai", "abort"), ("anthropic", "schema_enforcement_failed")]
)
def test_calls_that_ended_for_any_other_reason_are_not_used(model, kind, finish):
    assert model(kind).fails(Say(calls=[REFUND], finish=finish)).code is Code.PROVIDER_FAILED


@every_kind
def test_an_error_under_status_200_is_an_error(model, kind):
    overloaded = {"type": "error", "error": {"type": "overloaded_error"}}
    *events, last = getattr(mock_server, kind)(Say("Hello there", [REFUND]), True)
    for played in (Raw(overloaded), sse([*events, {"error": overloaded["error"]}, last])):
        error = model(kind).fails(played)
        assert "overloaded_error" in error.message
        assert error.retryable


@every_kind
@pytest.mark.parametrize("body", [b"", b"<html>Sign in</html>", [], {}, {"choices": 3, "text": 3}])
def test_a_body_in_another_format_names_the_settings_to_check(model, kind, body):
    assert "`base_url`" in model(kind).fails(Raw(body)).message


@every_kind
@pytest.mark.parametrize("drop", [False, True])
def test_a_stream_that_stops_early_is_worth_another_attempt(model, kind, drop):
    events = getattr(mock_server, kind)(Say("Hello there", [REFUND]), True)
    closing = {"openai": 3, "anthropic": 2, "responses": 1, "http": 1}[kind]
    assert model(kind).fails(sse(events[:-closing], drop=drop)).retryable


@every_kind
def test_a_stream_that_is_left_open_after_its_end_is_whole(model, kind):
    events = getattr(mock_server, kind)(Say(calls=[REFUND]), True)
    assert pairs(model(kind).given(sse(events, stall=True))) == [REFUND]


@each_vendor
def test_prose_is_an_answer_or_a_question_and_never_an_action(model, kind):
    lookalike = json.dumps({"name": "refund", "arguments": REFUND[1]})
    reply = model(kind).given(Say(lookalike))
    assert (reply.text, reply.calls) == (lookalike, ())
    assert model(kind).given(Say("Which order?")).question == "Which order?"
    assert not model(kind).given(Say("It shipped. Anything else?")).question


@each_vendor
def test_a_model_that_asks_proposes_nothing(model, kind):
    reply = model(kind).given(Say(calls=[REFUND, ("ask_requester", {"question": "Which one?"})]))
    assert (reply.question, reply.calls) == ("Which one?", ())


@each_vendor
def test_a_typed_answer_arrives_as_json_text(model, kind):
    schema = {"type": "array", "items": {"$ref": "#/$defs/N"}, "$defs": {"N": {"type": "integer"}}}
    for say in (Say(calls=[("give_answer", {"answer": "[1, 2]"})]), Say("```json\n[1, 2]\n```")):
        assert json.loads(model(kind).given(say, answer_schema=schema).text) == [1, 2]


def test_an_http_provider_may_ask_answer_or_say_that_one_row_is_meant(model):
    http = model("http")
    assert http.given(Raw({"question": "Which?"})).question == "Which?"
    assert json.loads(http.given(Raw({"answer": {"n": 2}})).text) == {"n": 2}
    assert http.given(Raw({"actions": [{"name": "ping", "singular": True}]})).calls[0].singular
    with pytest.raises(ProviderError):
        http.given(Raw({"actions": [{"name": "ping", "args": {"all": False}}]}))


@both_ways
def test_a_cut_between_calls_is_told_by_the_call_that_was_begun(model, stream):
    error = model("openai").fails(Say('<tool_call>\n{"name": "ref', [REFUND], stream=stream))
    assert error.code == Code.REPLY_CUT_OFF


@pytest.mark.parametrize("native", ["length", "MAX_TOKENS", "max_output_tokens"])
def test_a_cut_between_calls_is_told_by_the_finish_behind_a_router(model, native):
    reply = mock_server.openai(Say(calls=[REFUND]), stream=False)
    reply["choices"][0]["native_finish_reason"] = native
    assert model("openai").fails(Raw(reply)).code == Code.REPLY_CUT_OFF
