"""A client's channel straight to the desk of an app in the same process."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from typing import Any

from sayso_core.access.identity import Acting, Principal
from sayso_core.state.events import Event
from sayso_producers.calls import LONGEST_WAIT, Request, checked
from sayso_runs.desk import Desk


class _ToDesk:
    def __init__(self, desk: Desk, principal: Principal) -> None:
        self._desk, self._self = desk, Acting(principal=principal)

    def _ask(self, request: Request, **changed: Any) -> Future[Any]:
        acting = self._self
        if request.requester is not None or request.conversation is not None:
            named = {"requester": request.requester, "conversation": request.conversation}
            acting = checked(Acting, principal=acting.principal, **named)
        operation = getattr(self._desk, request.operation)
        answer: Future[Any] = operation(acting, **request.arguments | changed)
        return answer


class LocalChannel(_ToDesk):
    def send(self, request: Request) -> Any:
        return self._ask(request).result()

    def events(self, request: Request) -> Iterator[Event]:
        after, ended = request.arguments["after"], False
        while not ended:
            page = self._ask(request, after=after, wait=LONGEST_WAIT).result()
            after, ended = after + len(page.events), page.ended
            yield from page.events

    def close(self) -> None:
        """The app owns the desk."""


class AsyncLocalChannel(_ToDesk):
    async def send(self, request: Request) -> Any:
        return await asyncio.wrap_future(self._ask(request))

    async def events(self, request: Request) -> AsyncIterator[Event]:
        after, ended = request.arguments["after"], False
        while not ended:
            page = await asyncio.wrap_future(self._ask(request, after=after, wait=LONGEST_WAIT))
            after, ended = after + len(page.events), page.ended
            for event in page.events:
                yield event

    async def aclose(self) -> None:
        """The app owns the desk."""
