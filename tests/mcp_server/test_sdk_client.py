import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from sayso.server.mcp.listing import tool_name
from tests.support.http import Site
from tests.support.shop import record, set_email

SAYSO_MCP = ["-m", "sayso", "mcp"]


@asynccontextmanager
async def connect(transport, site, token):
    if transport == "stdio":
        settings = os.environ | {"SAYSO_URL": site.url, "SAYSO_TOKEN": token}
        printed = subprocess.check_output([sys.executable, *SAYSO_MCP, "--config"], env=settings)
        config = json.loads(printed)["mcpServers"]["sayso"]
        config["env"] |= {"PATH": "", "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        async with Client(StdioServerParameters(**config)) as client:
            yield client
    else:
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
            Client(streamable_http_client(f"{site.url}/mcp", http_client=http)) as client,
        ):
            yield client


@pytest.mark.parametrize(("transport", "backend"), [("stdio", "embedded"), ("http", "fleet")])
def test_a_real_client_reads_proposes_and_follows_but_cannot_approve(shop, transport):
    shop.sql('CREATE TABLE "Order Notes" (id integer PRIMARY KEY)')
    app = shop.app()
    app.expose("Order Notes")
    app.action(record, name="sayso_check_run")
    site = Site(shop.start(app))

    async def converse():
        # The token has every scope, and is a person's.
        async with connect(transport, site, site.token("ana")) as client:

            async def use(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                answer = json.loads(result.content[0].text)
                assert result.is_error == ("error" in answer)
                return answer

            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            for tool in tools.values():
                jsonschema.Draft202012Validator.check_schema(tool.input_schema)
            assert not tools["sayso_propose"].annotations.read_only_hint

            found = await use("find_customer", where=[{"column": "id", "op": "eq", "value": 5}])
            assert found["result"]["records"][0]["email"] == "c5@shop.example"
            assert "TAX" not in str(found)
            renamed = tool_name("find_Order Notes")
            assert (await use(renamed))["state"] == "answered"

            proposed = await use("update_customer", **set_email(5, "a@b.example").arguments)
            id = proposed["run_id"]
            assert (proposed["state"], proposed["url"]) == ("parked", f"{site.url}/#/runs/{id}")
            assert proposed["review"]["changes"][0]["after"] == {"email": "a@b.example"}
            assert (await use("approve", run_id=id))["error"]["code"] == "unknown_action"
            assert "verdict" in str(await use("sayso_check_run", run_id=id, verdict="approve"))
            assert (await use("sayso_check_run", run_id=id))["state"] == "parked"
            assert shop.email(5) == "c5@shop.example"

            bo = app.client("bo")
            bo.approve(bo.get(id))
            assert (await use("sayso_check_run", run_id=id, wait=25))["state"] == "executed"
            assert shop.email(5) == "a@b.example"

            batch = await use("sayso_propose", actions=[{"name": "record"}] * 2, intent="Twice.")
            assert len(batch["review"]["actions"]) == 2
            assert bo.get(batch["run_id"]).review.intent == "Twice."
            assert "amount" in (await use("refund", order=1))["error"]["message"]
            bo.halt("Drill.")
            assert (await use("record"))["error"]["code"] == "halted"

    try:
        asyncio.run(converse())
    finally:
        site.close()


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_token_that_cannot_submit_is_told_so_at_the_start(site):
    settings = os.environ | {"SAYSO_URL": site.url, "SAYSO_TOKEN": site.token("ana", ["read"])}
    done = subprocess.run(
        [sys.executable, *SAYSO_MCP], env=settings, input="", capture_output=True, text=True
    )
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert "agents:submit" in done.stderr
    assert "Traceback" not in done.stderr
