"""HTTP connections for many calls at once."""

import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import httpx

from sayso_workers.providers.transport import failures
from sayso_workers.providers.transport.addresses import is_loopback

_KEEP_ALIVE = 30
_TIMEOUT = httpx.Timeout(None, connect=10)  # The caller's deadline covers the rest.
_tls_context = cache(httpx.create_ssl_context)  # It is large and slow to build.


class Connections:
    """Sends each request through the app's client, or else through a client of its own.

    httpx's pool walks all of its connections at every request, once more for each idle one, so
    a single client with a thousand of them keeps the event loop busy with that alone. Each call
    in flight therefore gets a client with one kept-alive connection.
    """

    def __init__(self) -> None:
        self._app_client: httpx.AsyncClient | None = None
        # Clients for loopback addresses are kept apart, because they must not use a proxy.
        self._idle: defaultdict[bool, deque[tuple[float, httpx.AsyncClient]]] = defaultdict(deque)

    def start(self, http: httpx.AsyncClient | None) -> None:
        self._app_client = http
        _tls_context()

    async def aclose(self) -> None:
        pools, self._idle, self._app_client = self._idle, defaultdict(deque), None
        for idle in pools.values():
            while idle:
                await idle.pop()[1].aclose()

    @asynccontextmanager
    async def stream(
        self, method: str, url: httpx.URL, **request: Any
    ) -> AsyncIterator[httpx.Response]:
        """A redirect is never followed, since the key would go with it."""
        try:
            async with (
                self._client(is_loopback(url)) as client,
                client.stream(
                    method, url, timeout=_TIMEOUT, follow_redirects=False, **request
                ) as response,
            ):
                yield response
        except httpx.RequestError as error:
            raise failures.disconnected(url.netloc.decode(), error) from None

    @asynccontextmanager
    async def _client(self, loopback: bool) -> AsyncIterator[httpx.AsyncClient]:
        if self._app_client:
            yield self._app_client
            return
        idle = self._idle[loopback]
        while idle and idle[0][0] < time.monotonic() - _KEEP_ALIVE:
            await idle.popleft()[1].aclose()
        client = idle.pop()[1] if idle else _new_client(loopback)
        try:
            yield client
        finally:
            if idle is self._idle.get(loopback):
                idle.append((time.monotonic(), client))
            else:  # The pool was closed during the call.
                await client.aclose()


def _new_client(loopback: bool) -> httpx.AsyncClient:
    limits = httpx.Limits(max_keepalive_connections=1, keepalive_expiry=_KEEP_ALIVE)
    return httpx.AsyncClient(verify=_tls_context(), trust_env=not loopback, limits=limits)
