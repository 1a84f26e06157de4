"""A run's events, as they happen, in the record, and as a trace."""

from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from sayso import Reply, Usage
from sayso.otel import OpenTelemetry, trace_id
from tests.agents.support import FIND, Held, Model, commit, start
from tests.support.shop import call, eventually

LOOK = Reply(calls=[FIND], usage=Usage(input_tokens=7, output_tokens=3))


def test_text_streams_in_few_events_while_the_model_still_speaks(shop):
    text = "Use the key sk-live-0123456789abcdef from now on."
    held, seen = Held(Reply(text=text)), []

    def speak(prompt):
        for letter in text[:25]:
            prompt.on_text(letter)
        return held(prompt)

    client = start(shop, Model(LOOK, speak), observers=[seen.append])
    found = []
    for event in client.prompt("which key?").stream():
        found.append((event.kind, event.data))
        if event.kind == "text":
            held.opened.set()
    kinds = ["phase", "turn", "usage", "tool", "turn", "text", "text", "end"]
    assert [kind for kind, _ in found] == kinds
    assert [data["text"] for _, data in found[5:7]] == ["Use the key ", "[redacted] from now on."]
    assert (found[2][1]["input_tokens"], found[3][1]["name"]) == (7, "find_customer")
    eventually(lambda: len(seen) == len(found))
    assert sorted(event.kind for event in seen) == sorted(kinds)


def test_a_failed_run_keeps_its_events_and_names_no_tool_that_does_not_exist(shop):
    client = start(shop, Model(LOOK, call("sk-live-0123456789abcdef")), limits={"turns": 2})
    found = list(client.events(client.ask("go")))
    assert {"usage", "tool", "end"} <= {event.kind for event in found}
    assert "0123456789" not in repr(found)


def test_a_run_is_one_trace_across_workers(shop):
    exporters = []
    for served in [["propose"], ["resolve", "execute"]] if shop.redis_url else [True]:
        exporters.append(InMemorySpanExporter())
        observer = OpenTelemetry(SimpleSpanProcessor(exporters[-1]))
        app = shop.app(provider=Model(LOOK, call("record")), observers=[observer])
        client = shop.start(app, workers=served).client()
    run = commit(client, client.ask("note it"))
    for app in shop.apps:
        app.close()
    assert all(exporter.get_finished_spans() for exporter in exporters)
    spans = [span for exporter in exporters for span in exporter.get_finished_spans()]
    (root,) = [span for span in spans if span.parent is None]
    assert {span.context.trace_id for span in spans} == {trace_id(run.id)}
    assert {span.parent.span_id for span in spans if span.parent} == {root.context.span_id}
    assert (root.name, root.attributes["sayso.state"]) == ("run", "executed")
    by_name = {span.name: span for span in spans}
    assert by_name["model call"].attributes["gen_ai.usage.input_tokens"] == 7
    tool = by_name["tool find_customer"]
    assert root.start_time <= tool.start_time < tool.end_time <= root.end_time
