"""The two clients. They inherit the same operations; one blocks, and the other awaits."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, Protocol, Self

from sayso_core.state.events import Event
from sayso_core.state.runs import Run
from sayso_core.values import new_id
from sayso_producers.declaring import Answer, Request, Steps, id_of
from sayso_producers.http import AsyncHttpChannel, HttpChannel
from sayso_producers.operations import Operations
from sayso_producers.operations.runs import EVENTS
from sayso_producers.wire import Wire


class Channel(Protocol):
    """A channel carries requests to a service, over HTTP or within this process."""

    def send(self, request: Request) -> Any: ...
    def events(self, request: Request) -> Iterator[Event]: ...
    def close(self) -> None: ...


class AsyncChannel(Protocol):
    async def send(self, request: Request) -> Any: ...
    def events(self, request: Request) -> AsyncIterator[Event]: ...
    async def aclose(self) -> None: ...


class Client(Operations):
    """Talks to `sayso serve` or `sayso up`. `app.client()` gives one that needs no server."""

    def __init__(self, url: str, token: str, *, timeout: float = 30, retries: int = 4) -> None:
        """`timeout` is the longest silence in seconds. A request is sent again `retries` times."""
        self._channel: Channel = HttpChannel(Wire(url, token, timeout, retries))

    @classmethod
    def over(cls, channel: Channel) -> Self:
        client = cls.__new__(cls)
        client._channel = channel
        return client

    def prompt(self, intent: str, **options: Any) -> "Prompted":
        """Return a request that does nothing until it is sent or streamed."""
        return Prompted(self, intent, options)

    def events(
        self, run: Run | str, *, after: int = 0, requester: str | None = None
    ) -> Iterator[Event]:
        """Yield the run's events, as they happen, until it ends."""
        request = EVENTS.request(run_id=id_of(run), after=after, requester=requester)
        return self._channel.events(request)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _perform(self, steps: Steps[Answer]) -> Answer:
        answer = None
        try:
            while True:
                answer = self._channel.send(steps.send(answer))
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]


class AsyncClient(Operations):
    """`Client` for asyncio. `app.async_client()` gives one that needs no server."""

    def __init__(self, url: str, token: str, *, timeout: float = 30, retries: int = 4) -> None:
        """`timeout` is the longest silence in seconds. A request is sent again `retries` times."""
        self._channel: AsyncChannel = AsyncHttpChannel(Wire(url, token, timeout, retries))

    @classmethod
    def over(cls, channel: AsyncChannel) -> Self:
        client = cls.__new__(cls)
        client._channel = channel
        return client

    def prompt(self, intent: str, **options: Any) -> "AsyncPrompted":
        """Return a request that does nothing until it is sent or streamed."""
        return AsyncPrompted(self, intent, options)

    def events(
        self, run: Run | str, *, after: int = 0, requester: str | None = None
    ) -> AsyncIterator[Event]:
        """Yield the run's events, as they happen, until it ends."""
        request = EVENTS.request(run_id=id_of(run), after=after, requester=requester)
        return self._channel.events(request)

    async def aclose(self) -> None:
        await self._channel.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _perform_async(self, steps: Steps[Answer]) -> Answer:
        answer = None
        try:
            while True:
                answer = await self._channel.send(steps.send(answer))
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]


class _Prompt:
    """A request that does nothing until it is sent or streamed, and starts only one run."""

    def __init__(self, intent: str, options: dict[str, Any]) -> None:
        self._intent, self._requester = intent, options.get("requester")
        self._options: dict[str, Any] = options | {"key": options.get("key") or new_id()}
        self.run: Run | None = None  # This is the run as it was when it was last seen.


def _is_last(event: Event) -> bool:
    """A parked run waits for a person, perhaps the one who is reading the stream."""
    return event.kind in ("review", "end")


class Prompted(_Prompt):
    def __init__(self, client: Client, intent: str, options: dict[str, Any]) -> None:
        super().__init__(intent, options)
        self._client = client

    def send(self, *, timeout: float = 60) -> Run:
        """Return the run, once it is parked or has ended."""
        self.run = self._client.ask(self._intent, timeout=timeout, **self._options)
        return self.run

    def stream(self) -> Iterator[Event]:
        """Yield the run's events, until it is parked or has ended."""
        self.run = self._client.submit(self._intent, **self._options)
        for event in self._client.events(self.run, requester=self._requester):
            yield event
            if _is_last(event):
                return


class AsyncPrompted(_Prompt):
    def __init__(self, client: AsyncClient, intent: str, options: dict[str, Any]) -> None:
        super().__init__(intent, options)
        self._client = client

    async def send(self, *, timeout: float = 60) -> Run:
        """Return the run, once it is parked or has ended."""
        self.run = await self._client.ask(self._intent, timeout=timeout, **self._options)
        return self.run

    async def stream(self) -> AsyncIterator[Event]:
        """Yield the run's events, until it is parked or has ended."""
        self.run = await self._client.submit(self._intent, **self._options)
        async for event in self._client.events(self.run, requester=self._requester):
            yield event
            if _is_last(event):
                return
