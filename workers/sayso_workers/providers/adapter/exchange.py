"""The HTTP traffic of one model call, which passes through Sayso on its way to the library.

This is where the size cap, the refusal of redirects and the checks on replies apply.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    aclosing,
    asynccontextmanager,
    contextmanager,
)
from contextvars import ContextVar

import httpx
import httpx2

from sayso_core import exact_json
from sayso_core.models.providers import ProviderError
from sayso_core.values import JsonObject
from sayso_workers.providers.adapter.reply_checks import ReplyCheck, check_for
from sayso_workers.providers.transport import bodies, failures
from sayso_workers.providers.transport.server_messages import Sent

Send = Callable[[httpx2.Request], AbstractAsyncContextManager[bodies.Response]]

_CURRENT: ContextVar["HttpExchange"] = ContextVar("exchange")
_FRAMING_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


class HttpExchange:
    """An SDK wraps or swallows what its transport raises, so the failure is also kept here."""

    def __init__(self, cleanup: AsyncExitStack) -> None:
        self.failure: ProviderError | None = None
        self.details: JsonObject = {}
        self.sent = Sent()
        self.streaming: bool | None = None  # This says which form the library is ready to read.
        # A server may stream when it was asked not to, or the reverse. Its reply then waits here
        # while the library is called again in the other form.
        self.unread: bodies.Response | None = None
        self._cleanup = cleanup

    async def handle(
        self, request: httpx2.Request, send: Send, credentials: Mapping[str, str]
    ) -> httpx2.Response:
        self.failure = None
        self.sent = Sent({**request.headers, **credentials}, await request.aread())
        with self._recording(request):
            response = self.unread or await self._cleanup.enter_async_context(send(request))
            self.unread = None
            if response.status_code >= 300:
                return await self._error(response)
            headers = {k: v for k, v in response.headers.items() if k not in _FRAMING_HEADERS}
            if (check := check_for(request.url.path, self.sent)) is None:
                content = self._unchecked(request, response)
                return httpx2.Response(response.status_code, headers=headers, content=content)
            self.details = check.details
            if self.streaming not in (None, bodies.is_stream(response)):
                self.unread = response
                raise failures.unreadable()
            if bodies.is_stream(response):
                events = self._events(request, response, check)
                return httpx2.Response(200, headers=headers, content=events)
            body = await bodies.whole(response, bodies.REPLY_BYTES.get())
            check.whole(reply := bodies.document(body, self.sent))
            headers["content-type"] = "application/json"
            return httpx2.Response(200, headers=headers, content=_encoded(reply))

    async def _error(self, response: bodies.Response) -> httpx2.Response:
        """The library sees an error too, since it can recover from a stale thinking block."""
        status, body = response.status_code, await bodies.error_body(response)
        self.failure = failures.reported(body, self.sent, status, response.headers)
        if status < 400:
            raise self.failure
        return httpx2.Response(status, json=body or {})

    async def _unchecked(
        self, request: httpx2.Request, response: bodies.Response
    ) -> AsyncIterator[bytes]:
        with self._recording(request):
            async for chunk in bodies.chunks(response, bodies.REPLY_BYTES.get()):
                yield chunk

    async def _events(
        self, request: httpx2.Request, response: bodies.Response, check: ReplyCheck
    ) -> AsyncIterator[bytes]:
        with self._recording(request):
            async with aclosing(bodies.ServerEvents(response, self.sent)) as events:
                async for event in events:
                    check.event(event)
                    name = (
                        b"event: %b\n" % _encoded(event["type"])[1:-1] if "type" in event else b""
                    )
                    yield b"%bdata: %b\n\n" % (name, _encoded(event))
                    if check.ended:
                        break
                check.end_of_stream()
                await events.drain()

    @contextmanager
    def _recording(self, request: httpx2.Request) -> Iterator[None]:
        try:
            yield
        except ProviderError as error:
            self.failure = error
            raise
        except (httpx.RequestError, httpx2.RequestError) as error:
            self.failure = failures.disconnected(request.url.netloc.decode(), error)
            raise self.failure from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.failure = failures.unreadable()  # The reply does not have its format's shape.
            raise self.failure from None


def _encoded(document: object) -> bytes:
    return exact_json.spaced(document, ensure_ascii=True).encode()


@asynccontextmanager
async def open_exchange() -> AsyncIterator[HttpExchange]:
    """Leaving the block closes the connection of any reply that was not read to its end."""
    async with AsyncExitStack() as cleanup:
        token = _CURRENT.set(exchange := HttpExchange(cleanup))
        try:
            yield exchange
        finally:
            _CURRENT.reset(token)


def in_exchange() -> bool:
    return _CURRENT.get(None) is not None


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, send: Send, credentials: Callable[[], Mapping[str, str]]) -> None:
        self._send, self._credentials = send, credentials

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        return await _CURRENT.get().handle(request, self._send, self._credentials())


def guarded_client(
    send: Send, credentials: Callable[[], Mapping[str, str]] = dict
) -> httpx2.AsyncClient:
    """Return a client for an SDK. `credentials` gives the headers that `send` adds."""
    return httpx2.AsyncClient(
        transport=_Transport(send, credentials), trust_env=False, timeout=None
    )
