"""Trying one model again, within one deadline."""

import asyncio
import math
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TypeVar

from sayso_core.errors import Code, Misconfigured
from sayso_core.models.providers import ProviderError
from sayso_core.values import seconds

T = TypeVar("T")

DEADLINE = 30
FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 300  # This bounds Retry-After where there is no deadline.


class Retries:
    """The deadline covers every attempt and the pauses between them, but not waiting for a slot."""

    def __init__(self, attempts: int, deadline: float | str | None) -> None:
        if not isinstance(attempts, int) or not 1 <= attempts <= 5:
            raise Misconfigured("`attempts` must be a whole number from 1 to 5.")
        self._attempts = attempts
        try:
            self._deadline = math.inf if deadline is None else seconds(deadline)
        except ValueError as error:
            raise Misconfigured(f"`deadline`: {error}.") from None

    async def run(
        self,
        call: Callable[[], Awaitable[T]],
        *,
        slot: Callable[[], AbstractAsyncContextManager[None]] = nullcontext,
        failed: Callable[[ProviderError], None] = lambda error: None,
    ) -> T:
        left, attempt = self._deadline, 0
        while True:
            began = time.monotonic()
            try:
                async with slot():
                    began = time.monotonic()
                    return await (call() if left == math.inf else self._within(left, call))
            except ProviderError as error:
                failed(error)
                backoff = FIRST_PAUSE * 2**attempt * random.uniform(0.5, 1)
                pause = (error.retry_after or 0) + backoff
                left -= time.monotonic() - began + pause
                attempt += 1
                out_of_time = left <= 0 or pause > _LONGEST_PAUSE
                if not error.retryable or attempt == self._attempts or out_of_time:
                    raise
            await asyncio.sleep(pause)

    async def _within(self, left: float, call: Callable[[], Awaitable[T]]) -> T:
        try:
            async with asyncio.timeout(left):
                return await call()
        except TimeoutError:
            raise ProviderError(
                f"The model did not finish its reply within {self._deadline:g} s. "
                "If it is only slow, raise the provider's `deadline`.",
                code=Code.DEADLINE,
            ) from None
