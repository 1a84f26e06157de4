"""MCP on stdin and stdout. This process is a client of a running server."""

import asyncio
import io
import sys

import anyio
from mcp.server.stdio import stdio_server

from sayso.server.mcp.sdk import keep_numbers, server_for
from sayso.server.mcp.tools import Tools
from sayso_producers.client import AsyncClient


class _Messages(io.TextIOWrapper):
    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return keep_numbers(super().readline(size))


def serve(url: str, token: str) -> None:
    """Serve until the MCP client hangs up."""
    asyncio.run(_serve(url, token))


async def _serve(url: str, token: str) -> None:
    async with AsyncClient(url, token) as client:
        await client.catalog()  # A wrong address or token is reported at once.
        server = server_for(Tools(client, url.strip().rstrip("/")))
        messages = anyio.wrap_file(_Messages(sys.stdin.buffer, "utf-8", "replace"))
        async with stdio_server(messages) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
