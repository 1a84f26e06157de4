"""An asyncio channel to a server.

aiohttp, because httpx's pool slows with each open connection, and its requests cost several
times as much.
"""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from yarl import URL

from sayso_core.errors import SaysoError
from sayso_core.state.events import Event
from sayso_producers.calls import Request
from sayso_producers.wire import Attempts, EventReader, Message, Wire

_KEEP_ALIVE = 4  # seconds; by default uvicorn hangs up after 5


class AsyncHttpChannel:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._session: aiohttp.ClientSession | None = None
        self._loop: asyncio.AbstractEventLoop | None = None  # the one that the session works on

    async def send(self, request: Request) -> Any:
        message, attempts = self._wire.encode(request), Attempts(self._wire)
        while True:
            try:
                async with await self._open(message) as response:
                    return self._wire.decode(request, await response.read())
            except (SaysoError, aiohttp.ClientError, TimeoutError) as error:
                await asyncio.sleep(attempts.pause_after(error))

    async def events(self, request: Request) -> AsyncIterator[Event]:
        reader = EventReader(self._wire, request)
        while not reader.ended:
            try:
                async with await self._open(reader.resume()) as response:
                    reader.begin(response.status, response.headers)
                    async for chunk in response.content.iter_any():
                        for event in reader.read(chunk):
                            yield event
                reader.finish()
            except (SaysoError, aiohttp.ClientError, TimeoutError) as error:
                await asyncio.sleep(reader.attempts.pause_after(error))

    async def aclose(self) -> None:
        self._wire.close()
        if self._session:
            await self._session.close()

    async def _open(self, message: Message) -> aiohttp.ClientResponse:
        if self._session is None or self._loop is not asyncio.get_running_loop():
            self._loop = asyncio.get_running_loop()
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE),
                cookie_jar=aiohttp.DummyCookieJar(),
            )
        response = await self._session.request(
            message.method,
            URL(self._wire.origin + message.target, encoded=True),
            data=message.body,
            headers=message.headers,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(sock_connect=message.timeout, sock_read=message.timeout),
        )
        if response.status >= 300:
            raise self._wire.refusal(response.status, response.headers, await response.read())
        return response
