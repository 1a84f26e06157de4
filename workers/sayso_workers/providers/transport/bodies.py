"""Reading the body of a model server's reply, within the size cap and without repairing it."""

import asyncio
import codecs
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, suppress
from contextvars import ContextVar
from typing import Any, Protocol

import httpx
from httpx_sse import EventSource

from sayso_core import exact_json
from sayso_core.limits import Limits
from sayso_core.models.providers import ProviderError
from sayso_core.values import JsonObject
from sayso_workers.providers.transport import failures
from sayso_workers.providers.transport.server_messages import Sent

# Failover sets the cap for each call, so that it reaches through providers that wrap others.
REPLY_BYTES = ContextVar("reply_bytes", default=Limits.model_fields["reply_bytes"].default)
EVENT_STREAM = "text/event-stream"
# Replies are not compressed, so that the size cap bounds memory and a stream is not held back.
UNCOMPRESSED = {"accept-encoding": "identity"}

_ERROR_BYTES = 64 * 1024
_DRAIN_SECONDS = 0.1


class Response(Protocol):
    """A response of httpx, or of httpx2, which the vendors' SDKs use."""

    @property
    def status_code(self) -> int: ...

    @property
    def headers(self) -> Mapping[str, str]: ...

    def aiter_bytes(self) -> AsyncIterator[bytes]: ...


def is_stream(response: Response) -> bool:
    return EVENT_STREAM in response.headers.get("content-type", "")


async def chunks(response: Response, limit: int) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.aiter_bytes():
        if (size := size + len(chunk)) > limit:
            raise failures.too_large(limit)
        yield chunk


async def whole(response: Response, limit: int) -> bytes:
    return b"".join([chunk async for chunk in chunks(response, limit)])


async def error_body(response: Response) -> Any:
    """The body only refines the advice, so a broken or endless one must not hide the status."""
    with suppress(ValueError, ProviderError, TimeoutError, httpx.RequestError):
        async with asyncio.timeout(2):
            return exact_json.loads(await whole(response, _ERROR_BYTES))
    return None


def document(text: str | bytes, sent: Sent) -> JsonObject:
    """Return one JSON object from a server, or raise the error that it reports."""
    try:
        found = exact_json.loads(text if isinstance(text, str) else text.decode("utf-8-sig"))
    except ValueError:
        raise failures.unreadable() from None
    if not isinstance(found, dict):
        raise failures.unreadable()
    if found.get("error") or "error" in (found.get("type"), found.get("object")):
        raise failures.reported(found, sent)
    return found


class ServerEvents:
    """The JSON objects of an event stream."""

    def __init__(self, response: Response, sent: Sent) -> None:
        self._response, self._sent = response, sent
        self._data = self._read_data()

    def __aiter__(self) -> "ServerEvents":
        return self

    async def __anext__(self) -> JsonObject:
        if (data := await anext(self._data)) == "[DONE]":
            raise StopAsyncIteration
        return document(data, self._sent)

    async def drain(self) -> None:
        """The connection can be used again only if the body is read to its end."""
        with suppress(TimeoutError, ValueError, ProviderError, httpx.RequestError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                await anext(self._data, None)

    async def aclose(self) -> None:
        await self._data.aclose()

    async def _read_data(self) -> AsyncGenerator[str]:
        async with aclosing(self._valid_utf8()) as content:
            stream = httpx.Response(200, headers={"content-type": EVENT_STREAM}, content=content)
            async for event in EventSource(stream).aiter_sse():
                if event.event == "error":
                    with suppress(ValueError):
                        raise failures.reported(exact_json.loads(event.data), self._sent)
                    raise failures.reported(None, self._sent)
                if data := event.data.strip():
                    yield data

    async def _valid_utf8(self) -> AsyncGenerator[bytes]:
        decoder = codecs.getincrementaldecoder("utf-8-sig")()  # httpx would replace a bad byte.
        async for chunk in chunks(self._response, REPLY_BYTES.get()):
            yield decoder.decode(chunk).encode()
        yield b"\n\n"  # Some servers leave their last event open.
