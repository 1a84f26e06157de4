"""Whole runs through each kind of provider."""

import threading

import pytest
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from sayso_workers.agent_loop import proposal
from tests.agents.support import start
from tests.providers import mock_server
from tests.providers.mock_server import Raw, Say, sse
from tests.providers.support import KINDS, Model
from tests.providers.test_vendor_rules import thinking_claude

WORDS = "I will record the note that you asked for."
RECORD = Say(WORDS, [("record", {"note": "hi"})], stream=True)
WIRES = {"google": mock_server.gemini, "object": mock_server.openai}
pytestmark = pytest.mark.parametrize("backend", ["embedded"])


@pytest.mark.parametrize("retried", [False, True], ids=["once", "retried"])
@pytest.mark.parametrize("kind", [*KINDS, *WIRES])
def test_text_streams_once_to_the_events_and_explains_the_review(
    shop, server, monkeypatch, kind, retried
):
    monkeypatch.setattr(proposal, "PUBLISH_AFTER", 0)  # Every delta reaches the events at once.
    events = (WIRES.get(kind) or getattr(mock_server, kind))(RECORD, stream=True)
    half = next(n for n, event in enumerate(events) if "you ask" in str(event))
    shown = threading.Event()

    def pausing():
        yield sse(events[:half]).body
        assert shown.wait(30)  # Text must arrive while the model is still speaking.
        if not retried:
            yield sse(events[half:]).body

    slow = Raw(pausing(), headers=sse([]).headers)
    server.play(slow, sse(events[:half]), RECORD)
    if kind == "object":
        provider = OpenAIChatModel("m", provider=OpenAIProvider(base_url=server.url, api_key="k"))
    else:
        provider = Model(kind, server, None).provider
    asked, texts = start(shop, provider).prompt("note it"), []
    for event in asked.stream():
        if event.kind == "text":
            texts.append(event.data["text"])
            shown.set()
    assert "".join(texts) == asked.send().review.explanation == WORDS
    assert len(server.requests) == (3 if retried else 1)


def test_claude_corrects_itself_in_a_large_catalog_with_a_changing_context(shop, server):
    missing = {"where": [{"column": "id", "op": "eq", "value": 999}], "set": {"name": "A"}}
    turns = [("find_orders", {}), ("update_customer", missing), ("record", {"note": "none"})]
    server.play(*(thinking_claude([call]) for call in turns))
    provider = Model("anthropic", server, None, stream=False).provider
    app, readings = shop.app(provider=provider, limits={"tools": 2}), iter(range(100))
    app.context(lambda ctx: f"reading {next(readings)}")
    run = shop.start(app).client("ana").ask("rename customer 999")
    assert run.state == "parked"
    assert [request.content.count(b'"signature"') for request in server.requests] == [0, 1, 2]
    assert b"reading 2" in server.requests[-1].content


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_a_model_uses_declared_sql_and_never_sees_it(shop, server, kind):
    server.play(
        Say("", [("largest", {"least": 1.5})]),
        Say("", [("credit", {"order": 1, "terms": {"amount": 2}})]),
    )
    app = shop.app(provider=Model(kind, server, None, stream=False).provider)
    query = "SELECT max(id) + 4000 AS marker FROM orders WHERE id > :least AND id < 3"
    app.sql_lookup("largest", parameters={"least": "decimal"}, sql=query)
    update = "UPDATE orders SET refunded = json_extract(:terms, '$.amount') WHERE id = :order"
    app.sql_action("credit", parameters={"order": "orders", "terms": "json"}, sql=update)
    run = shop.start(app).client("ana").ask("credit the largest order")
    assert [change.after for change in run.review.changes] == [{"refunded": "2.00"}]
    assert b"4002" in server.requests[-1].content
    assert b"json_extract" not in server.requests[-1].content
