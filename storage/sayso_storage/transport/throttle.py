"""The fleet's shared limit on model calls. Without Redis, each worker holds to it alone."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from typing import Any

import redis
import structlog

from sayso_core.values import new_id

log = structlog.get_logger()

_POLL = 0.05  # A worker notices within this many seconds that another has freed a slot.
_PATIENCE = 2.0  # A call waits this many seconds for Redis to answer.
_REST = 5.0  # Redis is left alone for this many seconds after it fails.


@dataclass
class _Gate:
    """This worker's calls under one name."""

    keys: list[str]  # The keys are in the order that throttle.lua lists them.
    # Only the first in line asks Redis, so a thousand waiters cost as much as one.
    line: asyncio.Lock = field(default_factory=asyncio.Lock)
    freed: asyncio.Event = field(default_factory=asyncio.Event)
    held: set[str] = field(default_factory=set)
    starts: deque[float] = field(default_factory=deque)
    renewal: asyncio.TimerHandle | None = None


class RedisThrottle:
    """`lapse` is how long a dead worker keeps its slots; `window` is the minute of the rate."""

    def __init__(self, client: redis.Redis, *, lapse: float = 10, window: float = 60) -> None:
        self._client = client
        self._lapse = lapse
        self._window = window
        self._script = client.register_script(
            files(__package__).joinpath("throttle.lua").read_text()
        )
        # One thread keeps commands in order: a release never overtakes a cancelled take.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sayso-throttle")
        self._gates: dict[str, _Gate] = {}
        self._resting_until = 0.0

    @asynccontextmanager
    async def slot(
        self, name: str, *, per_minute: int | None, concurrency: int | None
    ) -> AsyncIterator[None]:
        if (gate := self._gates.get(name)) is None:
            keys = [f"sayso:throttle:{{{name}}}:{key}" for key in ("slots", "starts", "waiting")]
            gate = self._gates[name] = _Gate(keys)
        call = new_id()
        try:
            async with gate.line:
                await self._admit(gate, call, per_minute or 0, concurrency or 0)
            yield
        finally:
            if concurrency:
                self._release(gate, call)

    async def _admit(self, gate: _Gate, call: str, rate: int, concurrency: int) -> None:
        take = self._command(gate, "take", call, concurrency, rate, round(self._window * 1000))
        while True:
            gate.freed.clear()
            wait = self._own_wait(gate, rate, concurrency)
            if not wait:
                if await self._admitted(take):
                    break
                wait = _POLL
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await gate.freed.wait()
        if rate:
            gate.starts.append(time.monotonic())
        if concurrency:
            gate.held.add(call)
            if gate.renewal is None:
                self._renew_later(gate)

    async def _admitted(self, take: Callable[[], Any]) -> bool:
        if time.monotonic() < self._resting_until:
            return True
        try:
            async with asyncio.timeout(_PATIENCE):
                return not await asyncio.wrap_future(self._thread.submit(self._send, take))
        except TimeoutError as error:
            self._rest(error)
            return True

    def _own_wait(self, gate: _Gate, rate: int, concurrency: int) -> float:
        """Return how long this worker's own calls will keep the limit full."""
        horizon = time.monotonic() - self._window
        while gate.starts and gate.starts[0] <= horizon:
            gate.starts.popleft()
        if rate and len(gate.starts) >= rate:
            return gate.starts[0] - horizon
        return self._lapse if concurrency and len(gate.held) >= concurrency else 0

    def _release(self, gate: _Gate, call: str) -> None:
        gate.held.discard(call)
        self._thread.submit(self._send, partial(self._client.zrem, gate.keys[0], call))
        gate.freed.set()
        if not gate.held and gate.renewal:
            gate.renewal.cancel()
            gate.renewal = None

    def _renew_later(self, gate: _Gate) -> None:
        gate.renewal = asyncio.get_running_loop().call_later(self._lapse / 3, self._renew, gate)

    def _renew(self, gate: _Gate) -> None:
        self._thread.submit(self._send, self._command(gate, "renew", *gate.held))
        self._renew_later(gate)

    def _command(self, gate: _Gate, verb: str, *arguments: str | int) -> Callable[[], Any]:
        return partial(self._script, gate.keys, [verb, round(self._lapse * 1000), *arguments])

    def _send(self, command: Callable[[], Any]) -> int:
        """Return Redis's answer. While Redis fails, return 0, which admits the call."""
        if time.monotonic() < self._resting_until:
            return 0
        try:
            return int(command())
        except redis.RedisError as error:
            self._rest(error)
            return 0

    def _rest(self, error: Exception) -> None:
        self._resting_until = time.monotonic() + _REST
        log.warning("model calls are limited per worker", cause=type(error).__name__)
