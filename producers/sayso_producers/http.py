"""The channels that reach a server with httpx. What they send, and when again, is in `wire`."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from typing import Any

import httpx
from httpx_sse import EventSource

from sayso_core.errors import SaysoError
from sayso_core.state.events import Event
from sayso_producers.declaring import Request
from sayso_producers.wire import EventCursor, Retries, Wire

_FAILURES = (SaysoError, httpx.HTTPError)


def _options(url: str) -> dict[str, Any]:
    # Each waiting call holds a connection. By default, uvicorn closes an idle one after 5 s.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=4)
    # Loading the system's certificates takes a while, and plain HTTP does not need them.
    verify = url.startswith("https:") and ssl.create_default_context()
    return {"limits": limits, "verify": verify, "trust_env": False}


class HttpChannel:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._http = httpx.Client(**_options(wire.url))

    def send(self, request: Request) -> Any:
        message, retries = self._wire.encode(request), Retries(self._wire)
        while True:
            try:
                return self._wire.decode(request, self._http.send(message))
            except _FAILURES as error:
                time.sleep(retries.pause_after(error))

    def events(self, request: Request) -> Iterator[Event]:
        cursor = EventCursor(self._wire, request)
        while not cursor.ended:
            try:
                with closing(self._http.send(cursor.resume(), stream=True)) as response:
                    if not response.is_success:
                        response.read()
                    if cursor.begin(response):
                        for sent in EventSource(response).iter_sse():
                            yield from cursor.read(sent)
                cursor.finish()
            except _FAILURES as error:
                time.sleep(cursor.retries.pause_after(error))

    def close(self) -> None:
        self._wire.close()
        self._http.close()


class AsyncHttpChannel:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._client: httpx.AsyncClient | None = None
        self._loop: asyncio.AbstractEventLoop | None = None

    @property
    def _http(self) -> httpx.AsyncClient:
        """Connections belong to one event loop, so a new loop gets a new pool."""
        if self._client is None or self._loop is not asyncio.get_running_loop():
            self._loop = asyncio.get_running_loop()
            self._client = httpx.AsyncClient(**_options(self._wire.url))
        return self._client

    async def send(self, request: Request) -> Any:
        message, retries = self._wire.encode(request), Retries(self._wire)
        while True:
            try:
                return self._wire.decode(request, await self._http.send(message))
            except _FAILURES as error:
                await asyncio.sleep(retries.pause_after(error))

    async def events(self, request: Request) -> AsyncIterator[Event]:
        cursor = EventCursor(self._wire, request)
        while not cursor.ended:
            try:
                response = await self._http.send(cursor.resume(), stream=True)
                async with aclosing(response):
                    if not response.is_success:
                        await response.aread()
                    if cursor.begin(response):
                        async for sent in EventSource(response).aiter_sse():
                            for event in cursor.read(sent):
                                yield event
                cursor.finish()
            except _FAILURES as error:
                await asyncio.sleep(cursor.retries.pause_after(error))

    async def aclose(self) -> None:
        self._wire.close()
        if self._client and self._loop is asyncio.get_running_loop():
            await self._client.aclose()
