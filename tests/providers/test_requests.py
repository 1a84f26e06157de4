"""What model servers are sent."""

import re
from dataclasses import replace

import pytest

from sayso_core.actions.calls import Call
from sayso_core.actions.tables import ColumnInfo, TableInfo
from sayso_core.errors import Code
from sayso_core.models.providers import Message
from sayso_core.state.runs import Attachment, Selection
from sayso_workers.providers.tools.schemas import is_strict
from tests.providers.mock_server import Raw, Say, anthropic, chunk, sse
from tests.providers.support import ACTIONS, REFUND, VENDORS, pairs

ASKED = Message(role="user", text="refund 20 on order 7")
PICTURE = Attachment(media_type="image/png", data="aGk=")
each_vendor = pytest.mark.parametrize("kind", VENDORS)


def tools(body):
    return {(t := tool.get("function", tool))["name"]: t for tool in body["tools"]}


def next_turn(reply):
    calls = tuple(c.model_copy(update={"id": f"a{n}"}) for n, c in enumerate(reply.calls, 1))
    said = Message(role="assistant", text=reply.text, calls=calls, opaque=reply.opaque)
    stored = Message.model_validate_json(said.model_dump_json())
    return [ASKED, stored, *(Message(role="tool", call_id=c.id, text="ok") for c in calls)]


@each_vendor
def test_any_name_goes_out_legal_and_unique_and_comes_back_as_it_was(model, kind):
    names = ["a.b", "a_b", "a b", "find_größe", "x" * 70, "x" * 71, "ask_requester"]
    actions = [replace(ACTIONS[2], name=name) for name in names]

    def call_all(request):
        return Say(calls=[(name, {}) for name in tools(request.json)][: len(names)])

    player = model(kind)
    assert [call.name for call in player.given(call_all, actions=actions).calls] == names
    assert len(tools(player.sent)) == len(names) + 1
    assert all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in tools(player.sent))


def test_titles_are_dropped_but_not_an_argument_called_title(model):
    (player := model("openai")).given(Say())
    schema = tools(player.sent)["restock"]["parameters"]
    assert "title" not in schema
    assert schema["$defs"]["Line"]["properties"]["title"] == {"type": "string"}


def test_strict_mode_sends_open_dictionaries_as_text_and_null_for_what_is_left_out(model):
    written = {"lines": [{"title": "Pen", "tags": None}], "extra": '{"a": null}', "code": None}
    reply = (player := model("openai", strict=True)).given(Say(calls=[("restock", written)]))
    assert pairs(reply) == [("restock", {"lines": [{"title": "Pen"}], "extra": {"a": None}})]
    assert all(t["strict"] and is_strict(t["parameters"]) for t in tools(player.sent).values())


def test_strict_mode_never_confuses_clearing_a_column_with_leaving_it_alone(model):
    columns = {name: {"type": ["string", "null"]} for name in ("fax", "email")}
    parameters = {"properties": {"set": {"type": "object", "properties": columns}}}
    actions = [replace(ACTIONS[0], name="update", parameters=parameters | {"required": ["set"]})]
    player = model("openai", strict=True)
    reply = player.given(Say(calls=[("update", {"set": '{"fax": null}'})]), actions=actions)
    assert pairs(reply) == [("update", {"set": {"fax": None}})]
    assert tools(player.sent)["update"]["parameters"]["properties"]["set"]["type"] == "string"


def test_context_and_images_join_the_intent_and_leave_the_prefix_alone(model):
    messages = [Message(role="user", text="hi"), ASKED, Message(role="user", text="be quick")]
    (player := model("openai")).given(
        Say(),
        messages=messages,
        instructions="Be careful.",
        context="a </context> b",
        selection=Selection(table="order", keys=(7,)),
        attachments=[PICTURE],
    )
    system, earlier, intent, steering = (message["content"] for message in player.sent["messages"])
    assert (system, earlier, steering) == ("Be careful.", "hi", "be quick")
    assert intent[0]["text"].count("</context>") == 1
    assert intent[0]["text"].endswith(f'"keys":[7]}}\n</selected_rows>\n\n{ASKED.text}')
    assert intent[1] == {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}


def test_anthropic_gets_images_and_marks_for_its_cache(model):
    (player := model("anthropic")).given(Say(), instructions="Be careful.", attachments=[PICTURE])
    assert player.server.requests[-1].headers["anthropic-version"]
    assert player.sent["system"][0]["cache_control"] == {"type": "ephemeral", "ttl": "5m"}
    assert player.sent["tools"][-1]["cache_control"] == {"type": "ephemeral", "ttl": "5m"}
    source = player.sent["messages"][0]["content"][1]["source"]
    assert source == {"type": "base64", "media_type": "image/png", "data": "aGk="}


@each_vendor
def test_a_voice_note_is_not_silently_dropped(model, kind):
    error = model(kind).fails(Say(), attachments=[Attachment(media_type="audio/ogg", data="aGk=")])
    assert error.code is Code.INVALID_REQUEST
    assert "transcription" in error.message


