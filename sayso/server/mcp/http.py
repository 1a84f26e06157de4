"""One MCP request over HTTP. Nothing is kept between requests, so any server can take the next."""

from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from sayso.server.mcp.sdk import keep_numbers, server_for
from sayso.server.mcp.tools import Tools
from sayso_producers.client import AsyncClient
from sayso_producers.declaring import Request
from sayso_producers.local import AsyncLocalChannel


class RateLimitedChannel(AsyncLocalChannel):
    """A caller from outside has the same rate of submits here as on the other routes."""

    async def send(self, request: Request) -> Any:
        if request.operation.starts_run:
            self._service.admission.check_rate(self._principal)
        return await super().send(request)


class McpResponse(Response):
    """The SDK answers a body that Sayso has already read and checked."""

    def __init__(self, client: AsyncClient, console_url: str, body: bytes) -> None:
        super().__init__()
        self._tools, self._request_body = Tools(client, console_url), body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = keep_numbers(self._request_body.decode()).encode()
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_body() -> Message:
            return unread.pop() if unread else await receive()

        server = server_for(self._tools)
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive_body, send)
