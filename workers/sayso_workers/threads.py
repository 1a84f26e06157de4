"""Threads that a stuck action cannot keep the process alive with, unlike an executor's."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from sayso_core.errors import Unavailable
from sayso_core.text.logs import describe

log = logging.getLogger("sayso")

Item = TypeVar("Item")

_EAGER = 2
_STALL, _STINT = 0.02, 0.15  # seconds


def start_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=f"sayso-{name}", daemon=True)
    thread.start()
    return thread


class Pool(Generic[Item]):
    """Threads fight over the GIL, so a few work, and the rest step in while those only wait."""

    def __init__(self, name: str, work: Callable[[Item], None], size: int) -> None:
        self._name, self._work, self._size = name, work, 0
        self._waiting: queue.SimpleQueue[Item | None] = queue.SimpleQueue()
        self.backlog = self._waiting.qsize
        self._idle: set[int] = set()
        self._short_handed = threading.Event()
        self._next_reserve = threading.Lock()
        self._started_at, self._closed = 0.0, False
        for _ in range(min(size, _EAGER)):
            self.grow()
        for _ in range(size - _EAGER):
            start_thread(name, self._stand_by)

    def put(self, item: Item) -> None:
        self._waiting.put(item)
        # One spare, since a thread that looks idle may have just taken something.
        if self.backlog() + 1 >= len(self._idle) and not self._short_handed.is_set():
            self._short_handed.set()

    def grow(self) -> None:
        self._size += 1
        start_thread(self._name, self._serve)

    def shrink(self) -> None:
        self._size -= 1
        self._waiting.put(None)

    def close(self) -> None:
        self._closed = True
        self._short_handed.set()
        for _ in range(self._size):
            self._waiting.put(None)

    def _serve(self) -> None:
        while True:
            self._idle.add(threading.get_ident())
            item = self._waiting.get()
            self._idle.discard(threading.get_ident())
            if item is None:
                return
            self._started_at = time.monotonic()
            self._work(item)

    def _stand_by(self) -> None:
        while self._wait_until_needed():
            until = time.monotonic() + _STINT
            with suppress(queue.Empty):
                while time.monotonic() < until and not self._closed:
                    if (item := self._waiting.get_nowait()) is None:
                        self._waiting.put(None)  # it was meant for another thread
                        break
                    self._work(item)

    def _wait_until_needed(self) -> bool:
        """Items wait, and either none is starting or the process has time on its hands."""
        with self._next_reserve:
            while self._short_handed.wait() and not self._closed:
                computed = time.process_time()
                time.sleep(_STALL)
                self._short_handed.clear()
                if not (self.backlog() or self._closed):
                    continue
                self._short_handed.set()
                is_stalled = time.monotonic() - self._started_at >= _STALL
                if is_stalled or time.process_time() - computed < _STALL / 2:
                    return not self._closed
        return False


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
