"""Mock servers that enforce the rules which each vendor publishes."""

import json
from dataclasses import replace

import httpx
import pytest

from sayso_core.actions.calls import Call
from sayso_core.errors import Code
from sayso_core.models.providers import Message
from sayso_workers.providers.openai import OpenAI
from tests.providers import mock_server
from tests.providers.mock_server import Raw, Say, chunk, completion, sse
from tests.providers.support import ACTIONS, REFUND, pairs, prompt
from tests.providers.test_requests import ASKED, next_turn

LOOKED_UP = [
    Message(role="assistant", calls=(Call(id="t1c1", name="ping"),)),
    Message(role="tool", call_id="t1c1", text="Open."),
]


def refusal(message, **fields):
    return Raw({"error": {"type": "invalid_request_error", "message": message, **fields}}, 400)


def reasoning_model(request):
    if not request.path.endswith("/responses"):
        return refusal("Function tools with reasoning are not supported. Use /v1/responses.")
    if unsupported := request.json.keys() & {"temperature", "max_tokens", "reasoning_effort"}:
        return refusal("Unsupported parameter.", param=unsupported.pop())
    return Say("Refunding.", [REFUND])


@pytest.mark.filterwarnings("ignore:Sampling parameters")
@pytest.mark.parametrize("stream", [False, True])
def test_a_reasoning_model_gets_its_tools_and_its_reasoning_through_responses(model, stream):
    options = {"reasoning_effort": "low"}
    player = model(
        "openai", model="gpt-5.6", temperature=0, max_tokens=99, options=options, stream=stream
    )
    reply = player.given(reasoning_model)
    assert pairs(reply) == [REFUND]
    player.given(reasoning_model, messages=next_turn(reply))
    sent = player.sent
    assert (sent["store"], sent["max_output_tokens"]) == (False, 99)
    assert sent["reasoning"]["effort"] == "low"
    assert not any(tool["strict"] for tool in sent["tools"])
    assert [item.get("encrypted_content") for item in sent["input"][:2]] == [None, "c2VhbGVk"]
    assert [item["call_id"] for item in sent["input"] if "call_id" in item] == ["c0", "c0"]


def test_a_responses_stream_that_lost_a_digit_is_not_used(model):
    events = mock_server.responses(Say(calls=[REFUND], piece=1), stream=True)
    error = model("responses").fails(sse([event for event in events if event.get("delta") != "0"]))
    assert "none of them was used" in error.message


def test_an_unknown_model_that_needs_responses_is_told_the_setting(model):
    assert 'api = "responses"' in model("openai").fails(reasoning_model).message


def test_an_error_keeps_its_parameter_and_message_but_no_key_or_prompt(model, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "plainword")
    intent = "tell Ana Lima of Oslo that ana@shop.example is overdrawn"
    said = f"Only the default is supported.\x1b Got plainword, ana@shop.example: {intent}."
    error = model("openai", api_key_env="MODEL_KEY").fails(
        refusal(said, param="temperature"), intent=intent
    )
    assert 'about `temperature`: "Only the default is supported. Got' in error.message
    assert not [word for word in ("plainword", "Lima", "ana@", "\x1b") if word in error.message]


AZURE = "https://shop.openai.azure.com"
DEPLOYED = f"{AZURE}/openai/deployments/prod/chat/completions?api-version=2024-10-21"


@pytest.mark.filterwarnings("ignore:Model .* is deprecated")
@pytest.mark.parametrize(
    ("base_url", "name", "address"),
    [
        (DEPLOYED, "prod", DEPLOYED),
        (DEPLOYED, "o3", f"{AZURE}/openai/v1/responses"),
        (AZURE, "prod", f"{AZURE}/openai/v1/chat/completions"),
        ("https://eu.api.openai.com/v1", "m", "https://eu.api.openai.com/v1/chat/completions"),
        ("https://eu.api.openai.com/v1/", "o3", "https://eu.api.openai.com/v1/responses"),
    ],
)
def test_azure_and_regional_hosts_get_the_right_address_and_fields(
    run, monkeypatch, base_url, name, address
):
    monkeypatch.setenv("MODEL_KEY", "k")
    seen = []

    def answer(request):  # This transport stands in for the network.
        seen.append(request)
        wire = mock_server.responses if "responses" in address else mock_server.openai
        return httpx.Response(200, json=wire(Say("Hello."), stream=False))

    provider = OpenAI(name, base_url=base_url, api_key_env="MODEL_KEY", max_tokens=99, stream=False)
    provider.start(httpx.AsyncClient(transport=httpx.MockTransport(answer)))
    assert run(provider.propose(prompt())).text == "Hello."
    [request] = seen
    body = json.loads(request.content)
    assert (str(request.url), "max_tokens" in body) == (address, False)
    assert ("api-key" in request.headers, body["model"] == "prod") == (AZURE in address,) * 2


