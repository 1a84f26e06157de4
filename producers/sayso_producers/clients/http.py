"""A client's channel to a server, over HTTP."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from itertools import count
from typing import Any

import httpx
from httpx_sse import EventSource
from pydantic import TypeAdapter

from sayso_core.errors import SaysoError, Unavailable
from sayso_core.events import Event
from sayso_producers.clients.calls import Request
from sayso_producers.clients.wire import Message, Wire

_EVENT = TypeAdapter(Event)


def _request(http: httpx.Client | httpx.AsyncClient, message: Message) -> httpx.Request:
    return http.build_request(
        message.method,
        message.url,
        content=message.body,
        timeout=message.timeout,
        headers=[(name.encode(), value) for name, value in message.headers.items()],
    )


def _check(wire: Wire, response: httpx.Response) -> None:
    if not response.is_success:
        raise wire.refusal(
            response.status_code, response.headers.get("retry-after"), response.content
        )


class HttpChannel:
    def __init__(self, wire: Wire) -> None:
        self._wire, self._http = wire, httpx.Client(limits=httpx.Limits(max_connections=None))

    def send(self, request: Request) -> Any:
        wire, message = self._wire, self._wire.encode(request)
        for failures in count(1):
            try:
                response = self._http.send(_request(self._http, message))
                _check(wire, response)
                return wire.decode(request, response.content)
            except httpx.TransportError as error:
                time.sleep(wire.pause_after(wire.unreachable(error), failures))
            except SaysoError as error:
                time.sleep(wire.pause_after(error, failures))

    def events(self, request: Request) -> Iterator[Event]:
        wire, after, failures = self._wire, request.arguments["after"], 0
        while True:
            try:
                response = self._http.send(
                    _request(self._http, wire.encode(request, after=after)), stream=True
                )
                try:
                    if response.status_code != 200:
                        response.read()
                        return _check(wire, response)
                    for sent in EventSource(response).iter_sse():
                        if sent.data:
                            after, failures = after + 1, 0
                            yield _EVENT.validate_json(sent.data)
                finally:
                    response.close()
            except httpx.TransportError as error:
                time.sleep(wire.pause_after(wire.unreachable(error), failures := failures + 1))
            except Unavailable as error:
                time.sleep(wire.pause_after(error, failures := failures + 1))

    def close(self) -> None:
        self._http.close()


class AsyncHttpChannel:
    def __init__(self, wire: Wire) -> None:
        self._wire, self._http = wire, httpx.AsyncClient(limits=httpx.Limits(max_connections=None))

    async def send(self, request: Request) -> Any:
        wire, message = self._wire, self._wire.encode(request)
        for failures in count(1):
            try:
                response = await self._http.send(_request(self._http, message))
                _check(wire, response)
                return wire.decode(request, response.content)
            except httpx.TransportError as error:
                await asyncio.sleep(wire.pause_after(wire.unreachable(error), failures))
            except SaysoError as error:
                await asyncio.sleep(wire.pause_after(error, failures))

    async def events(self, request: Request) -> AsyncIterator[Event]:
        wire, after, failures = self._wire, request.arguments["after"], 0
        while True:
            try:
                response = await self._http.send(
                    _request(self._http, wire.encode(request, after=after)), stream=True
                )
                try:
                    if response.status_code != 200:
                        await response.aread()
                        _check(wire, response)
                        return
                    async for sent in EventSource(response).aiter_sse():
                        if sent.data:
                            after, failures = after + 1, 0
                            yield _EVENT.validate_json(sent.data)
                finally:
                    await response.aclose()
            except httpx.TransportError as error:
                await asyncio.sleep(
                    wire.pause_after(wire.unreachable(error), failures := failures + 1)
                )
            except Unavailable as error:
                await asyncio.sleep(wire.pause_after(error, failures := failures + 1))

    async def aclose(self) -> None:
        await self._http.aclose()
