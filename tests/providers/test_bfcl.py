"""BFCL's 1,000 right answers through each wire format, intact and damaged."""

import json
import random

import jsonschema
import pytest

from sayso_core.actions.catalog import Catalog
from sayso_core.errors import SaysoError
from sayso_core.limits import Limits
from sayso_workers.providers.tools.schemas import Schema, is_strict
from tests.providers import bfcl, mock_server
from tests.providers.mock_server import Raw, Say, sse
from tests.providers.support import KINDS

LIMITS = Limits()
# Answers that their own schema forbids. Sayso refuses them; docs/providers.md says why.
CONTRADICTORY = {"simple_python_307", *(f"parallel_multiple_{n}" for n in (12, 21, 26, 94))}


@pytest.fixture(scope="module")
def cases(shared_data):
    actions = {}

    def action(spec):
        if (key := json.dumps(spec)) not in actions:
            actions[key] = bfcl.action(spec)
        return actions[key]

    return [
        (id, text, Catalog(map(action, specs)), calls)
        for part in bfcl.ANSWERED
        for id, text, specs, calls in bfcl.cases(shared_data / "bfcl", part)
    ]


def as_offered(request, catalog, calls):
    """A model calls tools by the names that it was given."""
    body = request.json
    offered = [tool.get("function", tool)["name"] for tool in body.get("tools") or body["catalog"]]
    names = dict(zip((action.name for action in catalog.actions), offered, strict=False))
    return [(names[name], arguments) for name, arguments in calls]


def resolve(model, text, catalog, play):
    """The valid batch that a reply comes to, or None if it is refused on the way."""
    try:
        reply = model.given(play, intent=text, actions=catalog.actions)
        batch = catalog.bind(reply.calls, LIMITS)
    except SaysoError:
        return None
    return [
        (call.action.name, {k: v for k, v in call.arguments.json.items() if v is not None})
        for call in batch
    ]


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_right_call_resolves_to_its_arguments(cases, model, kind, stream):
    player, refused = model(kind, **{} if kind == "http" else {"stream": stream}), set()
    for id, text, catalog, calls in cases:

        def play(request, catalog=catalog, calls=calls):
            return Say(calls=as_offered(request, catalog, calls), stream=stream, piece=23)

        if (batch := resolve(player, text, catalog, play)) is None:
            refused.add(id)
        else:
            assert batch == calls, id
    assert len(cases) == 1000
    assert refused == CONTRADICTORY


def strictly(value, schema, root):
    """What a model held to a strict schema writes for this value."""
    if "$ref" in schema:
        return strictly(value, root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if value is None or "anyOf" in schema:
        return value if value is None else strictly(value, schema["anyOf"][0], root)
    if schema.get("description", "").startswith("JSON text"):
        return json.dumps(value)
    if schema["type"] == "object":
        return {k: strictly(value.get(k), item, root) for k, item in schema["properties"].items()}
    if schema["type"] == "array":
        return [strictly(item, schema["items"], root) for item in value]
    return value


def test_every_right_call_survives_strict_mode(cases, model):
    player = model("openai", strict=True)
    for id, text, catalog, calls in cases:
        if id in CONTRADICTORY:
            continue
        written = []
        for name, arguments in calls:
            schema = Schema(catalog.get(name).parameters).strict()
            written.append((name, strictly(arguments, schema, schema)))
            assert is_strict(schema), id
            jsonschema.Draft202012Validator(schema).validate(written[-1][1])

        def play(request, catalog=catalog, written=written):
            return Say(calls=as_offered(request, catalog, written), stream=False)

        assert resolve(player, text, catalog, play) == calls, id


def damaged(wire, calls, required, chance):
    """Ways to spoil a reply, of which none may come to a batch."""
    *rest, (name, arguments) = calls
    text = json.dumps(arguments)

    def last_is(name, arguments):
        return Say(calls=[*rest, (name, arguments)], stream=chance.random() < 0.5, piece=23)

    yield last_is(name, text[: chance.randrange(1, len(text))])
    yield last_is(name, text + text)
    yield last_is(name, arguments | {"undeclared": 1})
    yield last_is(name[:-1] + "~", arguments)
    if arguments:
        yield last_is(name, f"{text[:-1]}, {json.dumps(next(iter(arguments)))}: [[0]]}}")
    if required:
        yield last_is(name, {k: v for k, v in arguments.items() if k != required[0]})
    whole = json.dumps(wire(Say(calls=calls), False)).encode()
    yield Raw(whole[: chance.randrange(len(whole))])
    events = wire(Say(calls=calls, piece=23), True)
    closing = {mock_server.openai: 3, mock_server.anthropic: 2}.get(wire, 1)
    some = events[: chance.randint(0, len(events) - closing)]
    yield sse(some)
    yield sse([*some, {"error": {"message": "overloaded"}}, *events[len(some) :]])
    limits = {"openai": "length", "anthropic": "max_tokens", "responses": "max_output_tokens"}
    if limit := limits.get(wire.__name__):
        yield Say(calls=rest or calls, finish=limit)


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_reply_never_comes_to_a_batch(cases, model, kind):
    player, chance = model(kind), random.Random(kind)
    for id, text, catalog, calls in cases:
        required = catalog.get(calls[-1][0]).parameters.get("required")

        def play(request, catalog=catalog, calls=calls, required=required):
            offered = as_offered(request, catalog, calls)
            return chance.choice(
                list(damaged(getattr(mock_server, kind), offered, required, chance))
            )

        assert resolve(player, text, catalog, play) is None, id
