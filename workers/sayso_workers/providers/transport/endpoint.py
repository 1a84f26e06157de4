"""One model server, with its address and its key."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from typing import Any

import httpx

from sayso_core import exact_json
from sayso_core.values import JsonObject
from sayso_workers.providers.transport import bodies, failures
from sayso_workers.providers.transport.addresses import checked_url, checked_variable, read_key
from sayso_workers.providers.transport.connections import Connections
from sayso_workers.providers.transport.server_messages import Sent


class Endpoint:
    def __init__(
        self,
        base_url: str,
        *,
        api_key_env: str | None,
        allow_http: bool,
        key_headers: Sequence[str] = ("authorization",),
    ) -> None:
        self.url = checked_url(base_url, allow_http=allow_http)
        self._variable = checked_variable(api_key_env)
        self._key_headers = key_headers
        self._credentials: dict[str, str] | None = None
        self._connections = Connections()

    def start(self, http: httpx.AsyncClient | None = None) -> None:
        self._credentials = self._read_credentials()
        self._connections.start(http)

    async def aclose(self) -> None:
        await self._connections.aclose()

    @property
    def credentials(self) -> dict[str, str]:
        """The headers that carry the key, which is read at the start or at the first call."""
        if self._credentials is None:
            self._credentials = self._read_credentials()
        return self._credentials

    def post(
        self, path: str, headers: dict[str, str], **request: Any
    ) -> AbstractAsyncContextManager[httpx.Response]:
        url = self.url.copy_with(path=self.url.path.rstrip("/") + path) if path else self.url
        headers = headers | bodies.UNCOMPRESSED | self.credentials
        return self._connections.stream("POST", url, headers=headers, **request)

    async def exchange(self, body: JsonObject, read: Callable[[JsonObject], bool]) -> bool:
        """Give `read` the reply, or each event until it returns True. Say whether it streamed."""
        async with self._successful("", json=body) as (response, sent):
            if not bodies.is_stream(response):
                read(bodies.document(await bodies.whole(response, bodies.REPLY_BYTES.get()), sent))
                return False
            async with aclosing(bodies.ServerEvents(response, sent)) as events:
                async for event in events:
                    if read(event):
                        break
                await events.drain()
            return True

    async def fetch(self, path: str, limit: int, **request: Any) -> bytes:
        """Post `json`, or a form of `data` and `files`, and return the whole reply."""
        async with self._successful(path, **request) as (response, sent):
            body = await bodies.whole(response, limit)
            if body.startswith(b'{"') and b'"error"' in body:
                bodies.document(body, sent)  # This raises an error that came under status 200.
            return body

    @asynccontextmanager
    async def _successful(
        self, path: str, json: JsonObject | None = None, **request: Any
    ) -> AsyncIterator[tuple[httpx.Response, Sent]]:
        headers = {}
        if json is not None:
            request["content"] = exact_json.dumps(json).encode()
            headers["content-type"] = "application/json"
        sent = Sent(self.credentials, request.get("content", b""))
        try:
            async with self.post(path, headers, **request) as response:
                if not response.is_success:
                    body = await bodies.error_body(response)
                    raise failures.reported(body, sent, response.status_code, response.headers)
                yield response, sent
        except ValueError:  # The reply is not UTF-8, or has a shape that the reader refuses.
            raise failures.unreadable() from None

    def _read_credentials(self) -> dict[str, str]:
        if not self._variable:
            return {}
        key = read_key(self._variable)
        return {h: f"Bearer {key}" if h == "authorization" else key for h in self._key_headers}


class RemoteModel:
    """A model behind an endpoint. It does nothing until it is started or first called."""

    def __init__(self, endpoint: Endpoint, model: str = "") -> None:
        self._endpoint = endpoint
        self.model = model
        self.name = f"{endpoint.url} {model}"  # Workers that agree on the name share its limits.

    def start(self, http: httpx.AsyncClient | None = None) -> None:
        self._endpoint.start(http)

    async def aclose(self) -> None:
        await self._endpoint.aclose()