def thinking_claude(calls):
    """Signs each thinking block for the tools, instructions and messages that came before it."""

    def signature(body, messages):
        def bare(value):
            if isinstance(value, dict):
                return {key: bare(item) for key, item in value.items() if key != "cache_control"}
            return [bare(item) for item in value] if isinstance(value, list) else value

        return str(hash(json.dumps(bare([body["tools"], body.get("system"), messages]))))

    def play(request):
        body, messages = request.json, request.json["messages"]
        binding = body.get("thinking", {}).get("block_binding", {})
        for place, message in enumerate(messages):
            signed = message["content"][0].get("signature")
            stale = signed not in (None, signature(body, messages[:place]))
            if stale and binding.get("prefix_mismatch_behavior") != "drop_block":
                return refusal(
                    "Invalid `signature`. The block is bound to a different conversation."
                )
        reply = mock_server.anthropic(Say(calls=calls), stream=False)
        thought = {"type": "thinking", "thinking": "Hm.", "signature": signature(body, messages)}
        return Raw(reply | {"content": [thought, *reply["content"]]})

    return play


def test_within_a_run_what_claude_was_sent_is_only_added_to(model, server):
    player, messages, claude = model("anthropic", stream=False), [ASKED], thinking_claude([REFUND])
    for turn, context in enumerate(["stock: 3", "stock: 2", "stock: 2"]):
        parts = {"actions": [ACTIONS[turn]], "catalog": ACTIONS, "context": context}
        messages += next_turn(player.given(claude, messages=messages, **parts))[1:]
    steered = [*messages, Message(role="user", text="be quick")]
    parts = {"actions": ACTIONS[:1], "catalog": ACTIONS, "context": "stock: 1"}
    player.given(claude, intent=f"{ASKED.text}\nbe quick", messages=steered, **parts)
    sent = server.requests[-1].content
    assert len(server.requests) == 4
    assert [sent.count(text) for text in (b'"signature"', b"stock: 2", b"stock: 1")] == [3, 1, 1]


@pytest.mark.filterwarnings("ignore::Warning")
def test_steering_can_add_a_tool_at_the_cost_of_claudes_thinking(model):
    player = model("anthropic", model="claude-opus-5-5", stream=False)
    claude = thinking_claude([REFUND])
    messages = next_turn(player.given(claude, actions=ACTIONS[:1]))
    messages.append(Message(role="user", text="restock too"))
    player.given(claude, messages=messages, actions=ACTIONS[1:2], catalog=ACTIONS)
    assert [tool["name"] for tool in player.sent["tools"]] == ["refund", "ask_requester", "restock"]


def test_a_model_without_signed_thinking_keeps_its_tools_and_gains_new_ones(model):
    player = model("openai")
    messages = next_turn(player.given(Say(calls=[REFUND]), actions=ACTIONS[:1]))
    before = player.sent["tools"]
    player.given(Say(), messages=messages, actions=ACTIONS[1:2], catalog=ACTIONS)
    assert player.sent["tools"][:-1] == before
    assert player.sent["tools"][-1]["function"]["name"] == "restock"


@pytest.mark.parametrize("kind", ["openai", "deepseek"])
def test_deepseek_gets_reasoning_with_calls_from_earlier_in_the_conversation(model, kind):
    def deepseek(request):
        said = [message for message in request.json["messages"] if message["role"] == "assistant"]
        if any("tool_calls" in message and "reasoning_content" not in message for message in said):
            return refusal("The reasoning_content in the thinking mode must be passed back.")
        return Say("Hello.")

    messages = [ASKED, *LOOKED_UP, Message(role="assistant", text="It is open."), ASKED]
    assert model(kind, model="deepseek-reasoner").given(deepseek, messages=messages).text


