"""Threads that a stuck action cannot keep the process alive with, unlike an executor's."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from sayso_core.errors import Unavailable
from sayso_core.logs import describe

log = logging.getLogger("sayso")

Item = TypeVar("Item")


class Pool(Generic[Item]):
    def __init__(self, name: str, work: Callable[[Item], None], size: int) -> None:
        self._name, self._work, self._size = name, work, 0
        self._waiting: queue.SimpleQueue[Item | None] = queue.SimpleQueue()
        self.put = self._waiting.put
        for _ in range(size):
            self.grow()

    def grow(self) -> None:
        self._size += 1
        threading.Thread(target=self._serve, name=f"sayso-{self._name}", daemon=True).start()

    def shrink(self) -> None:
        self._size -= 1
        self.put(None)

    def close(self) -> None:
        for _ in range(self._size):
            self.put(None)

    def _serve(self) -> None:
        while (item := self._waiting.get()) is not None:
            self._work(item)


class Repeater:
    """Calls `work` until it is stopped, and outlives whatever that raises."""

    def __init__(self, name: str, work: Callable[[], object], pause: float, retry: float) -> None:
        self._work, self._pause, self._retry = work, pause, retry
        self._stopped = False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name=f"sayso-{name}", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def join(self) -> None:
        self._thread.join()

    def _repeat(self) -> None:
        while not self._stopped:
            pause = self._retry
            try:
                # A true result means that there is more to do.
                pause = 0 if self._work() else self._pause
            except Unavailable as error:
                log.warning("%s Trying again.", error, extra={"task": self._thread.name})
            except Exception as error:
                log.error("A task raised.", extra={"task": self._thread.name, **describe(error)})
            if pause and self._wake.wait(pause):
                self._wake.clear()