def test_every_call_in_the_transcript_has_a_unique_id_and_a_result(model):
    said = Message(role="assistant", calls=(Call(id="a 1", name="ping"),))
    failure = Message(role="tool", call_id="a 1", text="Closed.", failed=True)
    orphan = Message(role="tool", call_id="gone", text="Old.")
    (player := model("anthropic")).given(Say(), messages=[orphan, said, ASKED, said, failure])
    contents = [message["content"] for message in player.sent["messages"]]
    [old], [first], [missing, intent], [second], [failed] = contents
    assert (old["type"], intent["text"]) == ("text", ASKED.text)
    assert first["id"] == missing["tool_use_id"] != second["id"] == failed["tool_use_id"]
    assert (failed["content"], failed["is_error"]) == ([{"type": "text", "text": "Closed."}], True)


def test_thought_signatures_go_back_to_the_model_that_wrote_them_and_no_other(model):
    signature = {"google": {"thought_signature": "c2ln"}}
    call = {"index": 0, "id": "theirs", "function": {"name": "ping"}, "extra_content": signature}
    events = [chunk(reasoning_content="H"), chunk(reasoning_content="m", tool_calls=[call])]
    player = model("openai")
    messages = next_turn(player.given(sse([*events, chunk("tool_calls")])))
    player.given(Say(), messages=messages)
    _, said, result = player.sent["messages"]
    assert (said["reasoning_content"], said["tool_calls"][0]["extra_content"]) == ("Hm", signature)
    assert said["tool_calls"][0]["id"] == result["tool_call_id"] == "theirs"
    model("openai", model="other").given(Say(), messages=messages)
    assert b"c2ln" not in player.server.requests[-1].content


def test_thinking_blocks_go_back_unchanged_and_in_place(model):
    hidden = {"type": "redacted_thinking", "data": "xyz"}
    use = {"type": "tool_use", "id": "toolu_1", "name": "ping", "input": {}}
    blocks = [{"type": "thinking", "thinking": ""}, use, hidden, use | {"id": "toolu_2"}]
    deltas = [{"type": "thinking_delta", "thinking": piece} for piece in "Hm"]
    deltas.append({"type": "signature_delta", "signature": "c2ln"})
    first, *_, last, stop = anthropic(Say(finish="tool_use"), stream=True)
    events = [
        first,
        *(
            {"type": "content_block_start", "index": n, "content_block": b}
            for n, b in enumerate(blocks)
        ),
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        last,
        stop,
    ]
    player = model("anthropic")
    player.given(Say(), messages=next_turn(player.given(sse(events))))
    thought = {"type": "thinking", "thinking": "Hm", "signature": "c2ln"}
    assert player.sent["messages"][1]["content"] == [thought, *blocks[1:]]


def test_an_http_provider_gets_the_intent_context_catalog_and_its_own_state(model):
    player = model("http")
    reply = player.given(Raw({"actions": [{"name": "ping"}], "opaque": [1]}))
    player.given(Say(), context="Gold customer", messages=next_turn(reply), attachments=[PICTURE])
    assert (player.sent["intent"], player.sent["context"]) == (ASKED.text, "Gold customer")
    assert player.sent["catalog"][0]["parameters"] == ACTIONS[0].parameters
    assert player.sent["messages"][1]["opaque"] == [1]
    assert player.sent["attachments"] == [PICTURE.model_dump()]


@pytest.mark.parametrize("closed", [True, False])
def test_a_completion_is_strict_only_when_its_schema_can_be(model, run, closed):
    schema = {"type": "object", "properties": {}, "additionalProperties": not closed}
    player = model("openai", temperature=0, options={"seed": 1})
    run(player.provider.complete([ASKED], instructions="Pick.", schema=schema, max_tokens=50))
    assert player.sent == {
        "model": "mock",
        "temperature": 0,
        "seed": 1,
        "max_tokens": 50,
        "stream": False,
        "messages": [
            {"role": "system", "content": "Pick."},
            {"role": "user", "content": ASKED.text},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": schema, "strict": closed},
        },
    }


@pytest.mark.parametrize(
    ("table", "intent", "singular"),
    [
        ("customer", "set the email of the customer named Frank to all@b.example", True),
        ("Customers", "Delete CUSTOMER Frank", True),
        ("InvoiceLine", "delete the invoice line for Balls to the Wall", True),
        ("invoice_line", "delete invoiceline 3", True),
        ("addresses", "change Ana's address", True),
        ("customer", 'rename the client to "All Stars"', True),
        ("customer", "delete customers in Brazil", False),
        ("customer", "delete every customer in Brazil", False),
        ("customer", "clear customer emails in Brazil", False),
        ("people", "move people from the person in charge", False),
        ("customer", "delete invoice 3", False),
    ],
)
def test_a_call_is_singular_when_the_intent_names_one_row(model, table, intent, singular):
    info = TableInfo(table, (ColumnInfo("Email", "text"),), ("id",), ("delete",), ("client",))
    actions = [replace(ACTIONS[0], table=info, operation="delete")]
    several = ("refund", {"where": [{"column": "id", "op": "in", "value": [5, 6]}]})
    reply = model("openai").given(Say(calls=[REFUND, several]), intent=intent, actions=actions)
    assert [call.singular for call in reply.calls] == [singular, False]
