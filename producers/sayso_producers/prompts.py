"""A request that does nothing until it is sent or streamed, and then starts only one run."""

from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Any

from sayso_core.state.events import Event
from sayso_core.state.runs import Run
from sayso_core.values import new_id

if TYPE_CHECKING:
    from sayso_producers.client import AsyncClient, Client


class _Request:
    def __init__(self, intent: str, options: dict[str, Any]) -> None:
        self._intent, self._requester = intent, options.get("requester")
        self._options: dict[str, Any] = options | {"key": options.get("key") or new_id()}
        self.run: Run | None = None  # as it was when it started or was last sent


def _is_last(event: Event) -> bool:
    """A parked run waits for a person, perhaps the one who is reading the stream."""
    return event.kind in ("review", "end")


class Prompted(_Request):
    def __init__(self, client: "Client", intent: str, options: dict[str, Any]) -> None:
        super().__init__(intent, options)
        self._client = client

    def send(self, *, timeout: float = 60) -> Run:
        """The run, once it is parked or has ended."""
        self.run = self._client.ask(self._intent, timeout=timeout, **self._options)
        return self.run

    def stream(self) -> Iterator[Event]:
        """The run's events, until it is parked or has ended."""
        self.run = self._client.submit(self._intent, **self._options)
        for event in self._client.events(self.run, requester=self._requester):
            yield event
            if _is_last(event):
                return


class AsyncPrompted(_Request):
    def __init__(self, client: "AsyncClient", intent: str, options: dict[str, Any]) -> None:
        super().__init__(intent, options)
        self._client = client

    async def send(self, *, timeout: float = 60) -> Run:
        """The run, once it is parked or has ended."""
        self.run = await self._client.ask(self._intent, timeout=timeout, **self._options)
        return self.run

    async def stream(self) -> AsyncIterator[Event]:
        """The run's events, until it is parked or has ended."""
        self.run = await self._client.submit(self._intent, **self._options)
        async for event in self._client.events(self.run, requester=self._requester):
            yield event
            if _is_last(event):
                return
