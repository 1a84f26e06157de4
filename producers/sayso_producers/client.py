"""Two thin drivers for the same calls: one blocks, and one awaits."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar

from sayso_core.state.events import Event
from sayso_core.state.runs import Events, Run
from sayso_producers import calls, control_calls
from sayso_producers.calls import Request, Steps
from sayso_producers.prompts import AsyncPrompted, Prompted
from sayso_producers.wire import Wire

Given = ParamSpec("Given")
Answer = TypeVar("Answer")


class Channel(Protocol):
    def send(self, request: Request) -> Any: ...
    def events(self, request: Request) -> Iterator[Event]: ...
    def close(self) -> None: ...


class AsyncChannel(Protocol):
    async def send(self, request: Request) -> Any: ...
    def events(self, request: Request) -> AsyncIterator[Event]: ...
    async def aclose(self) -> None: ...


def _blocking(call: Callable[Given, Steps[Answer]]) -> Callable[Concatenate[Any, Given], Answer]:
    @wraps(call)
    def method(self: "Client", /, *args: Given.args, **kwargs: Given.kwargs) -> Answer:
        steps, answer = call(*args, **kwargs), None
        try:
            while True:
                answer = self._channel.send(steps.send(answer))
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]

    return method


def _awaiting(
    call: Callable[Given, Steps[Answer]],
) -> Callable[Concatenate[Any, Given], Coroutine[Any, Any, Answer]]:
    @wraps(call)
    async def method(self: "AsyncClient", /, *args: Given.args, **kwargs: Given.kwargs) -> Answer:
        steps, answer = call(*args, **kwargs), None
        try:
            while True:
                answer = await self._channel.send(steps.send(answer))
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]

    return method


def _events(run: Run | str, after: int, requester: str | None) -> Request:
    return Request("events", Events, {"run_id": calls.id_of(run), "after": after}, requester)


class Client:
    """Talks to `sayso serve` or `sayso up`. `app.client()` gives one that needs no server."""

    def __init__(self, url: str, token: str, *, timeout: float = 30, retries: int = 4) -> None:
        """`timeout` is the longest silence in seconds. A request is sent again `retries` times."""
        from sayso_producers.http import HttpChannel

        self._channel: Channel = HttpChannel(Wire(url, token, timeout, retries))

    @classmethod
    def over(cls, channel: Channel) -> Self:
        client = cls.__new__(cls)
        client._channel = channel
        return client

    submit = _blocking(calls.submit)
    ask = _blocking(calls.ask)
    get = _blocking(calls.get)
    wait = _blocking(calls.wait)
    runs = _blocking(calls.runs)
    approve = _blocking(calls.approve)
    reject = _blocking(calls.reject)
    decide = _blocking(calls.decide)
    cancel = _blocking(calls.cancel)
    undo = _blocking(calls.undo)
    retry = _blocking(calls.retry)
    settle = _blocking(calls.settle)
    halt = _blocking(calls.halt)
    restore = _blocking(calls.restore)
    inventory = _blocking(calls.inventory)
    me = _blocking(calls.me)
    steer = _blocking(calls.steer)
    messages = _blocking(calls.messages)
    forget = _blocking(calls.forget)
    plan = _blocking(control_calls.plan)
    get_plan = _blocking(control_calls.get_plan)
    execute_plan = _blocking(control_calls.execute_plan)
    review_plan = _blocking(control_calls.review_plan)
    catalog = _blocking(control_calls.catalog)
    snapshot = _blocking(control_calls.snapshot)
    fleet = _blocking(control_calls.fleet)
    audit = _blocking(control_calls.audit)
    timeline = _blocking(control_calls.timeline)
    grant = _blocking(control_calls.grant)
    delegations = _blocking(control_calls.delegations)
    revoke = _blocking(control_calls.revoke)

    def prompt(self, intent: str, **options: Any) -> Prompted:
        """A request that does nothing until it is sent or streamed."""
        return Prompted(self, intent, options)

    def events(
        self, run: Run | str, *, after: int = 0, requester: str | None = None
    ) -> Iterator[Event]:
        """The run's events, as they happen, until it ends."""
        return self._channel.events(_events(run, after, requester))

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client` for asyncio. `app.async_client()` gives one that needs no server."""

    def __init__(self, url: str, token: str, *, timeout: float = 30, retries: int = 4) -> None:
        """`timeout` is the longest silence in seconds. A request is sent again `retries` times."""
        from sayso_producers.async_http import AsyncHttpChannel

        self._channel: AsyncChannel = AsyncHttpChannel(Wire(url, token, timeout, retries))

    @classmethod
    def over(cls, channel: AsyncChannel) -> Self:
        client = cls.__new__(cls)
        client._channel = channel
        return client

    submit = _awaiting(calls.submit)
    ask = _awaiting(calls.ask)
    get = _awaiting(calls.get)
    wait = _awaiting(calls.wait)
    runs = _awaiting(calls.runs)
    approve = _awaiting(calls.approve)
    reject = _awaiting(calls.reject)
    decide = _awaiting(calls.decide)
    cancel = _awaiting(calls.cancel)
    undo = _awaiting(calls.undo)
    retry = _awaiting(calls.retry)
    settle = _awaiting(calls.settle)
    halt = _awaiting(calls.halt)
    restore = _awaiting(calls.restore)
    inventory = _awaiting(calls.inventory)
    me = _awaiting(calls.me)
    steer = _awaiting(calls.steer)
    messages = _awaiting(calls.messages)
    forget = _awaiting(calls.forget)
    plan = _awaiting(control_calls.plan)
    get_plan = _awaiting(control_calls.get_plan)
    execute_plan = _awaiting(control_calls.execute_plan)
    review_plan = _awaiting(control_calls.review_plan)
    catalog = _awaiting(control_calls.catalog)
    snapshot = _awaiting(control_calls.snapshot)
    fleet = _awaiting(control_calls.fleet)
    audit = _awaiting(control_calls.audit)
    timeline = _awaiting(control_calls.timeline)
    grant = _awaiting(control_calls.grant)
    delegations = _awaiting(control_calls.delegations)
    revoke = _awaiting(control_calls.revoke)

    def prompt(self, intent: str, **options: Any) -> AsyncPrompted:
        """A request that does nothing until it is sent or streamed."""
        return AsyncPrompted(self, intent, options)

    def events(
        self, run: Run | str, *, after: int = 0, requester: str | None = None
    ) -> AsyncIterator[Event]:
        """The run's events, as they happen, until it ends."""
        return self._channel.events(_events(run, after, requester))

    async def aclose(self) -> None:
        await self._channel.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
