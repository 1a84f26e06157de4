"""Real table actions through each provider's mapping, on a mock server."""

import json

import jsonschema
import pytest

from sayso_workers.providers.anthropic import Anthropic
from sayso_workers.providers.http import HttpProvider
from sayso_workers.providers.openai import OpenAI
from sayso_workers.providers.tools.schemas import is_strict
from tests.agents.support import commit, start
from tests.providers.mock_server import MockServer, Say

PROVIDERS = {
    "openai": lambda url: OpenAI("mock", base_url=f"{url}/v1"),
    "strict": lambda url: OpenAI("mock", base_url=f"{url}/v1", strict=True),
    "anthropic": lambda url: Anthropic("mock", base_url=f"{url}/v1"),
    "http": lambda url: HttpProvider(f"{url}/plan"),
}


def where(column, op, value):
    return [{"column": column, "op": op, "value": value}]


LOOK = [("find_customer", {"where": where("id", "in", [1, 2]), "order_by": ["-id"]})]
WRITE = [
    ("update_customer", {"where": where("id", "eq", 1), "set": {"email": "a@b.example"}}),
    ("update_customer", {"where": where("id", "eq", 2), "set": {"password": None}}),
    ("update_orders", {"where": where("total", "lt", 150.5), "set": {"refunded": 0.1}}),
    ("create_customer", {"values": {"name": "[1]", "email": "n@b.example"}}),
    ("delete_customer", {"where": where("name", "contains", "5")}),
]


def schemas_in(body):
    tools = [tool.get("function", tool) for tool in body.get("tools") or body["catalog"]]
    return {tool["name"]: tool.get("parameters") or tool["input_schema"] for tool in tools}


def playing(calls, kind):
    def play(request):
        schemas = schemas_in(request.json)
        assert "tax_id" not in str(schemas)
        for schema in schemas.values():
            jsonschema.Draft202012Validator.check_schema(schema)
            assert not schema.keys() & {"anyOf", "oneOf", "allOf"}  # vendors refuse them at the top
            assert kind != "strict" or is_strict(schema)
        sent = [(n, strictly(a, schemas[n]) if kind == "strict" else a) for n, a in calls]
        for name, arguments in sent:
            jsonschema.validate(arguments, schemas[name])
        return Say(calls=sent)

    return play


def strictly(value, schema):
    """As a model writes it in strict mode: null for what is left out, and JSON text if asked."""
    if value is None:
        return None
    schema = schema.get("anyOf", [schema])[0]
    if schema.get("description", "").startswith("JSON text"):
        return json.dumps(value)
    if isinstance(value, dict):
        return {
            name: strictly(value.get(name), item) for name, item in schema["properties"].items()
        }
    return [strictly(item, schema["items"]) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("kind", PROVIDERS)
@pytest.mark.parametrize("backend", ["embedded"])
def test_table_actions_go_out_as_valid_schemas_and_come_back_as_the_right_batch(shop, kind):
    shop.sql("UPDATE customer SET password = 'old-secret' WHERE id < 3")
    with MockServer() as server:
        server.play(playing(LOOK, kind), playing(WRITE, kind))
        client = start(shop, PROVIDERS[kind](server.url))
        run = client.ask("tidy all the customers and orders")
    assert commit(client, run).state == "executed"
    sent = server.requests[1].content
    assert b"c2@shop.example" in sent
    assert b"TAX-" not in sent
    assert b"old-secret" not in sent
    assert shop.sql(
        "SELECT name, email, password FROM customer WHERE id NOT IN (3, 4) ORDER BY id"
    ) == [
        ("Customer 1", "a@b.example", "old-secret"),
        ("Customer 2", "c2@shop.example", None),
        ("[1]", "n@b.example", None),
    ]
    assert [float(amount) for (amount,) in shop.sql("SELECT max(refunded) FROM orders")] == [0.1]
