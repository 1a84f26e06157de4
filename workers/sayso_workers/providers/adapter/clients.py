"""HTTP clients for the vendors' SDKs, whose every request passes through an Exchange."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, suppress
from functools import partial
from operator import attrgetter
from typing import Any

import httpx
import httpx2
from pydantic_ai.models import Model
from pydantic_ai.models.wrapper import WrapperModel

from sayso_workers.providers.adapter.exchange import guarded_client, in_exchange
from sayso_workers.providers.transport.bodies import UNCOMPRESSED, Response
from sayso_workers.providers.transport.connections import Connections
from sayso_workers.providers.transport.endpoint import Endpoint

# An SDK is given these in place of the real address and key, which the Endpoint supplies.
PLACEHOLDER_URL = "https://model.invalid"
PLACEHOLDER_KEY = "not-set"

# An SDK adds other headers from the environment, and those are meant for its vendor alone.
_PROTOCOL_HEADERS = ("accept", "content-type", "user-agent", "anthropic-version", "anthropic-beta")
# These are the places where each SDK keeps its HTTP client.
_OWN_CLIENTS = (
    "client._client",  # OpenAI, Anthropic, Groq
    "client._api_client._async_httpx_client",  # Google
    "client.sdk_configuration.async_client",  # Mistral
    "client._http_client",  # TypeSafe
    "client",
)


def endpoint_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    """The client sends to the endpoint's address, with the endpoint's key."""

    def send(request: httpx2.Request) -> AbstractAsyncContextManager[Response]:
        headers = {k: v for k, v in request.headers.items() if k in _PROTOCOL_HEADERS}
        return endpoint.post(request.url.path, headers, content=request.content)

    return guarded_client(send, lambda: endpoint.credentials)


def pooled_client(connections: Connections) -> httpx2.AsyncClient:
    """The client sends to the SDK's address, with the SDK's key."""

    def send(request: httpx2.Request) -> AbstractAsyncContextManager[Response]:
        url, headers = httpx.URL(str(request.url)), dict(request.headers) | UNCOMPRESSED
        return connections.stream(request.method, url, headers=headers, content=request.content)

    return guarded_client(send)


def guard_own_client(model: Model) -> None:
    """Make the client of an app's own model pass Sayso's calls through an Exchange.

    The library has no public way to reach that client. The app's other calls are left alone.
    """
    while isinstance(model, WrapperModel):
        model = model.wrapped
    for path in _OWN_CLIENTS:
        with suppress(AttributeError):
            client = attrgetter(path)(model)
            if isinstance(client, httpx2.AsyncClient | httpx.AsyncClient):
                if "send" not in vars(client):
                    vars(client)["send"] = partial(_send_guarded, client.send)
                return


async def _send_guarded(own_send: Any, request: Any, *, stream: bool = False, **how: Any) -> Any:
    if not in_exchange():
        return await own_send(request, stream=stream, **how)

    @asynccontextmanager
    async def send(_: httpx2.Request) -> AsyncIterator[Response]:
        request.headers.update(UNCOMPRESSED)
        response = await own_send(request, **how | {"stream": True, "follow_redirects": False})
        async with aclosing(response):
            yield response

    copy = httpx2.Request(
        request.method, str(request.url), headers=request.headers.raw, content=await request.aread()
    )
    return await guarded_client(send).send(copy, stream=stream)
