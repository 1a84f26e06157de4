"""The channels that reach a server with httpx. What they send, and when again, is in `wire`."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, closing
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
    is_https = url.startswith("https:")
    verify = ssl.create_default_context() if is_https else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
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
        self._wire, self._options = wire, _options(wire.url)
        self._idle: list[httpx.AsyncClient] = []
        self._loop: asyncio.AbstractEventLoop | None = None

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[httpx.AsyncClient]:
        """Lend each request a client of its own.

        A shared client scans all of its connections at every step, so a hundred waiting calls
        would each cost seven times the CPU.
        """
        if self._loop is not asyncio.get_running_loop():  # Connections belong to one loop.
            self._loop, self._idle = asyncio.get_running_loop(), []
        idle = self._idle
        http = idle.pop() if idle else httpx.AsyncClient(**self._options)
        try:
            yield http
        finally:
            if self._wire.closed:
                await http.aclose()
            else:
                idle.append(http)

    async def send(self, request: Request) -> Any:
        message, retries = self._wire.encode(request), Retries(self._wire)
        while True:
            try:
                async with self._http() as http:
                    return self._wire.decode(request, await http.send(message))
            except _FAILURES as error:
                await asyncio.sleep(retries.pause_after(error))

    async def events(self, request: Request) -> AsyncIterator[Event]:
        cursor = EventCursor(self._wire, request)
        while not cursor.ended:
            try:
                async with (
                    self._http() as http,
                    aclosing(await http.send(cursor.resume(), stream=True)) as response,
                ):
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
        while self._idle and self._loop is asyncio.get_running_loop():
            await self._idle.pop().aclose()
