"""The one policy for model calls: deadlines, retries, failover and the fleet's limits."""

import asyncio
import hashlib
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from types import EllipsisType
from typing import cast

import httpx

from sayso_core.actions.calls import Call
from sayso_core.errors import Ask, Code, Misconfigured, SaysoError
from sayso_core.limits import Limits
from sayso_core.metrics import PROVIDER_ERRORS, Metrics
from sayso_core.models.providers import (
    Prompt,
    Provider,
    ProviderError,
    PydanticAIModel,
    Reply,
    Usage,
)
from sayso_core.models.throttle import Throttle
from sayso_core.text.logs import describe
from sayso_core.text.redaction import Redactor
from sayso_workers.providers.transport.bodies import REPLY_BYTES
from sayso_workers.providers.transport.retries import DEADLINE, Retries

log = logging.getLogger("sayso")

# Another provider is asked only when this one broke, never to get round what it answered.
_WORTH_ANOTHER = (Code.PROVIDER_FAILED, Code.DEADLINE, Code.UNAVAILABLE, Code.RATE_LIMITED)
_TRANSIENT = (ConnectionError, TimeoutError, httpx.TransportError)


@dataclass(frozen=True, slots=True)
class _Route:
    provider: Provider
    retries: Retries
    per_minute: int | None
    concurrency: int | None


class _FirstStream:
    """Passes on the text of the first attempt that streams any, since a retry would repeat it."""

    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        self._on_text = on_text
        self._streamed = False

    def add(self, delta: str) -> None:
        if self._on_text:
            self._streamed = True
            self._on_text(delta)

    def attempt_failed(self) -> None:
        if self._streamed:
            self._on_text = None


class Failover:
    """Asks each provider in turn. Each gets its own attempts, deadline and limits.

    `deadline` is a duration, or None for none. It defaults to the provider's own `deadline`
    attribute, or else 30 seconds. A provider that is itself a Failover keeps all its settings.
    """

    def __init__(
        self,
        *providers: Provider | PydanticAIModel,
        attempts: int = 3,
        deadline: float | str | EllipsisType | None = ...,
        requests_per_minute: int | None = None,
        concurrency: int | None = None,
    ) -> None:
        if not providers:
            raise Misconfigured("Failover needs at least one provider.")
        limits = {"requests_per_minute": requests_per_minute, "concurrency": concurrency}
        for name, limit in limits.items():
            if limit is not None and (not isinstance(limit, int) or limit < 1):
                raise Misconfigured(f"`{name}` must be a whole number of 1 or more.")
        self._routes: list[_Route] = []
        for provider in chain.from_iterable(map(_as_providers, providers)):
            if isinstance(provider, Failover):
                self._routes += provider._routes
            elif callable(getattr(provider, "propose", None)):
                own = getattr(provider, "deadline", DEADLINE)
                retries = Retries(attempts, own if deadline is ... else deadline)
                self._routes.append(_Route(provider, retries, requests_per_minute, concurrency))
            else:
                raise Misconfigured(
                    f"{type(provider).__name__} is not a provider: "
                    "it needs `async def propose(self, prompt)`, or to be a model of Pydantic AI."
                )
        self.reads_whole_catalog = all(map(_reads_whole_catalog, self.providers))
        self._throttle: Throttle | None = None
        self._metrics = Metrics()
        self._reply_bytes = Limits().reply_bytes

    @property
    def providers(self) -> tuple[Provider, ...]:
        return tuple(route.provider for route in self._routes)

    def start(
        self,
        http: httpx.AsyncClient | None,
        *,
        throttle: Throttle,
        metrics: Metrics,
        reply_bytes: int,
    ) -> None:
        self._throttle, self._metrics, self._reply_bytes = throttle, metrics, reply_bytes
        for provider in self.providers:
            if start := getattr(provider, "start", None):
                start(http)

    async def aclose(self) -> None:
        async with AsyncExitStack() as closing:  # One that fails does not keep the rest open.
            for provider in self.providers:
                if aclose := getattr(provider, "aclose", None):
                    closing.push_async_callback(aclose)

    async def propose(self, prompt: Prompt) -> Reply:
        cap, text = REPLY_BYTES.set(self._reply_bytes), _FirstStream(prompt.on_text)
        if prompt.on_text:
            prompt = replace(prompt, on_text=text.add)
        try:
            for route in self._routes[:-1]:
                try:
                    return await self._ask(route, prompt, text)
                except ProviderError as error:
                    if error.code not in _WORTH_ANOTHER:
                        raise
                    log.warning("%s Trying the next provider.", error.message)
            return await self._ask(self._routes[-1], prompt, text)
        finally:
            REPLY_BYTES.reset(cap)

    async def _ask(self, route: _Route, prompt: Prompt, text: _FirstStream) -> Reply:
        def failed(error: ProviderError) -> None:
            self._metrics.count(PROVIDER_ERRORS, error.code)
            text.attempt_failed()

        if not self.reads_whole_catalog and prompt.catalog and _reads_whole_catalog(route.provider):
            prompt = replace(prompt, actions=prompt.catalog)
        call = partial(_propose_safely, route.provider, prompt)
        if not (route.per_minute or route.concurrency):
            return await route.retries.run(call, failed=failed)
        if self._throttle is None:
            raise Misconfigured("A Failover with limits must be started before it is used.")
        slot = partial(
            self._throttle.slot,
            _throttle_name(route.provider),
            per_minute=route.per_minute,
            concurrency=route.concurrency,
        )
        return await route.retries.run(call, slot=slot, failed=failed)


def _as_providers(given: Provider | PydanticAIModel) -> list[Provider]:
    if not isinstance(given, PydanticAIModel) or hasattr(given, "propose"):
        return [cast(Provider, given)]
    from sayso_workers.providers.pydantic_ai import providers_for

    return providers_for(given)


def _reads_whole_catalog(provider: Provider) -> bool:
    return getattr(provider, "reads_whole_catalog", False)


def _throttle_name(provider: Provider) -> str:
    """The name is the same in every worker, so that they share the provider's limits."""
    name = f"{type(provider).__qualname__} {getattr(provider, 'name', '')}"
    return hashlib.sha256(name.encode()).hexdigest()[:16]


async def _propose_safely(provider: Provider, prompt: Prompt) -> Reply:
    try:
        reply = await provider.propose(prompt)
    except Ask as ask:
        return Reply(question=ask.question)
    except SaysoError as error:
        raise ProviderError(
            Redactor().text(error.message),
            code=error.code,
            retryable=getattr(error, "retryable", error.code is Code.UNAVAILABLE),
            retry_after=error.retry_after,
            usage=getattr(error, "usage", None),
        ) from None
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
            raise
        log.error("A provider raised.", extra=describe(error))
        raise ProviderError(
            f"The provider {type(provider).__name__} raised {type(error).__name__}. "
            "The worker's log has the details.",
            retryable=isinstance(error, _TRANSIENT),
        ) from None
    if not _well_formed(reply):
        raise ProviderError(
            f"The provider {type(provider).__name__} must return a Reply, "
            "whose `calls` are a list of Call and whose `text` and `question` are strings."
        )
    return reply


def _well_formed(reply: object) -> bool:
    return (
        isinstance(reply, Reply)
        and isinstance(reply.calls, list | tuple)
        and all(isinstance(call, Call) for call in reply.calls)
        and isinstance(reply.text, str)
        and isinstance(reply.question, str)
        and isinstance(reply.usage, Usage | None)
    )
