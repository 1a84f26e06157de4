"""A worker's threads: pools for the stages, and loops for what repeats."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from sayso_core.errors import Unavailable
from sayso_core.text.logs import describe

log = logging.getLogger("sayso")

Item = TypeVar("Item")


def start_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=f"sayso-{name}", daemon=True)
    thread.start()
    return thread


class Pool(Generic[Item]):
    """Threads that call `work` on each item.

    A ThreadPoolExecutor would not do: it waits at exit for an action that never returns, and it
    cannot replace that action's thread.
    """

    def __init__(self, name: str, work: Callable[[Item], None], size: int) -> None:
        self._name, self._work, self._size, self._unstarted = name, work, 0, size
        self._starting = threading.Lock()
        self._waiting: queue.SimpleQueue[Item | None] = queue.SimpleQueue()
        self.backlog = self._waiting.qsize

    def put(self, item: Item) -> None:
        """The threads start with the first item, so a stage that is never used costs no stacks."""
        if self._unstarted:
            with self._starting:
                while self._unstarted:
                    self._unstarted -= 1
                    self.grow()
        self._waiting.put(item)

    def grow(self) -> None:
        self._size += 1
        start_thread(self._name, self._serve)

    def shrink(self) -> None:
        self._size -= 1
        self._waiting.put(None)

    def close(self) -> None:
        for _ in range(self._size):
            self._waiting.put(None)

    def _serve(self) -> None:
        while (item := self._waiting.get()) is not None:
            self._work(item)


class Repeater:
    """A thread calls `work` until it is stopped, and outlives whatever that raises."""

    def __init__(self, name: str, work: Callable[[], object], pause: float, retry: float) -> None:
        self._name, self._work, self._pause, self._retry = name, work, pause, retry
        self._stopped = False
        self._wake = threading.Event()
        self._thread = start_thread(name, self._repeat)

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
                log.warning("%s Trying again.", error, extra={"task": self._name})
            except Exception as error:
                log.error("A task raised.", extra={"task": self._name, **describe(error)})
            if pause and self._wake.wait(pause):
                self._wake.clear()
