"""The one event loop on which a worker's model calls share a thread."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any

from sayso_core.limits import Limits
from sayso_core.metrics import Metrics
from sayso_core.models.agents import Agents
from sayso_storage.transport.throttle import RedisThrottle
from sayso_storage.transport.transport import Transport
from sayso_workers.providers.failover import Failover


def start_models(agents: Agents, transport: Transport, metrics: Metrics, limits: Limits) -> None:
    """Start the providers, which read their keys. The model loop closes them later."""
    for part in _parts(agents):
        if isinstance(part, Failover):
            throttle = RedisThrottle(transport.client)
            part.start(
                agents.http, throttle=throttle, metrics=metrics, reply_bytes=limits.reply_bytes
            )
        elif start := getattr(part, "start", None):
            start(agents.http)


def _parts(agents: Agents) -> list[object]:
    providers = (agents.provider, *(agent.provider for agent in agents.named.values()))
    return [part for part in (*providers, agents.index, agents.transcriber) if part]


class ModelLoop:
    def __init__(self, agents: Agents) -> None:
        self._parts = _parts(agents)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="sayso-models", daemon=True)
        self._thread.start()

    def start(self, work: Mapping[str, Callable[[], Coroutine[Any, Any, None]]]) -> None:
        """Start a task for each run id. The whole list costs one wake-up of the loop."""
        self._loop.call_soon_threadsafe(self._start, work)

    def cancel(self, run_ids: set[str]) -> None:
        # This happens a turn later, so that a task which was just made has begun and can clean up.
        self._loop.call_soon_threadsafe(self._loop.call_soon, self._cancel, run_ids)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close_parts(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self) -> None:
        while True:
            # asyncio lets these escape from a task. The task has failed too, and so will its run.
            with suppress(SystemExit, KeyboardInterrupt):
                return self._loop.run_forever()

    def _start(self, work: Mapping[str, Callable[[], Coroutine[Any, Any, None]]]) -> None:
        for id, make in work.items():
            if steered := self._tasks.get(id):
                self._loop.call_soon(steered.cancel)
            self._tasks[id] = task = self._loop.create_task(make(), name=id)
            task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        if self._tasks.get(task.get_name()) is task:
            del self._tasks[task.get_name()]

    def _cancel(self, run_ids: set[str]) -> None:
        for id in run_ids & self._tasks.keys():
            self._tasks[id].cancel()

    async def _close_parts(self) -> None:
        # A part that fails to close does not keep the rest open.
        async with AsyncExitStack() as closing:
            for part in self._parts:
                if aclose := getattr(part, "aclose", None):
                    closing.push_async_callback(aclose)
