"""HTTP connections for many calls at once."""

import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

_KEEP_ALIVE = 30


class Connections:
    """Lends each call a client of its own, with one kept-alive connection.

    httpx's pool walks all of its connections at every request, once more for each idle one, so
    a single client with a thousand of them keeps the event loop busy with that alone.
    """

    def __init__(self, *, proxies: bool) -> None:
        self._proxies = proxies
        self._tls = httpx.create_ssl_context()  # slow to build and large, so there is one
        self._idle: deque[tuple[float, httpx.AsyncClient]] = deque()
        self._closed = False

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[httpx.AsyncClient]:
        while self._idle and self._idle[0][0] < time.monotonic() - _KEEP_ALIVE:
            await self._idle.popleft()[1].aclose()
        client = self._idle.pop()[1] if self._idle else self._new_client()
        try:
            yield client
        finally:
            if self._closed:
                await client.aclose()
            else:
                self._idle.append((time.monotonic(), client))

    def _new_client(self) -> httpx.AsyncClient:
        limits = httpx.Limits(max_keepalive_connections=1, keepalive_expiry=_KEEP_ALIVE)
        return httpx.AsyncClient(verify=self._tls, trust_env=self._proxies, limits=limits)

    async def aclose(self) -> None:
        self._closed = True
        while self._idle:
            await self._idle.pop()[1].aclose()