def test_mistral_is_never_sent_a_users_message_right_after_a_result(model):
    steered = [ASKED, *LOOKED_UP, Message(role="user", text="be quick")]
    (player := model("openai", model="mistral-large-latest")).given(Say(), messages=steered)
    messages = player.sent["messages"]
    assert [m["role"] for m in messages] == ["user", "assistant", "tool", "assistant", "user"]
    assert len(messages[2]["tool_call_id"]) == 9


def test_a_compatible_server_is_never_sent_null_content(model):
    (player := model("openai")).given(Say(), messages=[ASKED, *LOOKED_UP])
    assert [message["content"] for message in player.sent["messages"]] == [ASKED.text, "", "Open."]


def test_openrouters_reasoning_details_go_back(model):
    details = [{"type": "reasoning.encrypted", "data": "c2ln"}]
    call = {"index": 0, "id": "c", "function": {"name": "ping"}}
    events = [chunk(reasoning_details=details), chunk("tool_calls", tool_calls=[call])]
    player = model("openai")
    player.given(Say(), messages=next_turn(player.given(sse(events))))
    assert player.sent["messages"][1]["reasoning_details"] == details


def test_a_prompt_that_ollama_cut_is_noticed_and_named(model):
    def ollama(context):
        def play(request):
            usage = {"prompt_tokens": min(context, len(request.content) // 4)}
            return Raw(
                completion(content="Hi.") | {"usage": usage, "system_fingerprint": "fp_ollama"}
            )

        return play

    many = [replace(ACTIONS[1], name=f"restock_{n}") for n in range(55)]
    player = model("openai", stream=False)
    error = player.fails(ollama(4096), actions=many)
    assert "OLLAMA_CONTEXT_LENGTH" in error.message
    assert not error.retryable
    assert player.given(ollama(16384), actions=many).text == "Hi."
    assert "OLLAMA" in player.fails(ollama(900), context="word " * 4000).message


@pytest.mark.parametrize("kind", ["anthropic", "google"])
def test_arguments_that_come_as_an_object_keep_their_digits(model, kind):
    wire = mock_server.gemini if kind == "google" else mock_server.anthropic
    body = json.dumps(wire(Say(calls=[("refund", {"amount": 1.5})]), stream=False)).encode()
    player = model(kind, stream=False)
    [call] = player.given(Raw(body.replace(b"1.5", b"12345678901234567.890"))).calls
    assert str(call.arguments["amount"]) == "12345678901234567.890"
    player.fails(Raw(body.replace(b"1.5", b'1, "amount": 2')))


def test_a_gemini_stream_that_is_cut_or_broken_off_is_not_used(model):
    player = model("google")
    assert player.fails(Say(calls=[REFUND], finish="MAX_TOKENS")).code is Code.REPLY_CUT_OFF
    [event] = mock_server.gemini(Say(calls=[REFUND]), stream=True)
    del event["candidates"][0]["finishReason"]
    assert player.fails(sse([event])).retryable


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("kind", ["openai", "anthropic", "responses"])
def test_a_call_without_a_name_voids_the_others(model, kind, stream):
    model(kind).fails(Say(calls=[REFUND, ("", {"order": 1})], stream=stream))


def test_thinking_that_the_first_release_stored_is_replayed(model):
    def stored(**opaque):
        said = LOOKED_UP[0].model_copy(
            update={"opaque": {"author": "mock", "ids": ["x1"], **opaque}}
        )
        return [ASKED, said, LOOKED_UP[1]]

    thought = {"type": "thinking", "thinking": "Hm", "signature": "c2ln"}
    hidden = {"type": "redacted_thinking", "data": "xyz"}
    claude = model("anthropic")
    claude.given(Say(), messages=stored(blocks=[thought, hidden, {"type": "tool_use"}]))
    use = {"type": "tool_use", "id": "x1", "name": "ping", "input": {}}
    assert claude.sent["messages"][1]["content"] == [thought, hidden, use]
    fields, extra = {"reasoning_content": "Hm", "reasoning_details": [{"a": 1}]}, {"google": {}}
    (chat := model("openai")).given(Say(), messages=stored(fields=fields, extra_content=[extra]))
    said = chat.sent["messages"][1]
    assert (said | fields, said["tool_calls"][0]["extra_content"]) == (said, extra)
