"""The channels that call the service of an app in the same process."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from typing import Any

from sayso_core.access.identity import Principal
from sayso_core.inputs import EventsQuery
from sayso_core.state.events import Event
from sayso_core.state.runs import Events
from sayso_producers.declaring import Request
from sayso_producers.operations.runs import LONGEST_POLL
from sayso_runs.service import Service


def dispatch(service: Service, principal: Principal, request: Request) -> Future[Any]:
    """Call the service's method for a request. The HTTP routes do so too."""
    method = getattr(service, request.operation.name)
    arguments = [*request.ids, request.fields] if request.fields else [*request.ids]
    options = {"key": request.key, "db": request.db}
    given = {name: value for name, value in options.items() if value is not None}
    answer: Future[Any] = method(request.acting(principal), *arguments, **given)
    return answer


class _Local:
    def __init__(self, service: Service, principal: Principal) -> None:
        self._service, self._principal = service, principal

    def _next_events(self, request: Request, seen: int) -> Future[Events]:
        assert isinstance(request.fields, EventsQuery)
        acting, after = request.acting(self._principal), request.fields.after + seen
        return self._service.events(acting, request.ids[0], after, LONGEST_POLL)


class LocalChannel(_Local):
    def send(self, request: Request) -> Any:
        return dispatch(self._service, self._principal, request).result()

    def events(self, request: Request) -> Iterator[Event]:
        seen, ended = 0, False
        while not ended:
            page = self._next_events(request, seen).result()
            seen, ended = seen + len(page.events), page.ended
            yield from page.events

    def close(self) -> None:
        """There is nothing to close, because the app owns the service."""


class AsyncLocalChannel(_Local):
    async def send(self, request: Request) -> Any:
        return await asyncio.wrap_future(dispatch(self._service, self._principal, request))

    async def events(self, request: Request) -> AsyncIterator[Event]:
        seen, ended = 0, False
        while not ended:
            page = await asyncio.wrap_future(self._next_events(request, seen))
            seen, ended = seen + len(page.events), page.ended
            for event in page.events:
                yield event

    async def aclose(self) -> None:
        """There is nothing to close, because the app owns the service."""
