"""One model server: its address, its key, and the reading of its replies."""

import asyncio
import codecs
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    aclosing,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from contextvars import ContextVar
from typing import Any

import httpx
from httpx_sse import EventSource

from sayso_core import exact_json
from sayso_core.limits import Limits
from sayso_core.models.providers import ProviderError
from sayso_core.values import JsonObject
from sayso_workers.providers import failures
from sayso_workers.providers.addresses import checked_url, checked_variable, is_loopback, read_key
from sayso_workers.providers.connections import Connections

# Failover sets it for the call in hand, so that it reaches through providers that wrap others.
REPLY_BYTES = ContextVar("reply_bytes", default=Limits.model_fields["reply_bytes"].default)

_ERROR_BYTES = 64 * 1024
_TIMEOUT = httpx.Timeout(None, connect=10)  # the caller's one deadline covers the rest
_LINGER = 0.1
_EVENT_STREAM = "text/event-stream"


class Endpoint:
    def __init__(
        self,
        base_url: str,
        *,
        api_key_env: str | None,
        allow_http: bool,
        key_header: str = "authorization",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.url = checked_url(base_url, allow_http=allow_http)
        self._variable = checked_variable(api_key_env)
        self._key_header = key_header
        # Uncompressed, so that the size cap bounds memory and a stream is not held back.
        self._headers = {"accept-encoding": "identity", **(headers or {})}
        self._connections: Connections | None = None
        self._borrow: Callable[[], AbstractAsyncContextManager[httpx.AsyncClient]] | None = None

    def start(self, http: httpx.AsyncClient | None = None) -> None:
        if self._variable:
            scheme = "Bearer " if self._key_header == "authorization" else ""
            self._headers[self._key_header] = scheme + read_key(self._variable)
        if http is not None:
            self._borrow = lambda: nullcontext(http)
        else:
            self._connections = self._connections or Connections(proxies=not is_loopback(self.url))
            self._borrow = self._connections.borrow

    async def aclose(self) -> None:
        connections, self._connections, self._borrow = self._connections, None, None
        if connections:
            await connections.aclose()

    async def exchange(
        self, path: str, body: JsonObject, read: Callable[[JsonObject], bool | None]
    ) -> bool:
        """Give `read` the reply, or each event until it returns True. Say whether it streamed."""
        async with self._post(path, json=body) as response:
            if _EVENT_STREAM not in response.headers.get("content-type", ""):
                read(document(await _whole(response, REPLY_BYTES.get())))
                return False
            async with aclosing(_events(response)) as events:
                async for data in events:
                    if data == "[DONE]" or read(document(data)):
                        break
                # The connection can be used again only if the body is read to its end.
                with suppress(TimeoutError, httpx.RequestError):
                    async with asyncio.timeout(_LINGER):
                        await anext(events, None)
            return True

    async def fetch(self, path: str, limit: int, **request: Any) -> bytes:
        """Post `json`, or a form of `data` and `files`, and return the whole reply."""
        async with self._post(path, **request) as response:
            return await _whole(response, limit)

    @asynccontextmanager
    async def _post(
        self, path: str, json: JsonObject | None = None, **request: Any
    ) -> AsyncIterator[httpx.Response]:
        if self._borrow is None:
            self.start()
        assert self._borrow
        url = self.url.copy_with(path=self.url.path.rstrip("/") + path) if path else self.url
        headers = self._headers
        if json is not None:
            request["content"] = exact_json.dumps(json).encode()
            headers = {**headers, "content-type": "application/json"}
        try:
            async with (
                self._borrow() as client,
                client.stream(
                    "POST",
                    url,
                    headers=headers,
                    timeout=_TIMEOUT,
                    follow_redirects=False,
                    **request,
                ) as response,
            ):
                if not response.is_success:
                    body = await _error_body(response)
                    raise failures.reported(body, response.status_code, response.headers)
                yield response
        except httpx.RequestError as error:
            raise ProviderError(
                f"The connection to the model server at {url.netloc.decode()} failed "
                f"({type(error).__name__}). Check `base_url`, and that the server is running.",
                retryable=True,
            ) from None
        except ValueError:  # bad UTF-8 or JSON, or not the shape that the reader validates
            raise failures.unreadable() from None


def document(text: str | bytes) -> JsonObject:
    """One JSON object from a server, unless it reports an error."""
    try:
        found = exact_json.loads(text if isinstance(text, str) else text.decode("utf-8-sig"))
    except ValueError:
        raise failures.unreadable() from None
    if not isinstance(found, dict):
        raise failures.unreadable()
    if found.get("error") or "error" in (found.get("type"), found.get("object")):
        raise failures.reported(found)
    return found


async def _capped(response: httpx.Response, limit: int) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.aiter_bytes():
        if (size := size + len(chunk)) > limit:
            raise ProviderError(
                f"The model server's reply is larger than {limit} bytes, so none of it was used. "
                "`reply_bytes` sets that limit."
            )
        yield chunk


async def _whole(response: httpx.Response, limit: int) -> bytes:
    return b"".join([chunk async for chunk in _capped(response, limit)])


async def _error_body(response: httpx.Response) -> Any:
    """It only refines the advice, so a broken or endless one must not hide the status."""
    with suppress(ValueError, ProviderError, TimeoutError, httpx.RequestError):
        async with asyncio.timeout(2):
            return exact_json.loads((await _whole(response, _ERROR_BYTES)).decode())
    return None


async def _events(response: httpx.Response) -> AsyncGenerator[str]:
    async def checked() -> AsyncIterator[bytes]:
        utf8 = codecs.getincrementaldecoder("utf-8-sig")()  # httpx would replace a bad byte
        async for chunk in _capped(response, REPLY_BYTES.get()):
            yield utf8.decode(chunk).encode()
        yield b"\n\n"  # some servers leave their last event open

    stream = httpx.Response(200, headers={"content-type": _EVENT_STREAM}, content=checked())
    async for event in EventSource(stream).aiter_sse():
        if event.event == "error":
            with suppress(ValueError):
                raise failures.reported(exact_json.loads(event.data))
            raise failures.reported(None)
        if data := event.data.strip():
            yield data


class Remote:
    """A model behind an endpoint. It does nothing until it is started or first called."""

    def __init__(self, endpoint: Endpoint, model: str = "") -> None:
        self._endpoint = endpoint
        self.model = model
        self.name = f"{endpoint.url} {model}"  # workers that agree on it share its limits

    def start(self, http: httpx.AsyncClient | None = None) -> None:
        self._endpoint.start(http)

    async def aclose(self) -> None:
        await self._endpoint.aclose()
